"""Reading and changing a workspace's settings, one revision for each change."""

from collections.abc import Mapping
from pathlib import Path

from hull_tui.cancel import Cancel
from hull_tui.errors import ConflictError, SettingsError, UsageError
from hull_tui.journal import Journal
from hull_tui.journal.revisions import Revision
from hull_tui.settings import secrets
from hull_tui.settings.diff import Change, diff
from hull_tui.settings.model import Database, Settings
from hull_tui.settings.parsing import check_name, nearest, with_anchored_paths


class Configuration:
    def __init__(self, journal: Journal, demo_folder: Path | None) -> None:
        self._revisions = journal.revisions
        self._transaction = journal.transaction
        self._demo_folder = demo_folder

    def current(self) -> dict[str, Revision]:
        return {name: revision for name, revision in self._revisions.newest().items() if revision.settings}

    def newest(self, name: str) -> Revision:
        current = self.current()
        if name not in current:
            raise _unknown_name(name, current)
        return current[name]

    def revisions(self, name: str) -> list[Revision]:
        """Newest first. A removed connector keeps them."""
        if found := self._revisions.of(name):
            return found
        raise _unknown_name(name, self._revisions.newest())

    def revision(self, name: str, number: int) -> Revision:
        revisions = self.revisions(name)
        if not 1 <= number <= len(revisions):
            raise UsageError(f"{name} has no revision {number}.", f"Its revisions are 1 to {len(revisions)}.")
        return revisions[-number]

    def save(
        self, name: str, settings: Settings, message: str, description: str = "", *, base: int, password: str = ""
    ) -> Revision | None:
        """Save an edit of revision `base`, or of 0 for a new connector. None when it changes nothing."""
        settings = with_anchored_paths(settings, Path.cwd())
        _check_message(message)
        self._check_allowed(name, settings)
        self._check_base(name, base)
        if password:
            # Outside the transaction, because a keyring may keep us waiting.
            self._store_password(settings.database, password)
        with self._transaction():
            self._check_base(name, base)
            changes = self._changes(name, settings)
            if password:
                changes.append(self._record_password(settings.database, name, message))
            return self._revisions.add(name, settings, changes, message, description) if changes else None

    def apply(
        self, named: Mapping[str, Settings], message: str, description: str = "", dry_run: bool = False
    ) -> dict[str, list[Change]]:
        """Save all of them or none. Returns what changes, by name."""
        changed = {}
        with self._transaction():
            for name, settings in named.items():
                self._check_allowed(name, settings)
                if changes := self._changes(name, settings):
                    changed[name] = changes
                    if not dry_run:
                        _check_message(message)
                        self._revisions.add(name, settings, changes, message, description)
        return changed

    def revert(self, name: str, number: int, message: str = "", description: str = "") -> Revision | None:
        """Bring back a revision's settings as a new revision. None when they are the current ones."""
        settings = self.revision(name, number).settings
        if settings is None:
            raise UsageError(f"Revision {number} removed {name}.", "Revert to one before it to bring it back.")
        base = self.revisions(name)[0].number
        return self.save(name, settings, message or f"Revert to revision {number}", description, base=base)

    def remove(self, name: str, message: str = "") -> Revision:
        with self._transaction():
            return self._revisions.add(name, None, diff(self.newest(name).settings, None), message or "Remove")

    def has_password(self, database: Database) -> bool:
        """Whether one was put in the keyring for this login."""
        return self._revisions.has_login(secrets.account(database))

    def would_leave_demo(self, database: Database) -> bool:
        """The demo reads only its own sample, so that real customers never mix with made-up ones."""
        if self._demo_folder is None:
            return False
        return database.type != "sqlite" or Path(database.name).parent != self._demo_folder

    def _changes(self, name: str, settings: Settings) -> list[Change]:
        current = self.current().get(name)
        return diff(current.settings if current else None, settings)

    def _check_allowed(self, name: str, settings: Settings) -> None:
        check_name(name)
        for other in self.current():
            if other != name and other.casefold() == name.casefold():
                raise SettingsError(
                    f"{name} differs from {other} only in letter case.", "Use that name or another.", "name"
                )
        if self.would_leave_demo(settings.database):
            raise SettingsError(
                "This is the demo workspace, and real data does not belong among its made-up people.",
                "Add this database in your own workspace: run `hull` without `demo` or `--workspace`.",
            )

    def _check_base(self, name: str, base: int) -> None:
        newest, edited = self._revisions.newest().get(name), self._revisions.get(name, base)
        if newest is None or newest.settings == (edited.settings if edited else None):
            return
        if not edited:
            raise SettingsError(f"The name {name} is taken.", "Choose another.", "name")
        raise ConflictError(
            f"{newest.author} saved revision {newest.number} of {name} ({newest.message}) while you were editing.",
            "Look at that change before you save yours.",
        )

    def _store_password(self, database: Database, password: str) -> None:
        if database.type == "sqlite":
            raise UsageError("A SQLite file has no password.")
        if database.password_env:
            hint = "Clear that setting to use the keyring."
            raise SettingsError("The password comes from database.password_env.", hint, "database.password_env")
        secrets.store(database, password, Cancel())

    def _record_password(self, database: Database, through: str, message: str) -> Change:
        """The connectors that share the login get a revision too, since their password changed."""
        account = secrets.account(database)
        change = Change("Password", "(hidden)" if self.has_password(database) else None, "(changed)")
        self._revisions.add_login(account)
        for name, revision in self.current().items():
            other = revision.settings
            if name == through or not other or other.database.type == "sqlite" or other.database.password_env:
                continue
            if secrets.account(other.database) == account:
                self._revisions.add(name, other, [change], message, f"It shares its login with {through}.")
        return change


def _check_message(message: str) -> None:
    if not message.strip():
        raise SettingsError("A revision needs a message.", "Say in a few words what changes.", "message")


def _unknown_name(name: str, known: Mapping[str, object]) -> UsageError:
    hint = f"Did you mean {nearest(name, known)}?" if known else "Add one in the TUI, or with `hull apply`."
    return UsageError(f"There is no connector named {name}.", hint)
