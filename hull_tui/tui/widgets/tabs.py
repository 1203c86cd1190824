"""A row of tabs above the current one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding

from hull_tui.api.values import Feature
from hull_tui.tui.state import State
from hull_tui.tui.widgets.bars import Tabs
from hull_tui.tui.widgets.panes import Deck, Pane


@dataclass(frozen=True)
class Tab:
    key: str  # a letter of its title
    source: type[Pane] | str  # its class, or where to import that from when it is first wanted
    needs: Feature | None = None  # of a connector, to have this tab

    @property
    def pane(self) -> type[Pane]:
        return resolve_name(self.source) if isinstance(self.source, str) else self.source


def tab_bindings(tabs: Mapping[str, Tab], brackets: bool = True) -> Iterator[Binding]:
    yield Binding("ctrl+t,right_square_bracket" if brackets else "ctrl+t", "step(1)", "Next tab")
    if brackets:
        yield Binding("left_square_bracket", "step(-1)", "Previous tab", show=False)
    for title, tab in tabs.items():
        yield Binding(tab.key, f"tab({title!r})", title, show=False, tooltip=f"Open the {title} tab")


class Tabbed(Pane):
    def __init__(self, state: State, tabs: Mapping[str, Tab], *arguments: str) -> None:
        """Each tab is built from the state and `arguments`."""
        super().__init__(state)
        self.tabs, self.tab = tabs, next(iter(tabs))
        self._arguments = arguments
        self._bar, self._deck = Tabs({title: tab.key for title, tab in tabs.items()}), Deck()

    def compose(self) -> ComposeResult:
        yield from (self._bar, self._deck)

    @property
    def caption(self) -> str:
        """What stands at the right end of the row."""
        return ""

    def reload(self) -> None:
        self._bar.mark(self.tab, self.caption)

    async def show_tab(self, title: str) -> Pane:
        self.tab = title
        self.reload()
        return await self._deck.show(title, lambda: self.tabs[title].pane(self.state, *self._arguments))

    async def action_tab(self, title: str) -> Pane:
        tab = await self.show_tab(title)
        if tab.is_attached:
            tab.enter()
        return tab

    async def action_step(self, step: int) -> None:
        titles = list(self.tabs)
        await self.action_tab(titles[(titles.index(self.tab) + step) % len(titles)])


class TabbedArea(Tabbed):
    """An area that is nothing but its tabs."""

    TABS: ClassVar[Mapping[str, Tab]]

    def __init__(self, state: State) -> None:
        super().__init__(state, self.TABS)

    @on(events.Mount)
    async def _show_first_tab(self) -> None:
        # While mounting, so that it is there to take the focus before the next key.
        await self.show_tab(self.tab)

    def enter(self) -> None:
        if self._deck.current:
            self._deck.current.enter()
