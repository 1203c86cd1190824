"""The list of segments and computations beside the current one, and what can be done to it."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widgets import Static

from hull_tui.api import Cancel, printable
from hull_tui.api.configuration import Configuration
from hull_tui.api.segments import Segments
from hull_tui.api.values import ProfileList, Replay, Segment
from hull_tui.api.workspace import Workspace
from hull_tui.tui.connectors.replay import offer_sending
from hull_tui.tui.keys import Bindings
from hull_tui.tui.profiles.links import Scope, ShowProfiles
from hull_tui.tui.revisions.deletion import deleted_meanwhile, offer_deleting, offer_discarding
from hull_tui.tui.revisions.save_dialog import save
from hull_tui.tui.revisions.tab import RevisionsTab
from hull_tui.tui.rights import may, needs
from hull_tui.tui.segments.computation import ComputationTab
from hull_tui.tui.segments.condition import ConditionTab
from hull_tui.tui.segments.name_dialog import NameSegment
from hull_tui.tui.segments.status import Status, entry, status_lines
from hull_tui.tui.state import State
from hull_tui.tui.state.edit import Edit
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import hint
from hull_tui.tui.theme import ACCENT
from hull_tui.tui.widgets.bars import Tabs
from hull_tui.tui.widgets.frame import Note
from hull_tui.tui.widgets.listing import Listing
from hull_tui.tui.widgets.panes import Deck, Pane, Split
from hull_tui.tui.widgets.tabs import Tab, tab_bindings

_WELCOME = """
A segment is the users or accounts that meet a condition, such as plan = 'team'. It stays current as data arrives.

A computation gives profiles attributes from a query, such as each user's total spending.

