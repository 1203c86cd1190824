"""The Settings tab."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding

from hull_tui.api.sources import Sources
from hull_tui.tui.connectors.setup.form import Form
from hull_tui.tui.connectors.tabs.base import ConnectorTab
from hull_tui.tui.keys import Bindings
from hull_tui.tui.rights import needs
from hull_tui.tui.state import State


class SettingsTab(ConnectorTab):
    # The form has this key too. Here, the palette finds it from anywhere.
    BINDINGS: ClassVar[Bindings] = [Binding("ctrl+j,f5,ctrl+enter", "test", "Test connection")]

    def __init__(self, state: State, name: str) -> None:
        super().__init__(state, name)
        self.form = Form(state, self.edit)

    def compose(self) -> ComposeResult:
        yield self.form

    def take_values(self) -> None:
        self.form.take_values()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.form.check_action(action, parameters)

    @needs(Sources.test_connection, on=lambda tab: tab.edit.saved)
    def action_test(self) -> None:
        self.form.action_test()
