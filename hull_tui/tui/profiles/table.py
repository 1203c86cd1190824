"""Profiles as rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual.message import Message

from hull_tui.hub.reading.browse import ProfileRow
from hull_tui.hub.store.schema import ENTITIES
from hull_tui.tui.widgets.grid import Grid


class ProfileTable(Grid):
    @dataclass
    class Overran(Message):
        """The cursor was moved past the first or the last row."""

        step: int

    def __init__(self) -> None:
        super().__init__(by_row=True, widest=38)
        self.show_header = False

    def list(self, entity: str, rows: Sequence[ProfileRow]) -> None:
        names = [ENTITIES[entity].contact, "name", "external_id"]
        self.show(names, [(row.contact, row.name, row.external_id) for row in rows])
        self.show_header = bool(rows)

    def action_cursor_down(self) -> None:
        self._note_overrun(1)
        super().action_cursor_down()

    def action_page_down(self) -> None:
        self._note_overrun(1)
        super().action_page_down()

    def action_cursor_up(self) -> None:
        self._note_overrun(-1)
        super().action_cursor_up()

    def action_page_up(self) -> None:
        self._note_overrun(-1)
        super().action_page_up()

    def _note_overrun(self, step: int) -> None:
        if not 0 <= self.cursor_row + step < self.row_count:
            self.post_message(self.Overran(step))
