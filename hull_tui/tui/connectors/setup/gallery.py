"""The kinds of connector that can be added, and the existing ones to copy."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Grid, VerticalScroll
from textual.widgets import Static

from hull_tui.api.forms import unused_name
from hull_tui.api.values import Template
from hull_tui.tui.keys import Bindings
from hull_tui.tui.rights import member_at
from hull_tui.tui.state import State
from hull_tui.tui.state.edit import Edit
from hull_tui.tui.text import cell, heading
from hull_tui.tui.theme import MUTED
from hull_tui.tui.widgets.dialog import Dialog

_OUTGOING = {"send", "export"}
_PER_ROW = 3  # as in the style sheet


class Tile(Static, can_focus=True):
    def __init__(self, template: Template) -> None:
        super().__init__(Text.assemble(cell(template.title, style="bold"), "\n", cell(template.note, style=MUTED)))
        self.template = template

    async def on_click(self) -> None:
        await self.run_action("screen.choose")


class Gallery(Dialog[Edit]):
    HELP = "Start from a kind of connector, or from a copy of one that you have, with all its settings."
    BINDINGS: ClassVar[Bindings] = [
        Binding("enter", "choose", "Choose"),
        Binding("right,l", "app.focus_next", priority=True),
        Binding("left,h", "app.focus_previous", priority=True),
        Binding("down,j", "step_row(1)", priority=True),
        Binding("up,k", "step_row(-1)", priority=True),
    ]
    KEYS = "`arrows` move  `enter` choose  `esc` close"

    def __init__(self, state: State, templates: list[Template]) -> None:
        super().__init__("Add a connector")
        self._taken = [*state.connectors, *state.segments]
        sections = {
            "Bring data in": [each for each in templates if not each.settings.features & _OUTGOING],
            "Send profiles out": [each for each in templates if each.settings.features & _OUTGOING],
            "Copy a connector": [
                Template(name, _capitalised(each.settings.purpose), f"{name}_copy", each.settings)
                for name, each in state.connectors.items()
                if each.settings.features and member_at(self).may(each.settings.least_role)
            ],
        }
        self._sections = {title: [Tile(each) for each in found] for title, found in sections.items() if found}

    def content(self) -> ComposeResult:
        with VerticalScroll(classes="body", can_focus=False):
            for title, tiles in self._sections.items():
                yield from (Static(heading(title), classes="section"), Grid(*tiles))

    def action_step_row(self, step: int) -> None:
        rows = [tiles[at : at + _PER_ROW] for tiles in self._sections.values() for at in range(0, len(tiles), _PER_ROW)]
        if isinstance(tile := self.focused, Tile):
            index = next(index for index, row in enumerate(rows) if tile in row)
            row = rows[(index + step) % len(rows)]
            self.set_focus(row[min(rows[index].index(tile), len(row) - 1)])

    def action_choose(self) -> None:
        if isinstance(self.focused, Tile):
            template = self.focused.template
            self.answer(Edit(unused_name(template.name, self._taken), template.settings))


def _capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it keeps the capitals of HTTP API."""
    return text[:1].upper() + text[1:]
