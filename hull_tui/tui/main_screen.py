"""The one screen: a bar of areas, the current area, and its keys."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.message import Message
from textual.screen import Screen

from hull_tui.api.activity import Activity
from hull_tui.api.audit import Audit
from hull_tui.api.backend import Backend
from hull_tui.api.configuration import Configuration
from hull_tui.api.lake import Lake
from hull_tui.api.members import Members
from hull_tui.api.values import Limits
from hull_tui.api.workspace import Workspace
from hull_tui.tui.connectors.area import ConnectorsArea
from hull_tui.tui.keys import Action, Bindings, applies, described_bindings, focus_chain, key_name
from hull_tui.tui.profiles.links import ShowProfiles, ShowSegment
from hull_tui.tui.rights import may, member_at, needs, role_for_action
from hull_tui.tui.state import State
from hull_tui.tui.state.edit import Edit
from hull_tui.tui.text import block
from hull_tui.tui.widgets.bars import KeyBar, OutageBar, RunBar, TopBar, UploadBar
from hull_tui.tui.widgets.dialog import Confirm
from hull_tui.tui.widgets.panes import Deck, Pane

# By name, so that launching imports only the first.
AREAS = {
    "Connectors": "hull_tui.tui.connectors.area:ConnectorsArea",
    "Profiles": "hull_tui.tui.profiles.area:ProfilesArea",
    "Segments": "hull_tui.tui.segments.area:SegmentsArea",
    "Activity": "hull_tui.tui.activity.area:ActivityArea",
    "SQL": "hull_tui.tui.sql.area:SqlArea",
}
REFRESH_SECONDS = 1.0


@dataclass
class MoveTo(Message):
    """Asks the app to open another workspace."""

    backend: Backend


class MainScreen(Screen[None]):
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[Bindings] = [
        *(
            Binding(str(index + 1), f"area({index})", f"Go to {title}", show=False, priority=True)
            for index, title in enumerate(AREAS)
        ),
        Binding("W", "workspace_settings", "Edit the workspace's settings", show=False),
        Binding("L", "log_in", "Log in to a server, or log out", show=False),
        Binding("M", "members", "Manage the team's members", show=False),
        Binding("A", "audit", "Browse the audit log", show=False),
        Binding("B", "back_up", "Make a backup of the workspace", show=False),
        Binding("H", "move_hub", "Move the hub to a lake, or back", show=False),
        Binding("ctrl+c", "cancel_run", "Cancel what is running", show=False),
    ]

    def __init__(self, backend: Backend, carried: Edit | None = None) -> None:
        """`carried` is a new connector that was begun in the demo."""
        super().__init__()
        self.state = State(self, backend)
        self._carried = carried
        self._top = TopBar(self.state, list(AREAS))
        self._areas = Deck()

    def compose(self) -> ComposeResult:
        yield from (self._top, OutageBar(self.state), UploadBar(self.state), RunBar(self.state))
        yield from (self._areas, KeyBar())

    async def on_mount(self) -> None:
        await self.action_area(0)
        self.state.refresh()
        self.set_interval(REFRESH_SECONDS, self.state.tick)
        if self._carried:
            self.query_one(ConnectorsArea).set_up(self._carried)

    def on_unmount(self) -> None:
        self.state.write_drafts()

    def at_stake(self) -> list[Text]:
        """What quitting would lose. Other edits are kept as drafts."""
        from hull_tui.tui.connectors.setup.dialog import Setup

        losses = self.state.at_stake() + [loss for pane in self.query(Pane) for loss in pane.at_stake()]
        forms = [screen for screen in self.app.screen_stack if isinstance(screen, Setup) and screen.touched]
        losses += [f"The {form.SUBJECT} is not saved." for form in forms]
        return [block(loss) for loss in losses]

    def actions_elsewhere(self, at_hand: list[Action]) -> Iterator[Action]:
        """For the palette: what other areas and tabs can do, each with the keys that lead there."""
        for index, (title, path) in enumerate(AREAS.items()):
            area, is_here = resolve_name(path), index == self._top.area
            places = {} if is_here else {"": ("", area)}
            places |= {tab: (each.key, each.pane) for tab, each in area.TABS.items()}
            listed = {action.title for action in at_hand if is_here}
            for tab, (tab_key, kind) in places.items():
                for binding in described_bindings(kind):
                    if not member_at(self).may(role_for_action(kind, binding.action.partition("(")[0])):
                        continue
                    action = Action(self, binding)
                    if action.title not in listed and action.keys[0] != "escape" and "step" not in binding.action:
                        listed.add(action.title)
                        keys = " ".join(filter(None, (str(index + 1), tab_key, key_name(action.keys[0]))))
                        name = f"{title} › {tab}: {action.title}" if tab else f"{title}: {action.title}"
                        yield Action(self, Binding(keys, f"elsewhere({index}, {tab!r}, {binding.action!r})", name))

    async def on_show_profiles(self, message: ShowProfiles) -> None:
        from hull_tui.tui.profiles.area import ProfilesArea

        await self._show("Profiles")
        await self.query_one(ProfilesArea).show_profiles(message)

    async def on_show_segment(self, message: ShowSegment) -> None:
        from hull_tui.tui.segments.area import SegmentsArea

        await self._show("Segments")
        self.query_one(SegmentsArea).select(message.name)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "cancel_run" or may(self, Activity.cancel) or bool(self.get_selected_text())  # it also copies

    async def action_area(self, index: int) -> None:
        await self._show(list(AREAS)[index])

    async def action_elsewhere(self, index: int, tab: str, action: str) -> None:
        pane = await self._show(list(AREAS)[index])
        pane.reload()
        if tab and not applies(pane, f"tab({tab!r})"):
            self.notify(f"This one has no {tab} tab.", timeout=3)
            return
        if tab:
            await self.app.run_action(f"tab({tab!r})", pane)
            pane = next((each for each in focus_chain(self) if isinstance(each, Pane)), pane)
        pane.perform_when_ready(action)

    @needs(Configuration.save, on=lambda _: Limits())
    def action_workspace_settings(self) -> None:
        from hull_tui.tui.workspace_settings import WorkspaceSettings

        if self.state.readings:
            self.app.push_screen(WorkspaceSettings(self.state))

    def action_log_in(self) -> None:
        from hull_tui.tui.login import Login

        def move(backend: Backend | None) -> None:
            if backend:
                self.app.post_message(MoveTo(backend))

        def ask() -> None:
            state = self.state
            who = f", as {state.me.name} ({state.me.role})" if state.me and not state.outage else ""
            now = f"You work on {state.backend.place}{who}."
            self.app.push_screen(Login(state.backend.server, now, state.outage), move)

        if losses := self.at_stake():
            Confirm("Leave this workspace?", Text("\n").join(losses), "Go on", danger=True).ask(self.app, ask)
        else:
            ask()

    @needs(Members.all)
    def action_members(self) -> None:
        from hull_tui.tui.team.members import MemberList

        self.app.push_screen(MemberList(self.state))

    @needs(Audit.entries)
    def action_audit(self) -> None:
        from hull_tui.tui.team.audit import AuditLog

        self.app.push_screen(AuditLog(self.state))

    @needs(Workspace.back_up)
    def action_back_up(self) -> None:
        from hull_tui.tui.backup import BackUp

        self.app.push_screen(BackUp(self.state.backend))

    @needs(Lake.move_in)
    def action_move_hub(self) -> None:
        from hull_tui.tui.lake import MoveHub

        self.app.push_screen(MoveHub(self.state))

    def action_cancel_run(self) -> None:
        running = self.state.running
        if self.get_selected_text():
            self.action_copy_text()
        elif not running.runs:
            self.notify("Nothing is running. ctrl+q quits.", timeout=3)
        else:
            # With several under way, each gets its own question.
            for name, run in running.runs.items():
                question = block(f"Cancel the {run.noun.lower()} of {name}{run.colleague and f', by {run.colleague}'}?")
                Confirm(f"Cancel the {run.noun.lower()}", question, "Cancel it").ask(
                    self.app, partial(running.cancel, name)
                )

    async def _show(self, title: str) -> Pane:
        self._top.area = list(AREAS).index(title)
        self._top.refresh()
        area = await self._areas.show(title, lambda: resolve_name(AREAS[title])(self.state))
        if area.is_attached:
            area.enter()
        return area
