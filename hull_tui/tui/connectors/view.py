"""One connector: its name and status, and its tabs."""

from collections.abc import Callable
from dataclasses import dataclass

from rich.text import Text
from textual.app import ComposeResult

from hull_tui.settings.model import SqlImporter
from hull_tui.tui.connectors.logs import LogsTab
from hull_tui.tui.connectors.overview import OverviewTab
from hull_tui.tui.connectors.revisions import RevisionsTab
from hull_tui.tui.connectors.settings import SettingsTab
from hull_tui.tui.connectors.summary import status_of
from hull_tui.tui.query.tab import QueryTab
from hull_tui.tui.state import State
from hull_tui.tui.text import cell, mark
from hull_tui.tui.theme import ACCENT, MUTED
from hull_tui.tui.widgets.bars import Bar, clickable
from hull_tui.tui.widgets.panes import Deck, Pane


@dataclass(frozen=True)
class Tab:
    key: str  # a letter of its title
    build: Callable[[State, str], Pane]
    only_for: type = object  # a kind of settings


TABS = {
    "Overview": Tab("o", OverviewTab),
    "Query": Tab("e", QueryTab, SqlImporter),
    "Settings": Tab("s", SettingsTab),
    "Logs": Tab("l", LogsTab),
    "Revisions": Tab("r", RevisionsTab),
}


class ConnectorView(Pane):
    def __init__(self, state: State, name: str) -> None:
        super().__init__(state)
        self.connector_name = name
        self.tab = next(iter(TABS))
        self._bar = TabBar(self)
        self._deck = Deck()

    @property
    def tabs(self) -> dict[str, Tab]:
        settings = self.state.edit(self.connector_name).saved
        return {title: tab for title, tab in TABS.items() if isinstance(settings, tab.only_for)}

    def compose(self) -> ComposeResult:
        yield from (self._bar, self._deck)

    def reload(self) -> None:
        self._bar.refresh()

    async def show_tab(self, title: str) -> Pane:
        """One that this kind of connector lacks gives the first."""
        title = self.tab = title if title in self.tabs else next(iter(self.tabs))
        self._bar.refresh()
        return await self._deck.show(title, lambda: TABS[title].build(self.state, self.connector_name))


class TabBar(Bar):
    def __init__(self, view: ConnectorView) -> None:
        super().__init__()
        self._view = view

    def render(self) -> Text:
        line = Text(" ")
        for title, tab in self._view.tabs.items():
            label = Text.assemble((f" {title} ", f"bold {ACCENT} on #1e2c41" if title == self._view.tab else MUTED))
            letter = title.lower().index(tab.key) + 1
            label.stylize("underline", letter, letter + 1)
            line.append_text(clickable(label, f"pick({title!r})"))
        connector = self._view.state.connectors.get(self._view.connector_name)
        room = self.size.width - line.cell_len - 5
        if not connector or room < 10:
            return line
        return self.spread(
            line, Text.assemble(mark(status_of(connector)), " ", cell(connector.name, room, "bold"), " ")
        )

    async def action_pick(self, title: str) -> None:
        (await self._view.show_tab(title)).enter()
