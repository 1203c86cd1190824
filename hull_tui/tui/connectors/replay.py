"""Delivering profiles again through an outgoing connector, which the screens call "Send to"."""

from rich.text import Text
from textual.widget import Widget

from hull_tui.api.values import Replay
from hull_tui.tui.connectors.summary import segment_entries, status_of
from hull_tui.tui.rights import member_at
from hull_tui.tui.state import State
from hull_tui.tui.text import cell, dotted, mark
from hull_tui.tui.theme import MUTED
from hull_tui.tui.widgets.chooser import Choose
from hull_tui.tui.widgets.panes import Pane

_EVERYONE = ""  # no segment has this name


def offer_sending(widget: Widget, whom: Replay, label: str) -> None:
    """Let the user pick a connector, and send `whom`, called `label`, in the background."""
    state = next(pane.state for screen in widget.app.screen_stack for pane in screen.query(Pane))
    entries = {
        name: Text.assemble(
            mark(status_of(each)),
            " ",
            dotted(cell(name, style="bold"), each.settings.purpose, each.settings.address, style=MUTED),
        )
        for name, each in state.connectors.items()
        if "send" in each.settings.features
    }
    empty = "No connector sends anything yet. "
    empty += (
        "In Connectors, `n` adds a warehouse or a webhook."
        if member_at(widget).may("admin")
        else "An admin can add one."
    )
    Choose(f"Send {label} to", entries, empty).ask(widget.app, lambda name: state.running.replay(name, whom))


def offer_audiences(widget: Widget, state: State, name: str) -> None:
    """The other way round: the connector is known, and the user picks whom it sends."""
    everyone = dotted(cell("Everyone", style="bold"), "within its filter", style=MUTED)
    entries = {_EVERYONE: everyone, **segment_entries(state.segments)}
    Choose(f"Send to {name} again", entries).ask(
        widget.app, lambda segment: state.running.replay(name, Replay(segment or None))
    )
