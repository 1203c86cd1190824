"""F1: what the focused part is for, and its keys."""

from itertools import groupby
from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.screen import Screen

from hull_tui.tui.keys import Action, actions, focus_chain, key_name
from hull_tui.tui.text import heading, hint
from hull_tui.tui.theme import KEY
from hull_tui.tui.widgets.dialog import Dialog
from hull_tui.tui.widgets.frame import Reader

_MOVING = (
    "`tab` moves between panes, and arrows within them, as do `j` and `k` in lists."
    " Letters and digits are commands only outside text fields."
)
_SERIES = {"area": "Areas", "tab": "Tabs"}  # actions whose keys share a line


def _series_of(action: Action) -> str | Action:
    return _SERIES.get(action.binding.action.partition("(")[0], action)


class Help(Dialog[None]):
    KEYS = "`↑` `↓` scroll  `esc` close"

    def __init__(self, about: Screen[Any]) -> None:
        super().__init__("Help")
        explanation = next((node.HELP for node in focus_chain(about) if node.HELP), "")
        keys = Table.grid(padding=(0, 2))
        for series, grouped in groupby(actions(about), _series_of):
            if isinstance(series, str):
                places = list(grouped)
                title = f"{series}: {', '.join(each.binding.description.removeprefix('Go to ') for each in places)}"
                keys.add_row(Text(" ".join(each.keys[0] for each in places), KEY), Text(title))
            else:
                keys.add_row(Text(" ".join(key_name(key) for key in series.keys[:2]), KEY), Text(series.title))
        introduction = Text(f"{explanation}\n\n" if explanation else "") + hint(_MOVING)
        self._content = Group(introduction, Text(), heading("Keys"), keys)

    def content(self) -> ComposeResult:
        reader = Reader("body")
        yield reader
        self.call_after_refresh(reader.show, self._content)
