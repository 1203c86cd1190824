"""What an edit of the settings must pass before it is saved: rights, consistency, and colleagues' changes."""

from collections.abc import Callable, Mapping
from pathlib import Path

from hull_tui.api.concealment import restored
from hull_tui.api.edit_rights import EditRights
from hull_tui.api.folder import fits_the_demo
from hull_tui.api.stale_files import taken_back
from hull_tui.connectors.named_database import with_databases
from hull_tui.errors import ConflictError, SettingsError
from hull_tui.journal.revisions import Revisions
from hull_tui.roles import current_member
from hull_tui.settings.consistency import check_together
from hull_tui.settings.model import Settings


class EditChecks:
    def __init__(
        self,
        revisions: Revisions,
        demo_folder: Path | None,
        check_dependencies: Callable[[Mapping[str, Settings | None]], None],
        rights: EditRights,
    ) -> None:
        self._revisions = revisions
        self._demo_folder = demo_folder
        self._check_dependencies = check_dependencies
        self._rights = rights

    def allowed(self, edits: Mapping[str, Settings | None]) -> dict[str, Settings]:
        """What these edits would store, if they break no rule. An edit of None removes."""
        current = self._revisions.current(Settings)
        edits = {name: each and restored(each, current.get(name)) for name, each in edits.items()}
        filled = with_databases(current, edits)
        self._rights.check_edits({**edits, **filled})
        if not all(map(self.fits_here, filled.values())):
            message = "This is the demo workspace, and its made-up people must not mix with real data."
            raise SettingsError(message, remedy="leave_demo")
        check_together(current, edits)
        self._check_dependencies(edits)
        return filled

    def allowed_on_base(self, name: str, settings: Settings, base: int) -> dict[str, Settings]:
        """What saving an edit of revision `base` would store, if nobody has changed it since."""
        newest, edited = self._revisions.newest().get(name), self._revisions.get(name, base)
        if newest and newest.settings != (edited.settings if edited else None):
            if not edited:
                raise SettingsError(f"The name {name} is taken.", "Choose another.", "name")
            raise ConflictError(
                f"{newest.author} saved revision {newest.number} of {name} ({newest.message}) while you were editing.",
                "Look at that change before you save yours.",
            )
        return self.allowed({name: settings})

    def check_not_stale(self, named: Mapping[str, Settings]) -> None:
        """Refuse settings from a file if they would take back someone else's change."""
        undone = [
            sentence
            for name, settings in named.items()
            for sentence in taken_back(self._revisions.since_creation(name), settings, current_member().name)
        ]
        if undone:
            raise ConflictError(
                f"This would undo what someone else did, so nothing was saved. {' '.join(undone)}",
                remedy="force_apply",
            )

    def fits_here(self, settings: Settings) -> bool:
        return not self._demo_folder or fits_the_demo(self._demo_folder, settings)
