"""Giving up an edit, or the whole connector or segment. Each asks first."""

from collections.abc import Callable

from rich.text import Text
from textual.dom import DOMNode

from hull_tui.tui.state import State
from hull_tui.tui.state.edit import Edit
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import block, hint
from hull_tui.tui.theme import WARN
from hull_tui.tui.widgets.dialog import Confirm

_WHAT_STAYS = {
    "segment": "Its members leave it but stay in the hub, and its revisions are kept.",
    "computation": "Its attributes go, and warehouses empty their columns. Its revisions are kept.",
    "database": "Only this connection to it goes, and its revisions are kept.",
    "connector": "The data that it imported or sent stays, and so do its revisions.",
}


def deleted_meanwhile() -> Text:
    """What stands above a connector or segment that was deleted while it was open."""
    return hint(" ▲ It was deleted meanwhile. Saving a change adds it anew; `esc` lets it go.", WARN)


def offer_discarding(node: DOMNode, state: State, edit: Edit, then: Callable[[], None] = lambda: None) -> None:
    def discard() -> None:
        edit.discard()
        then()
        state.refresh()

    question = f"Go back to revision {edit.revision} of {edit.name}, and lose your changes?"
    question = question if edit.revision else f"Give up {edit.name}, which was never saved?"
    Confirm("Discard changes", block(question), "Discard", danger=True).ask(node.app, discard)


def offer_deleting(node: DOMNode, state: State, edit: Edit) -> None:
    def delete() -> None:
        Job(node).start(lambda _: state.workspace.settings.remove(edit.name), deleted)

    def deleted(_: object) -> None:
        edit.discard()
        state.refresh()

    noun, kept = edit.noun, _WHAT_STAYS[edit.noun]
    lost = " Your unsaved changes to it are lost." if edit.unsaved else ""
    Confirm(f"Delete {noun}", block(f"Delete {edit.name}? {kept}{lost}"), "Delete", danger=True).ask(node.app, delete)
