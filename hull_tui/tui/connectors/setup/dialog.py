"""The form for a connector that does not exist yet."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from hull_tui.tui.connectors.setup.form import Form
from hull_tui.tui.keys import Bindings
from hull_tui.tui.revisions.save_dialog import save
from hull_tui.tui.state import State
from hull_tui.tui.state.edit import Edit
from hull_tui.tui.widgets.dialog import Confirm, Dialog


class Setup(Dialog[str]):
    """Answers with the name of the connector that it added."""

    BINDINGS: ClassVar[Bindings] = [Binding("ctrl+s", "save", "Save")]
    HEADING = SUBJECT = ""  # by default, after what is added
    FORM: ClassVar[type[Form]] = Form
    TEST_KEY = ""

    def __init__(self, state: State, edit: Edit) -> None:
        test = "`^j` test connection  " if "connection_test" in edit.saved.features else self.TEST_KEY
        test += "`^j` send a test  " if "requests" in edit.saved.features else ""
        needs_query = "query" in getattr(edit.saved, "required", ()) and not edit.values()["query"]
        onward = " and write the query" if needs_query else ""
        self.KEYS = f"`F1` help  {test}`^s` save{onward}  `esc` back"
        self.SUBJECT = self.SUBJECT or f"new {edit.noun}"
        super().__init__(self.HEADING or f"New {edit.noun}")
        self.set_class("requests" in edit.saved.features, "-requests")
        self._first_name = edit.name
        self._state, self._edit = state, edit
        self._form = self.FORM(state, edit)

    @property
    def touched(self) -> bool:
        return self._edit.unsaved or self._edit.name != self._first_name

    def content(self) -> ComposeResult:
        yield self._form

    def on_mount(self) -> None:
        if self._edit.is_new and not self._edit.unsaved:
            self._form.pick_file()

    def action_save(self) -> None:
        if error := save(self, self._state, self._edit, lambda: self.answer(self._edit.name)):
            self._form.show_error(error)

    def action_back(self) -> None:
        if self.touched:
            question = Confirm(f"Leave the {self.SUBJECT}", Text("What you typed will be lost."), "Leave", danger=True)
            question.ask(self.app, lambda: self.answer(None))
        else:
            self.answer(None)
