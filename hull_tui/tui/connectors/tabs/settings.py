"""The Settings tab."""

from textual.app import ComposeResult

from hull_tui.tui.connectors.setup.form import Form
from hull_tui.tui.connectors.tabs.base import ConnectorTab
from hull_tui.tui.state import State


class SettingsTab(ConnectorTab):
    def __init__(self, state: State, name: str) -> None:
        super().__init__(state, name)
        self.form = Form(state.workspace, self.edit)

    def compose(self) -> ComposeResult:
        yield self.form

    def take_values(self) -> None:
        self.form.take_values()
