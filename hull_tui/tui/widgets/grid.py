"""A table of users' data, and the inspector that shows a cell whole."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import ClassVar

from rich.highlighter import JSONHighlighter
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import DataTable
from textual.widgets.data_table import RowKey

from hull_tui.tui.keys import Bindings
from hull_tui.tui.text import block, cell, counted, dotted, hint
from hull_tui.tui.theme import MUTED, NUMBER
from hull_tui.tui.widgets.dialog import Dialog
from hull_tui.tui.widgets.frame import Reader, set_title

Row = Sequence[str | None]

_NUMBER = re.compile(r"-?\d{1,40}(\.\d{1,40})?")


class Grid(DataTable[Text]):
    BINDINGS: ClassVar[Bindings] = [
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
        Binding("enter", "select_cursor", "Open", tooltip="Open what is under the cursor"),
        Binding("y", "copy", "Copy", tooltip="Copy what is under the cursor"),
    ]

    def __init__(self, by_row: bool = False, header_height: int = 1, widest: int = 36) -> None:
        super().__init__(
            cursor_type="row" if by_row else "cell",
            header_height=header_height,
            cursor_foreground_priority="renderable",
        )
        self._widest = widest
        self._names: Sequence[str] = ()
        self._values: Sequence[Row] = ()

    def show(
        self, names: Sequence[str], rows: Sequence[Row], notes: Sequence[Text] = (), labels: Sequence[Text] = ()
    ) -> None:
        """`notes` go under the columns' names, and `labels` before the rows."""
        self._names, self._values = names, rows
        cursor = self.cursor_coordinate
        cells = [[_styled(value, self._widest) for value in row] for row in rows]
        self.clear(columns=True)
        for index, name in enumerate(names):
            lines = [cell(name, self._widest, "bold"), *notes[index : index + 1]]
            # Given its width, the table need not be drawn once to find it.
            width = max(text.cell_len for text in (*lines, *(row[index] for row in cells)))
            self.add_column(Text("\n").join(lines), width=width)
        for index, row in enumerate(cells):
            self.add_row(*row, label=labels[index] if labels else None)
        self.move_cursor(row=cursor.row, column=cursor.column)

    def _update_dimensions(self, new_rows: Iterable[RowKey]) -> None:
        # The columns have their widths, so only the widest label needs measuring, not every cell.
        rows = [self.rows[key] for key in new_rows if key in self.rows]
        widest = max(rows, key=lambda row: row.label.cell_len if row.label else 0, default=None)
        super()._update_dimensions([widest.key] if widest else [])

    def on_data_table_cell_selected(self, event: DataTable.CellSelected) -> None:
        if 0 <= event.coordinate.row < len(self._values):
            self.app.push_screen(Inspector(self._names, self._values[event.coordinate.row], event.coordinate.column))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._values) or action not in ("copy", "select_cursor")

    def action_copy(self) -> None:
        row = self._values[self.cursor_row]
        values = row if self.cursor_type == "row" else [row[self.cursor_column]]
        self.app.copy_to_clipboard("\t".join(value or "" for value in values))
        self.notify("Copied.", timeout=2)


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
        self.app.copy_to_clipboard(self._row[self._column] or "")
        self.notify("Copied.", timeout=2)


def _styled(value: str | None, width: int) -> Text:
    return cell(value, width, NUMBER if value and _NUMBER.fullmatch(value) else "")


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
