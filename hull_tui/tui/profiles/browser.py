"""Users or accounts, searched as you type and read a page at a time, beside the current one."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical

from hull_tui.api.removals import Removals
from hull_tui.api.repairs import Repairs
from hull_tui.api.values import ProfileList, ProfilePage, ProfileRow
from hull_tui.api.workspace import Workspace
from hull_tui.tui.keys import Bindings
from hull_tui.tui.profiles.links import Scope
from hull_tui.tui.profiles.removals import offer_erasing_by_key, offer_unblocking
from hull_tui.tui.profiles.table import ProfileTable
from hull_tui.tui.profiles.view import ProfileView
from hull_tui.tui.query.save_to_file import SaveToFile
from hull_tui.tui.rights import may, needs
from hull_tui.tui.state import State
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import cell, dotted, hint, problem
from hull_tui.tui.widgets.frame import Note, set_title
from hull_tui.tui.widgets.grid import DataGrid
from hull_tui.tui.widgets.inputs import Line
from hull_tui.tui.widgets.panes import Split

_PAGE = 100


class Browser(Split):
    HELP = (
        "The people and companies in the hub. A search looks in names and all identifiers, former ones too."
        " Moving past the last row turns the page."
    )
    ENTITY = "users"
    BINDINGS: ClassVar[Bindings] = [
        # With priority, the focus has moved before the next key is handed out, however fast that comes.
        Binding("slash", "search", "Search", priority=True),
        Binding("enter,down", "leave_search", show=False, priority=True),
        Binding("m", "merge", "Merge…", tooltip="Merge this profile with another"),
        Binding("x", "split", "Split…", tooltip="Split one of its ids off this profile"),
        Binding("s", "send", "Send to…", tooltip="Send this profile to a destination"),
        Binding("d", "erase", "Erase", tooltip="Erase this person for good"),
        Binding("ctrl+f", "to_file", "To file…", priority=True, tooltip="Save all of this list to a file"),
        Binding("D", "erase_by_key", "Erase by key…", show=False, tooltip="Erase by key, also a removed person"),
        Binding("b", "unblock", "Unblock…", show=False, tooltip="Unblock an erased person"),
        Binding("right_square_bracket", "page(1)", "Next page"),
        Binding("left_square_bracket", "page(-1)", "Previous page"),
        Binding("escape", "back", "Back", tooltip="Back to the list, and from there to everyone"),
    ]

    def __init__(self, state: State) -> None:
        super().__init__(state)
        entity = self.ENTITY
        self._scope = Scope(entity)
        self._search = Line(placeholder=f"/ Search by {'email' if entity == 'users' else 'domain'}, name or id")
        self._table, self._note, self._view = ProfileTable(), Note(classes="empty"), ProfileView(state)
        self._master = Vertical(self._search, self._note, self._table, classes="frame master")
        self._finding = Job(self)
        self._leaving = False  # the rows on view are about to give way to others
        self._head: int | None = None
        self._starts = [0]  # the hull_id before each page up to this one
        self._page = ProfilePage(0, [])
        set_title(self._master, entity.title())

    def compose(self) -> ComposeResult:
        yield from (self._master, self._view)

    def reload(self) -> None:
        if self._head != self.state.head and not self._finding.running:
            self._head = self.state.head
            self._view.read()
            self._find()

    def enter(self) -> None:
        self.remove_class("-open")
        self.screen.set_focus(self._table)

    def narrow(self, scope: Scope, search: str) -> None:
        self._scope = scope
        self._search.put(search)
        self.enter()
        self._find([0])

    def on_input_changed(self) -> None:
        self._find([0])

    def on_data_grid_moved(self) -> None:
        self._open()

    def on_data_grid_opened(self) -> None:
        if self._page.rows:
            self._view.enter()

    def on_data_grid_overran(self, message: DataGrid.Overran) -> None:
        if self.check_action("page", (message.step,)):
            self.action_page(message.step, row=0 if message.step > 0 else _PAGE - 1)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "page":
            seen = (len(self._starts) - 1) * _PAGE + len(self._page.rows)
            return seen < self._page.total and bool(self._page.rows) if parameters == (1,) else len(self._starts) > 1
        if action in ("send", "merge", "erase"):
            target = self._view.target
            return target is not None and not self._leaving and (action != "erase" or target.entity == "users")
        if action == "split":
            return len(self._view.ids) > 1 and not self._leaving
        if action in ("erase_by_key", "unblock"):
            return self.ENTITY == "users"
        if action == "leave_search":
            return self.screen.focused is self._search
        if action == "back":
            return (
                self.has_class("-open")
                or self.screen.focused is self._search
                or bool(self._search.value or self._scope.title)
            )
        return True

    def action_search(self) -> None:
        self.remove_class("-open")
        self.screen.set_focus(self._search)

    def action_leave_search(self) -> None:
        self.enter()

    def action_back(self) -> None:
        if self.screen.focused is self._table:
            self.narrow(Scope(self._scope.entity), "")
        else:
            self.enter()

    def action_page(self, step: int, row: int = 0) -> None:
        if not self._finding.running:
            self._find([*self._starts, self._page.rows[-1].hull_id] if step > 0 else self._starts[:-1], row)

    @needs(Workspace.replay)
    def action_send(self) -> None:
        self._view.send()

    def action_to_file(self) -> None:
        scope = self._scope
        self.app.push_screen(SaveToFile(self.state, self._listed, scope.segment or scope.entity))

    @needs(Removals.erase)
    def action_erase(self) -> None:
        self._view.erase()

    @needs(Repairs.merge)
    def action_merge(self) -> None:
        self._view.merge()

    @needs(Repairs.split)
    def action_split(self) -> None:
        self._view.split()

    @needs(Removals.erase)
    def action_erase_by_key(self) -> None:
        offer_erasing_by_key(self, self.state)

    @needs(Removals.unblock)
    def action_unblock(self) -> None:
        offer_unblocking(self, self.state)

    @property
    def _listed(self) -> ProfileList:
        scope = self._scope
        return ProfileList(scope.entity, self._search.value, scope.segment, scope.account, scope.only)

    def _find(self, starts: list[int] | None = None, row: int = 0) -> None:
        """Search. Without `starts`, show the same page again with the cursor where it is."""
        profiles, listed, on_wait = self.state.workspace.profiles, self._listed, self._note.tell_of_waiting
        after, self._leaving = (starts or self._starts)[-1], bool(starts)
        self._finding.read(
            lambda cancel: profiles.search(listed, cancel, after, _PAGE, on_wait),
            lambda page: self._show(page, starts, row),
            lambda error: self._note.say(problem(error)),
        )

    def _show(self, page: ProfilePage, starts: list[int] | None, row: int) -> None:
        current = self._current
        self._page, self._starts, self._leaving = page, starts or self._starts, False
        if not page.rows and len(self._starts) > 1:  # they have gone since
            self._find([0])
            return
        entity = self._scope.entity
        self._table.list(entity, page.rows)
        if starts:
            self._table.move_to(row, 0)
        elif current:
            self._stay_on(current.hull_id)
        first = (len(self._starts) - 1) * _PAGE
        place = f"{first + 1:,}–{first + len(page.rows):,} of {page.total:,}" if page.total > len(page.rows) else ""
        set_title(self._master, dotted(cell(self._scope.title or entity.title(), 40), place or f"{page.total:,}"))
        empty = f"No {entity} yet." + " Press `1`, then `ctrl+r` to import some." * may(self, Workspace.sync)
        if self._search.value or self._scope.title:
            empty = f"Nobody matches. `/` edits the search, and `esc` lists all {entity}."
        self._note.say(None if page.rows else hint(empty))
        self._open()
        self.refresh_bindings()

    def _stay_on(self, hull_id: int) -> None:
        """Keep the cursor on a profile, whose row moves up when earlier ones are merged or erased."""
        ids = [row.hull_id for row in self._page.rows]
        if hull_id in ids:
            self._table.move_to(ids.index(hull_id), 0)
        elif self._view.has_focus_within:
            self.enter()

    @property
    def _current(self) -> ProfileRow | None:
        return self._page.rows[self._table.row] if self._table.row < len(self._page.rows) else None

    def _open(self) -> None:
        self._view.start_at(self._scope.entity, self._current)


class AccountBrowser(Browser):
    ENTITY = "accounts"
