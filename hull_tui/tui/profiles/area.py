"""What is in the hub, in four tabs."""

from typing import ClassVar

from hull_tui.tui.keys import Bindings
from hull_tui.tui.profiles.attributes import AttributesTab
from hull_tui.tui.profiles.browser import AccountBrowser, Browser
from hull_tui.tui.profiles.emails import SharedEmailsTab
from hull_tui.tui.profiles.links import ShowProfiles
from hull_tui.tui.widgets.tabs import Tab, TabbedArea, tab_bindings


class ProfilesArea(TabbedArea):
    TABS: ClassVar = {
        "Users": Tab("u", Browser),
        "Accounts": Tab("a", AccountBrowser),
        "Attributes": Tab("t", AttributesTab),
        "Shared emails": Tab("e", SharedEmailsTab),
    }
    BINDINGS: ClassVar[Bindings] = [*tab_bindings(TABS, brackets=False)]  # those turn pages here

    async def show_profiles(self, wanted: ShowProfiles) -> None:
        browser = await self.show_tab(wanted.scope.entity.title())
        assert isinstance(browser, Browser)
        browser.narrow(wanted.scope, wanted.search)
