"""What every tab of a connector starts from."""

from hull_tui.tui.state import State
from hull_tui.tui.widgets.panes import Pane


class ConnectorTab(Pane):
    def __init__(self, state: State, name: str) -> None:
        super().__init__(state)
        self.edit = state.edit(name)
        self._generation = self.edit.generation

    def reload(self) -> None:
        if self._generation != self.edit.generation:
            self._generation = self.edit.generation
            self.take_values()

    def take_values(self) -> None:
        """Called when the edit has changed by other means than typing: a new revision, say."""
