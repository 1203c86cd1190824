"""Users or accounts, searched as you type and read a page at a time, beside the current one."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.timer import Timer

from hull_tui.errors import HullError
from hull_tui.hub.browse import Profile, ProfilePage, ProfileRow, find_profiles, open_profile
from hull_tui.tui.jobs import Job
from hull_tui.tui.keys import Bindings
from hull_tui.tui.profiles.detail import render_profile
from hull_tui.tui.state import State
from hull_tui.tui.text import cell, dotted, hint, problem
from hull_tui.tui.widgets.frame import Note, Reader, set_title
from hull_tui.tui.widgets.grid import Grid
from hull_tui.tui.widgets.inputs import Line
from hull_tui.tui.widgets.panes import Split

_PAGE = 100
_PAUSE_SECONDS = 0.15
_CONTACTS = {"users": "email", "accounts": "domain"}
_WAITING = "Another process is using the hub. This carries on as soon as it is done."


class ProfilesArea(Split):
    HELP = "The people and companies in the hub. A search looks in identifiers and names."
    BINDINGS: ClassVar[Bindings] = [
        Binding("slash", "search", "Search"),
        Binding("a", "switch", "Users/accounts", tooltip="Switch between users and accounts"),
        Binding("right_square_bracket", "page(1)", "Next page"),
        Binding("left_square_bracket", "page(-1)", "Previous page"),
        Binding("down", "back", show=False),
    ]

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._search = Line(placeholder="/ Search by email, name or id")
        self._grid, self._note, self._reader = (
            Grid(by_row=True, widest=38),
            Note(classes="empty"),
            Reader("frame detail"),
        )
        self._master = Vertical(self._search, self._note, self._grid, classes="frame master")
        self._finding, self._opening = Job(self), Job(self)
        self._pause: Timer | None = None
        self._entity = "users"
        self._starts = [0]  # the hull_id before each page up to this one
        self._page = ProfilePage(0, [])
        self._opened: ProfileRow | None = None
        self._runs_seen: set[int] | None = None
        set_title(self._master, self._entity.title())
        set_title(self._reader, "Profile")

    def compose(self) -> ComposeResult:
        yield from (self._master, self._reader)

    def reload(self) -> None:
        # Opening the hub keeps other processes out of it, so only look again when a run has ended.
        runs = {run.id for each in self.state.connectors.values() if (run := each.last_run) and run.finished}
        if self._runs_seen is None or runs - self._runs_seen:
            self._runs_seen = runs
            self._find()

    def enter(self) -> None:
        self.remove_class("-open")
        self.screen.set_focus(self._grid)

    def on_input_changed(self) -> None:
        if self._pause:
            self._pause.stop()
        self._pause = self.set_timer(_PAUSE_SECONDS, self._start_over)

    def on_input_submitted(self) -> None:
        self.enter()

    def on_data_table_row_highlighted(self) -> None:
        self._open()

    def on_data_table_row_selected(self) -> None:
        self._reader.focus()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "page":
            seen = (len(self._starts) - 1) * _PAGE + len(self._page.rows)
            return seen < self._page.total and bool(self._page.rows) if parameters == (1,) else len(self._starts) > 1
        return (action == "back" and self._search.has_focus) or super().check_action(action, parameters)

    def action_search(self) -> None:
        self.remove_class("-open")
        self.screen.set_focus(self._search)

    def action_switch(self) -> None:
        self._entity = next(entity for entity in _CONTACTS if entity != self._entity)
        self._start_over()

    def action_page(self, step: int) -> None:
        self._find([*self._starts, self._page.rows[-1].hull_id] if step > 0 else self._starts[:-1])

    def _start_over(self) -> None:
        self._find([0])

    def _find(self, starts: list[int] | None = None) -> None:
        """Without `starts`, the same page again with the cursor where it is."""
        hub, entity, search = self.state.workspace.hub, self._entity, self._search.value
        after = (starts or self._starts)[-1]
        self._opening.drop()
        self._finding.start(
            lambda cancel: find_profiles(hub, entity, search, cancel, after, _PAGE, self._say_waiting),
            lambda page: self._show(page, starts),
            self._show_error,
        )

    def _show(self, page: ProfilePage, starts: list[int] | None) -> None:
        self._page, self._starts, self._opened = page, starts or self._starts, None
        names = [_CONTACTS[self._entity], "name", "external_id"]
        self._grid.show(names, [(row.contact, row.name, row.external_id) for row in page.rows])
        self._grid.show_header = bool(page.rows)
        if starts:
            self._grid.move_cursor(row=0)
        first = (len(self._starts) - 1) * _PAGE
        place = f"{first + 1:,}–{first + len(page.rows):,} of {page.total:,}" if page.total > len(page.rows) else ""
        set_title(self._master, dotted(self._entity.title(), place or f"{page.total:,}"))
        empty = f"No {self._entity} yet. Press `1`, then `ctrl+r` to import some."
        self._note.say(
            None if page.rows else hint("Nobody matches. `/` edits the search." if self._search.value else empty)
        )
        self.refresh_bindings()
        self._open()

    def _open(self) -> None:
        rows, index = self._page.rows, self._grid.cursor_row
        if self._finding.running or (rows and rows[index : index + 1] == [self._opened]):
            return
        if not 0 <= index < len(rows):
            set_title(self._reader, "Profile")
            self._reader.show("")
            return
        hub, entity, row = self.state.workspace.hub, self._entity, rows[index]
        self._opened = row

        def show(profile: Profile | None) -> None:
            self._note.say(None)
            set_title(self._reader, cell(row.name or row.contact or row.external_id or "Anonymous", 60))
            self._reader.show(render_profile(profile) if profile else hint("It has been merged into another profile."))

        self._opening.start(
            lambda cancel: open_profile(hub, entity, row.hull_id, cancel, self._say_waiting), show, self._show_error
        )

    def _say_waiting(self) -> None:
        """Called from a job's thread."""
        self.call_later(self._note.say, hint(_WAITING))

    def _show_error(self, error: HullError) -> None:
        self._note.say(problem(error))
