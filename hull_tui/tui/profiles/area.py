"""What is in the hub, in four tabs."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding

from hull_tui.tui.keys import Bindings
from hull_tui.tui.profiles.attributes import AttributesTab
from hull_tui.tui.profiles.browser import Browser
from hull_tui.tui.profiles.emails import SharedEmailsTab
from hull_tui.tui.profiles.links import ShowProfiles
from hull_tui.tui.state import State
from hull_tui.tui.widgets.bars import Tabs
from hull_tui.tui.widgets.panes import Deck, Pane

_TABS: dict[str, tuple[str, str, Callable[[State], Pane]]] = {
    "Users": ("u", "search, send or erase them", partial(Browser, entity="users")),
    "Accounts": ("a", "search or send them", partial(Browser, entity="accounts")),
    "Attributes": ("t", "see their values or drop one", AttributesTab),
    "Shared emails": ("e", "review them", SharedEmailsTab),
}


class ProfilesArea(Pane):
    BINDINGS: ClassVar[Bindings] = [
        Binding("ctrl+t", "next_tab", "Next tab"),
        *(
            Binding(key, f"tab({title!r})", title, show=False, tooltip=f"List the {title.lower()}, to {purpose}")
            for title, (key, purpose, _) in _TABS.items()
        ),
    ]

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._tabs = Tabs({title: key for title, (key, *_) in _TABS.items()})
        self._deck = Deck()
        self._title = next(iter(_TABS))

    def compose(self) -> ComposeResult:
        yield from (self._tabs, self._deck)

    async def on_mount(self) -> None:  # type: ignore[override]
        await self._show(self._title)

    def enter(self) -> None:
        if self._deck.current:
            self._deck.current.enter()

    async def show_profiles(self, wanted: ShowProfiles) -> None:
        browser = await self._show(wanted.scope.entity.title())
        assert isinstance(browser, Browser)
        browser.narrow(wanted.scope, wanted.search)

    async def action_tab(self, title: str) -> None:
        (await self._show(title)).enter()

    async def action_next_tab(self) -> None:
        titles = list(_TABS)
        await self.action_tab(titles[(titles.index(self._title) + 1) % len(titles)])

    async def _show(self, title: str) -> Pane:
        self._title = title
        self._tabs.mark(title)
        return await self._deck.show(title, lambda: _TABS[title][2](self.state))