"""


class Welcome(Pane):
    def compose(self) -> ComposeResult:
        step = "Press `n` to add your first of either." if may(self, Configuration.save) else "An analyst can add them."
        yield Static(Text.assemble(("No segments yet\n", f"bold {ACCENT}"), hint(_WELCOME + step, "")))


class SegmentsArea(Split):
    HELP = (
        "A segment is the users or accounts that meet a condition. Outgoing connectors can filter on it."
        " A computation, marked ƒ, gives profiles attributes from a query. Each may build on the others."
        " One marked ✗ cannot be evaluated, and keeps its members or values until it can."
    )
    TABS: ClassVar = {"Condition": Tab("c", ConditionTab), "Revisions": Tab("r", RevisionsTab)}
    BINDINGS: ClassVar[Bindings] = [
        Binding("ctrl+s", "save", "Save", tooltip="Save it as a revision"),
        Binding("n", "new", "New", tooltip="Add a new segment, or computed attributes"),
        Binding("m", "members", "Members", tooltip="Browse the segment's members"),
        Binding("s", "send", "Send to…", tooltip="Send the members to a destination"),
        Binding("ctrl+f", "to_file", "To file…", show=False, priority=True, tooltip="Save the members to a file"),
        Binding("d", "remove", "Delete", tooltip="Delete the segment or computation"),
        Binding("e", "retry", "Try again", tooltip="Evaluate again what was too slow"),
        *tab_bindings(TABS),
        Binding("f8", "discard", "Discard", tooltip="Discard the unsaved changes"),
    ]

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._new: dict[str, Edit] = {}  # those that have never been saved
        self._saved: set[str] = set()  # the others in the list
        self._list = Listing(
            "Segments", "None yet." + " `n` adds one." * may(self, Configuration.save), classes="master"
        )
        self._tabs, self._note, self._deck = Tabs({title: tab.key for title, tab in self.TABS.items()}), Note(), Deck()
        self._computation_tabs = Tabs({"Computation": "c", "Revisions": "r"})
        self._title = next(iter(self.TABS))
        self._statuses: dict[str, Status] = {}
        self._counting, self._retrying = Job(self), Job(self)

    def compose(self) -> ComposeResult:
        yield self._list
        yield Container(self._tabs, self._computation_tabs, self._note, self._deck, classes="detail")

    def reload(self) -> None:
        state = self.state
        news = state.head, state.segments, [each.revision for each in state.connectors.values()]
        self._counting.follow(news, self._read_statuses, self._take_statuses)
        self._show_list()

    def at_stake(self) -> list[str]:
        return [f"The new {edit.noun} {name} is not saved." for name, edit in self._new.items() if edit.unsaved]

    def select(self, name: str) -> None:
        self._show_list()
        self._list.select(name)
        self.enter()

    async def on_listing_moved(self) -> None:
        await self._show_tab(self._title)

    async def on_listing_opened(self) -> None:
        await self.action_tab(self._title)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        edit = self._edit
        if action in ("save", "discard"):
            return edit is not None and (edit.unsaved or not edit.revision)
        if action == "retry":
            status = self._statuses.get(self._list.current or "")
            return status is not None and status.too_slow and not self._retrying.running
        if action == "remove" and self.has_class("-open"):
            return False
        if action in ("members", "send", "to_file") and edit and not isinstance(edit.saved, Segment):
            return False
        if action in ("members", "send", "to_file", "remove", "step") or parameters == ("Revisions",):
            return edit is not None and edit.revision > 0 and (action in ("step", "tab") or not self._is_deleted(edit))
        return edit is not None if action == "tab" else super().check_action(action, parameters)

    async def action_tab(self, title: str) -> None:
        if pane := await self._show_tab(title):
            pane.enter()

    async def action_step(self, _step: int) -> None:
        await self.action_tab(next(title for title in self.TABS if title != self._title))

    @needs(Configuration.save)
    def action_new(self) -> None:
        async def begin(edit: Edit | None) -> None:
            if edit:
                self._new[edit.name] = edit
                self.select(edit.name)
                await self.action_tab("Condition")

        self.app.push_screen(NameSegment([*self.state.connectors, *self.state.segments, *self._new]), begin)

    @needs(Configuration.save)
    def action_save(self) -> None:
        if self._edit and (error := save(self, self.state, self._edit)):
            self.notify(printable(str(error)), severity="error", markup=False)

    def action_discard(self) -> None:
        def forget_if_new() -> None:
            if edit and self._new.pop(edit.name, None):
                self.enter()

        if edit := self._edit:
            offer_discarding(self, self.state, edit, forget_if_new)

    def action_members(self) -> None:
        if (edit := self._edit) and isinstance(edit.saved, Segment):
            self.post_message(ShowProfiles(Scope(edit.saved.entity, f"In {edit.name}", segment=edit.name)))

    @needs(Workspace.replay)
    def action_send(self) -> None:
        if edit := self._edit:
            label = f"{edit.name}, as last saved," if edit.unsaved else edit.name
            offer_sending(self, Replay(segment=edit.name), label)

    def action_to_file(self) -> None:
        from hull_tui.tui.query.save_to_file import SaveToFile

        if (edit := self._edit) and isinstance(edit.saved, Segment):
            self.app.push_screen(SaveToFile(self.state, ProfileList(edit.saved.entity, segment=edit.name), edit.name))

    @needs(Segments.retry)
    def action_retry(self) -> None:
        segments, name = self.state.workspace.segments, self._list.current or ""

        def work(cancel: Cancel) -> list[Status]:
            segments.retry([name], cancel)
            return self._read_statuses(cancel)

        self._retrying.start(work, self._take_statuses)
        self._show_list()

    @needs(Configuration.remove)
    def action_remove(self) -> None:
        if self._edit:
            offer_deleting(self, self.state, self._edit)

    @property
    def _edit(self) -> Edit | None:
        return self._edits().get(self._list.current or "")

    def _edits(self) -> dict[str, Edit]:
        names = set(self.state.segments)
        # One that is deleted stays until the user leaves it: in the list, what they are typing would be commands.
        if self.has_class("-open") and (current := self._list.current) in self._saved:
            names.add(current)
        edits = sorted(map(self.state.edit, names), key=lambda edit: (not isinstance(edit.saved, Segment), edit.name))
        return {edit.name: edit for edit in edits} | self._new

    def _is_deleted(self, edit: Edit) -> bool:
        return edit.name not in self.state.segments and edit.name not in self._new

    def _read_statuses(self, cancel: Cancel) -> list[Status]:
        workspace = self.state.workspace
        return [*workspace.segments.statuses(cancel), *workspace.computations.statuses(cancel)]

    def _take_statuses(self, statuses: list[Status]) -> None:
        self._statuses = {each.name: each for each in statuses}
        self._show_list()

    def _show_list(self) -> None:
        self._new = {
            name: edit for name, edit in self._new.items() if not (edit.revision and name in self.state.segments)
        }
        if self._list.current and not self._edit and self.has_focus_within:  # it was given up
            self.enter()
        self._saved = self._edits().keys() - self._new.keys()
        self._list.show({name: entry(edit, self._statuses.get(name)) for name, edit in self._edits().items()})
        self._show_status()
        if not self._edit:
            self.call_later(self._show_tab, self._title)
        self.refresh_bindings()

    def _show_status(self) -> None:
        lines = [deleted_meanwhile()] if self._edit and self._is_deleted(self._edit) else []
        if status := self._statuses.get(self._list.current or ""):
            lines += status_lines(status, self._retrying.running, may(self, Segments.retry))
        self._note.say(Text("\n").join(lines))
        edit = self._edit
        self._tabs.display = edit is not None and isinstance(edit.saved, Segment)
        self._computation_tabs.display = edit is not None and not self._tabs.display

    async def _show_tab(self, title: str) -> Pane | None:
        self._show_status()
        self.refresh_bindings()
        if not (edit := self._edit):
            await self._deck.show("", lambda: Welcome(self.state))
            return None
        shows_revisions, is_segment = title == "Revisions" and edit.revision > 0, isinstance(edit.saved, Segment)
        title = self._title = "Revisions" if shows_revisions else "Condition"
        self._tabs.mark(title, edit.name)
        self._computation_tabs.mark(title if shows_revisions else "Computation", edit.name)
        editor = ConditionTab if is_segment else ComputationTab
        # By the edit, not its name: a name can be given up and taken again.
        return await self._deck.show(
            f"{title} {id(edit)}",
            lambda: RevisionsTab(self.state, edit.name) if shows_revisions else editor(self.state, edit),
        )
