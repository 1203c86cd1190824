"""A dialog that finds one profile, by a key or a search."""

from contextlib import suppress
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding

from hull_tui.api import Cancel, UsageError
from hull_tui.api.values import ENTITIES, ProfileList, ProfileRow
from hull_tui.api.workspace import Workspace
from hull_tui.tui.keys import Bindings
from hull_tui.tui.profiles.detail import Link
from hull_tui.tui.profiles.table import ProfileTable
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import hint, problem
from hull_tui.tui.widgets.dialog import Dialog
from hull_tui.tui.widgets.frame import Note
from hull_tui.tui.widgets.inputs import Line

_MOST = 50


class ProfilePicker(Dialog[ProfileRow]):
    """Answers with another profile of the same entity."""

    HELP = "The profile that has exactly what you type as an identifier comes first, and then those that contain it."
    BINDINGS: ClassVar[Bindings] = [
        Binding("down", "move(1)", priority=True),
        Binding("up", "move(-1)", priority=True),
    ]
    KEYS = "`arrows` move  `enter` choose  `esc` close"

    def __init__(self, title: str, workspace: Workspace, besides: Link) -> None:
        super().__init__(title)
        self._workspace, self._besides = workspace, besides
        self._search = Line(placeholder=f"Search by {ENTITIES[besides.entity].contact}, name or id")
        self._note, self._table = Note(classes="empty"), ProfileTable()
        self._table.can_focus = False
        self._job = Job(self)
        self._rows: list[ProfileRow] = []

    def content(self) -> ComposeResult:
        yield from (self._search, self._note, self._table)

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_unmount(self) -> None:
        self._job.drop()

    def on_input_changed(self) -> None:
        typed = self._search.value.strip()
        self._job.read(
            lambda cancel: self._find(typed, cancel), self._show, lambda error: self._note.say(problem(error))
        )

    def on_input_submitted(self) -> None:
        if self._rows and not self._job.running:  # until then, the rows are those of an earlier search
            self.answer(self._rows[self._table.row])

    def on_data_grid_opened(self) -> None:
        self.on_input_submitted()

    def action_move(self, step: int) -> None:
        self._table.action_move(step, 0)

    def _find(self, typed: str, cancel: Cancel) -> list[ProfileRow]:
        """Those who match, or before anything is typed those with the same name."""
        profiles, entity, on_wait = self._workspace.profiles, self._besides.entity, self._note.tell_of_waiting
        if not (search := typed or self._besides.row.name):
            return []
        rows = profiles.search(ProfileList(entity, search), cancel, limit=_MOST, on_wait=on_wait).rows
        with suppress(UsageError):  # it is nobody's key, or that of several
            _, hull_id = profiles.find(search, cancel, entity, on_wait=on_wait)
            rows = profiles.search(ProfileList(entity, only=hull_id), cancel, on_wait=on_wait).rows + rows
        return [row for row in dict.fromkeys(rows) if row.hull_id != self._besides.row.hull_id]

    def _show(self, rows: list[ProfileRow]) -> None:
        self._rows = rows
        self._table.list(self._besides.entity, rows)
        self._table.move_to(0, 0)
        empty = "Nobody else matches." if self._search.value.strip() else "Type to find the other profile."
        self._note.say(None if rows else hint(empty))
