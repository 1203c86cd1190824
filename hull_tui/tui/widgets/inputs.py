"""One-line controls."""

from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.message import Message
from textual.reactive import reactive
from textual.widget import Widget
from textual.widgets import Input

from hull_tui.api import printable
from hull_tui.tui.keys import Bindings
from hull_tui.tui.theme import ACCENT, MUTED

_LONGEST_PASTE = 10_000


class Line(Input):
    def __init__(self, value: str = "", placeholder: str = "", password: bool = False, id: str | None = None) -> None:
        super().__init__(value if password else printable(value), placeholder, password=password, id=id, compact=True)
        self.cursor_blink = False

    def put(self, value: str) -> None:
        self.value = printable(value)

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default()
        event.stop()
        if len(event.text) > _LONGEST_PASTE:
            self.notify(f"Nothing was pasted: this field takes {_LONGEST_PASTE:,} characters.", severity="error")
        else:
            self.paste(event.text.strip("\r\n"))

    def paste(self, text: str) -> None:
        self.replace(text if self.password else printable(text), *self.selection)


class Options(Widget, can_focus=True):
    """One of a few values, all on view where they fit."""

    BINDINGS: ClassVar[Bindings] = [
        Binding("space,right", "step(1)", "Change", tooltip="Next choice"),
        Binding("left", "step(-1)", show=False),
    ]
    value = reactive("")

    class Changed(Message):
        pass

    def __init__(self, labels: dict[str, str], value: str) -> None:
        super().__init__()
        self.labels, self.is_locked = labels, False
        self.value = value

    def render(self) -> Text:
        every = Text("  ").join(
            Text(f"● {label}", f"bold {ACCENT}") if value == self.value else Text(f"○ {label}", MUTED)
            for value, label in self.labels.items()
        )
        if every.cell_len <= self.size.width:
            return every
        return Text.assemble(("‹ ", MUTED), (self.labels.get(self.value, "?"), f"bold {ACCENT}"), (" ›", MUTED))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "step" or not self.is_locked

    def on_click(self) -> None:
        self.action_step(1)

    def action_step(self, step: int) -> None:
        values = list(self.labels)
        self.value = values[(values.index(self.value) + step) % len(values)] if self.value in values else values[0]
        self.post_message(self.Changed())
