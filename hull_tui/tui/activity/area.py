"""The area's three tabs."""

from typing import ClassVar

from textual import events, on
from textual.binding import Binding

from hull_tui.tui.activity.logs import LogsTab
from hull_tui.tui.activity.runs import RunsTab
from hull_tui.tui.keys import Bindings
from hull_tui.tui.revisions.tab import RevisionsTab
from hull_tui.tui.state import State
from hull_tui.tui.widgets.tabs import Tab, Tabbed, tab_bindings

_TABS = {"Runs": Tab("n", RunsTab), "Logs": Tab("l", LogsTab), "Revisions": Tab("r", RevisionsTab)}


class ActivityArea(Tabbed):
    BINDINGS: ClassVar[Bindings] = [*tab_bindings(_TABS), Binding("escape", "tab('Runs')", show=False)]

    def __init__(self, state: State) -> None:
        super().__init__(state, _TABS)

    @on(events.Mount)
    async def _show_first_tab(self) -> None:
        # While mounting, so that it is there to take the focus before the next key.
        await self.show_tab(self.tab)

    def enter(self) -> None:
        if self._deck.current:
            self._deck.current.enter()

    async def action_step(self, step: int) -> None:
        await self.action_tab(self.neighbour(step))
