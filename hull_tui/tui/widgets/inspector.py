"""One cell of a row, shown whole."""

import json
from collections.abc import Sequence
from typing import ClassVar

from rich.highlighter import JSONHighlighter
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from hull_tui.tui.keys import Bindings
from hull_tui.tui.text import block, cell, counted, dotted, hint
from hull_tui.tui.theme import MUTED
from hull_tui.tui.widgets.clipboard import copy
from hull_tui.tui.widgets.dialog import Dialog
from hull_tui.tui.widgets.frame import Reader, set_title

Row = Sequence[str | None]


class Inspector(Dialog[None]):
    BINDINGS: ClassVar[Bindings] = [
        Binding("right", "step(1)", "Next column", priority=True),
        Binding("left", "step(-1)", "Previous column", priority=True),
        Binding("y", "copy", "Copy the value"),
        Binding("enter", "back"),
    ]
    KEYS = "`←` `→` column  `y` copy  `esc` close"

    def __init__(self, names: Sequence[str], row: Row, column: int) -> None:
        super().__init__("")
        self._names, self._row, self._column = names, row, column
        self._reader = Reader("body")

    def content(self) -> ComposeResult:
        yield self._reader

    def on_mount(self) -> None:
        self.action_step(0)

    def action_step(self, step: int) -> None:
        self._column = (self._column + step) % len(self._names)
        value = self._row[self._column]
        size = "no value" if value is None else counted(len(value), "character")
        set_title(self.box, dotted(cell(self._names[self._column], 40), size, style=MUTED), hint(self.KEYS))
        self._reader.show(_whole(value) if value else cell(value))

    def action_copy(self) -> None:
        copy(self, self._row[self._column] or "")


def _whole(value: str) -> Text:
    """JSON is coloured but not laid out again, which could change its numbers."""
    text = block(value)
    if value[0] in "[{" and text.plain == value:
        try:
            json.loads(value)
        except (ValueError, RecursionError):
            return text
        JSONHighlighter().highlight(text)
    return text
