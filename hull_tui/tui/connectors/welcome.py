"""The first screen of an empty workspace."""

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Static

from hull_tui.api.configuration import Configuration
from hull_tui.tui.rights import may
from hull_tui.tui.text import hint
from hull_tui.tui.theme import ACCENT
from hull_tui.tui.widgets.panes import Pane

_STEPS = """
Bring the people in your databases together, one profile each.

• Connect a database, or choose a file
• Pick a table or write a query, see its rows
• Import them as users, accounts or events

Nothing is ever written to that database, and an import can be tried first and undone afterwards.

"""


class Welcome(Pane):
    def compose(self) -> ComposeResult:
        step = (
            "Press `n` to add your first connector."
            if may(self, Configuration.save)
            else "An admin or an analyst can add a connector."
        )
        demo = "\nOr run `hull demo` to look around a sample shop. `L` logs in to a team's server."
        yield Static(Text.assemble(("Welcome to hull\n", f"bold {ACCENT}"), hint(_STEPS + step, ""), hint(demo)))
