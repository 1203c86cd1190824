"""The one screen: a bar of areas, the current area, and its keys."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen

from hull_tui.tui.activity import ActivityArea
from hull_tui.tui.connectors.area import ConnectorsArea
from hull_tui.tui.connectors.setup import Setup
from hull_tui.tui.edit import Edit
from hull_tui.tui.keys import Bindings
from hull_tui.tui.profiles.area import ProfilesArea
from hull_tui.tui.state import State
from hull_tui.tui.text import block
from hull_tui.tui.widgets.bars import KeyBar, RunBar, TopBar
from hull_tui.tui.widgets.dialog import Confirm
from hull_tui.tui.widgets.panes import Deck, Pane
from hull_tui.workspace import Workspace

AREAS: dict[str, Callable[[State], Pane]] = {
    "Connectors": ConnectorsArea,
    "Profiles": ProfilesArea,
    "Activity": ActivityArea,
}
REFRESH_SECONDS = 1.0


class MainScreen(Screen[None]):
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[Bindings] = [
        *(Binding(str(index + 1), f"area({index})", f"Go to {title}", show=False) for index, title in enumerate(AREAS)),
        Binding("ctrl+c", "cancel_run", "Cancel the running import", show=False),
    ]

    def __init__(self, workspace: Workspace, carried: Edit | None = None) -> None:
        """`carried` is a new connector that was begun in the demo."""
        super().__init__()
        self.state = State(self, workspace)
        self._carried = carried
        self._top = TopBar(self.state, list(AREAS))
        self._areas = Deck()

    def compose(self) -> ComposeResult:
        yield from (self._top, RunBar(self.state), self._areas, KeyBar())

    async def on_mount(self) -> None:
        await self.action_area(0)
        self.state.refresh()
        self.set_interval(REFRESH_SECONDS, self.state.tick)
        if self._carried:
            self.query_one(ConnectorsArea).set_up(self._carried)

    def on_unmount(self) -> None:
        self.state.write_drafts()
        for name in self.state.running.runs:
            self.state.running.cancel(name)

    def at_stake(self) -> list[Text]:
        """What quitting would lose. Other edits are kept as drafts."""
        state = self.state
        losses = [f"{name} is importing. Quitting cancels that, and nothing is changed." for name in state.running.runs]
        losses += [
            f"The password typed for {name} is not saved." for name in state.connectors if state.edit(name).password
        ]
        if any(isinstance(screen, Setup) and screen.touched for screen in self.app.screen_stack):
            losses.append("The new connector is not saved.")
        return [block(loss) for loss in losses]

    async def action_area(self, index: int) -> None:
        title = list(AREAS)[index]
        self._top.area = index
        self._top.refresh()
        (await self._areas.show(title, lambda: AREAS[title](self.state))).enter()

    def action_cancel_run(self) -> None:
        running = self.state.running
        if self.get_selected_text():
            self.action_copy_text()
        elif not running.runs:
            self.notify("No import is running. ctrl+q quits.", timeout=3)
        else:
            # With several under way, each gets its own question.
            for name in running.runs:
                question = block(f"Cancel the import of {name}? The hub stays as it was before it began.")
                Confirm("Cancel the import", question, "Cancel it").ask(self.app, partial(running.cancel, name))
