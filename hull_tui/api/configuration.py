"""Reading and changing a workspace's settings, one revision for each change."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from hull_tui.api import settings_files
from hull_tui.api.concealment import concealed
from hull_tui.api.edit_checks import EditChecks
from hull_tui.api.edit_rights import EditRights
from hull_tui.api.operations import operation
from hull_tui.api.passwords import record_password, store_password
from hull_tui.cancel import Cancel
from hull_tui.errors import CancelledError, ConflictError, SettingsError, UsageError
from hull_tui.journal import Journal
from hull_tui.journal.revisions import RESTORED, Revision, new_connector_id
from hull_tui.messages import Remedy
from hull_tui.roles import is_remote, require
from hull_tui.settings.diff import Change, diff
from hull_tui.settings.model import Derived, Settings
from hull_tui.settings.parser import suggestion


def _rights_over(self: "Configuration", name: str, **_: object) -> None:
    if settings := self.newest(name).settings:
        require(settings.least_role, f"Changing {name}")


class Configuration:
    def __init__(
        self,
        journal: Journal,
        demo_folder: Path | None,
        on_segments_changed: Callable[[Cancel], None],
        check_dependencies: Callable[[Mapping[str, Settings | None]], None] = lambda edits: None,
        rights: EditRights | None = None,
    ) -> None:
        self._revisions = journal.revisions
        self._transaction = journal.transaction
        self._journal = journal
        self._on_segments_changed = on_segments_changed
        rights = rights or EditRights(journal.revisions, None)
        self._checks = EditChecks(journal.revisions, demo_folder, check_dependencies, rights)

    @operation("viewer")
    def current(self) -> dict[str, Revision]:
        """Connectors, segments and the workspace's limits, which share one set of names."""
        return {name: revision for name, revision in self._revisions.newest().items() if revision.settings}

    @operation("viewer")
    def newest(self, name: str) -> Revision:
        current = self.current()
        if name not in current:
            raise _unknown_name(name, current)
        return current[name]

    @operation("viewer")
    def revisions(self, name: str) -> list[Revision]:
        """A name's revisions, newest first. What was removed keeps them."""
        if found := self._revisions.of(name):
            return found
        raise _unknown_name(name, self._revisions.newest())

    @operation("viewer")
    def all_revisions(self, limit: int) -> list[Revision]:
        return self._revisions.recent(limit)

    @operation("viewer")
    def revision(self, name: str, number: int) -> Revision:
        revisions = self.revisions(name)
        if not 1 <= number <= len(revisions):
            raise UsageError(f"{name} has no revision {number}.", f"Its revisions are 1 to {len(revisions)}.")
        return revisions[-number]

    @operation("analyst", "change", rights=lambda self, name, settings, **_: self._checks.allowed({name: settings}))
    def save(
        self,
        name: str,
        settings: Settings,
        message: str,
        description: str = "",
        *,
        base: int,
        password: str = "",
        cancel: Cancel | None = None,
    ) -> Revision | None:
        """Save an edit of revision `base`, or of 0 for something new. None when it changes nothing."""
        if password:
            require("admin", "Storing a password or secret")
        settings = self._checks.allowed_on_base(name, settings.anchored(Path.cwd()), base)[name]
        _check_message(message)
        connector_id = self._id_for(name, settings)
        # Outside the transaction, because a keyring may keep us waiting.
        login = store_password(name, settings, connector_id, password, cancel or Cancel()) if password else None
        with self._editing(cancel):
            edits = self._checks.allowed_on_base(name, settings, base)
            settings = edits.pop(name)
            self._add_all(edits, message, f"It uses the database {name}.")
            changes = self._changes(name, settings)
            if login:
                changes.append(record_password(self._revisions, login, name, message))
            return self._add(name, connector_id, settings, changes, message, description) if changes else None

    @operation("analyst", "change", rights=lambda self, named, **_: self._checks.allowed(named))
    def apply(
        self,
        named: Mapping[str, Settings],
        message: str,
        description: str = "",
        dry_run: bool = False,
        force: bool = False,
        cancel: Cancel | None = None,
    ) -> dict[str, list[Change]]:
        """Save all of them or none. Returns what changes, by name. Only `force` takes back others' changes."""
        with self._editing(cancel):
            edits = self._checks.allowed(named)
            if not force:
                self._checks.check_not_stale({name: edits[name] for name in named})
            return self._add_all(edits, message, description, dry_run)

    @operation(
        "analyst",
        "change",
        rights=lambda self, name, number, **_: self._checks.allowed({name: self.revision(name, number).settings}),
    )
    def revert(
        self,
        name: str,
        number: int,
        message: str = "",
        description: str = "",
        cancel: Cancel | None = None,
        seen: int = 0,
    ) -> Revision | None:
        """Bring back a revision's settings as a new revision. None when they are the current ones.

        `seen` is the newest revision that the user knew of, if they were shown what this would change.
        """
        settings = self.revision(name, number).settings
        if settings is None:
            raise UsageError(f"Revision {number} removed {name}.", "Revert to one before it to bring it back.")
        message = message.strip() or f"Revert to revision {number}"
        with self._editing(cancel):
            newest = self.revisions(name)[0]
            if seen not in (0, newest.number):
                raise ConflictError(
                    f"Revision {newest.number} was saved meanwhile, so nothing was reverted.", "Try again."
                )
            # What was removed last comes back as it was left, with its id and its cursor, and inactive if it was.
            if not newest.settings and number >= self._revisions.creation(name).number:
                settings = self._checks.allowed({name: settings})[name]
                return self._revisions.add(name, settings, [RESTORED, *diff(None, settings)], message, description)
        return self.save(name, settings, message, description, base=newest.number, cancel=cancel)

    @operation("analyst", "change", rights=_rights_over)
    def remove(self, name: str, message: str = "") -> Revision:
        with self._editing():
            removed = self.newest(name).settings
            self._checks.allowed({name: None})
            self._journal.ledger.abandon_deletions(name)
            revision = self._revisions.add(name, None, diff(removed, None), message.strip() or "Remove")
        self._journal.ledger.shred_delivered(name, self._journal.retention.shred)
        return revision

    @operation("analyst", "change", rights=_rights_over)
    def set_active(self, name: str, active: bool, message: str = "", description: str = "") -> Revision | None:
        """Activate or deactivate a connector. None when it is so already."""
        with self._transaction():
            newest = self.newest(name)
            if not newest.settings or newest.settings.section != "connectors":
                raise UsageError(f"{name} is not a connector.")
            require(newest.settings.least_role, f"{'Activating' if active else 'Deactivating'} {name}")
            if newest.active == active:
                return None
            change = Change("Active", newest.active, active)
            message = message.strip() or ("Activate" if active else "Deactivate")
            return self._revisions.add(name, newest.settings, [change], message, description, active)

    @operation("viewer")
    def has_secret(self, name: str, settings: Settings) -> bool:
        """Whether the keyring was given the password or secret that these settings need."""
        login = settings.login(self._revisions.saved_id(name) if name in self.current() else "")
        return login is not None and self._revisions.has_login(login.account)

    @operation("viewer")
    def fits_here(self, settings: Settings) -> bool:
        """Whether this workspace takes such settings, which the demo does only for its own sample."""
        return self._checks.fits_here(settings)

    @operation("viewer")
    def dump(self) -> str:
        """All current settings, as a file that `apply` takes back."""
        current = self._revisions.current(Settings)
        return settings_files.dump(concealed(current) if is_remote() else current)

    @contextmanager
    def _editing(self, cancel: Cancel | None = None) -> Iterator[None]:
        with self._transaction():
            before = self._revisions.current(Derived)
            yield
            changed = self._revisions.current(Derived) != before
        if changed:
            with suppress(CancelledError):  # the edit is saved, and the hub's next user evaluates it
                self._on_segments_changed(cancel or Cancel())

    def _add_all(
        self, edits: Mapping[str, Settings], message: str, description: str, dry_run: bool = False
    ) -> dict[str, list[Change]]:
        """Save a revision for each that changes. Returns what changes, by name."""
        changed = {name: changes for name, each in edits.items() if (changes := self._changes(name, each))}
        for name, changes in {} if dry_run else changed.items():
            _check_message(message)
            self._add(name, self._id_for(name, edits[name]), edits[name], changes, message, description)
        return changed

    def _add(
        self, name: str, connector_id: str, settings: Settings, changes: list[Change], message: str, description: str
    ) -> Revision:
        """Save a revision. A new connector is active, whatever a removed one of its name was."""
        if name in self.current():
            return self._revisions.add(name, settings, changes, message, description)
        self._revisions.set_connector_id(name, connector_id)
        return self._revisions.add(name, settings, changes, message, description, active=True)

    def _id_for(self, name: str, settings: Settings) -> str:
        """The connector's id. A new one inherits neither the secret nor the senders of a removed one of its name."""
        is_kept = name in self.current() or getattr(settings, "inherits_id", False)
        return self._revisions.connector_id(name) if is_kept else new_connector_id()

    def _changes(self, name: str, settings: Settings) -> list[Change]:
        current = self.current().get(name)
        return diff(current.settings if current else None, settings)


def _check_message(message: str) -> None:
    if not message.strip():
        raise SettingsError("A revision needs a message.", "Say in a few words what changes.", "message")


def _unknown_name(name: str, known: Mapping[str, object]) -> UsageError:
    hint = suggestion(name, known)
    remedy: Remedy | None = None if hint else "list_names" if known else "add_settings"
    return UsageError(f"There is no connector or segment named {name}.", hint, remedy=remedy)
