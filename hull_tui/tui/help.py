"""F1: what the focused part is for, and its keys."""

from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.screen import Screen

from hull_tui.tui.keys import actions, focus_chain, key_name
from hull_tui.tui.text import heading, hint
from hull_tui.tui.theme import KEY
from hull_tui.tui.widgets.dialog import Dialog
from hull_tui.tui.widgets.frame import Reader

_MOVING = (
    "`tab` moves between panes, and arrows within them, as do `j` and `k` in lists."
    " Letters and digits are commands only outside text fields."
)


class Help(Dialog[None]):
    KEYS = "`↑` `↓` scroll  `esc` close"

    def __init__(self, about: Screen[Any]) -> None:
        super().__init__("Help")
        explanation = next((node.HELP for node in focus_chain(about) if node.HELP), "")
        keys = Table.grid(padding=(0, 2))
        for action in actions(about):
            keys.add_row(Text(" ".join(key_name(key) for key in action.keys[:2]), KEY), Text(action.title))
        introduction = Text(f"{explanation}\n\n" if explanation else "") + hint(_MOVING)
        self._content = Group(introduction, Text(), heading("Keys"), keys)

    def content(self) -> ComposeResult:
        reader = Reader("body")
        yield reader
        self.call_after_refresh(reader.show, self._content)
