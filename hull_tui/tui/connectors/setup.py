"""The form for a connector that does not exist yet."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from hull_tui.tui.connectors.form import Form
from hull_tui.tui.connectors.saving import save
from hull_tui.tui.edit import Edit
from hull_tui.tui.keys import Bindings
from hull_tui.tui.state import State
from hull_tui.tui.widgets.dialog import Confirm, Dialog


class Setup(Dialog[str]):
    """Answers with the name of the connector that it added."""

    BINDINGS: ClassVar[Bindings] = [Binding("ctrl+s", "save", "Save, and go on to the query")]
    KEYS = "`F1` help  `^j` test connection  `^s` save and write the query  `esc` back"

    def __init__(self, state: State, edit: Edit) -> None:
        super().__init__("New connector")
        self._state, self._edit = state, edit
        self._form = Form(state.workspace, edit)

    @property
    def touched(self) -> bool:
        return self._edit.unsaved

    def content(self) -> ComposeResult:
        yield self._form

    def action_save(self) -> None:
        if error := save(self, self._state, self._edit, lambda: self.answer(self._edit.name)):
            self._form.show_error(error)

    def action_back(self) -> None:
        if self.touched:
            question = Confirm("Leave the new connector", Text("What you typed will be lost."), "Leave", danger=True)
            question.ask(self.app, lambda: self.answer(None))
        else:
            self.answer(None)
