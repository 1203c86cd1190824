"""What an outgoing connector has waiting."""

from typing import cast

from rich.text import Text

from hull_tui.api import Cancel
from hull_tui.api.reports import waiting
from hull_tui.api.values import Connector, Destination, Feed, Settings
from hull_tui.api.workspace import Workspace
from hull_tui.tui.rights import may
from hull_tui.tui.state import State
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import block, hint, problem
from hull_tui.tui.theme import GOOD, WARN
from hull_tui.tui.widgets.frame import Card


class Backlog(Card):
    def __init__(self, state: State) -> None:
        super().__init__("Backlog")
        self._state, self._job = state, Job(self)
        self.update(hint("Counting…"))

    def follow(self, connector: Connector) -> None:
        self._job.follow(
            self._state.version,
            lambda cancel: self._state.workspace.destinations.backlog(connector.name, connector.settings, cancel),
            lambda backlog: self._show(connector, backlog),
            lambda error: self.update(problem(error)),
        )

    def _show(self, connector: Connector, backlog: Feed | None) -> None:
        if backlog and not backlog.is_empty:
            self.update(block(f"Waiting: {waiting(backlog)}.", WARN))
        elif not cast(Destination, connector.settings).mirrors and not connector.last_run:
            keys = " `t` sends those who are here already." * may(self, Workspace.replay)
            start = hint(f" It starts with the next change.{keys}")
            self.update(block("✓ Nothing is waiting.", GOOD) + start)
        else:
            self.update(block("✓ Nothing is waiting.", GOOD))


def starts_sending(old: Settings | None, new: Settings) -> bool:
    """Whether saving `new` makes data leave by itself that would not have under `old`."""
    return bool(new.features & {"send", "export"}) and cast(Destination, new).is_scheduled and new != old


def foresee(workspace: Workspace, name: str, settings: Settings, cancel: Cancel) -> Text:
    """What the first delivery with these unsaved settings would send."""
    if "export" in settings.features:
        return block("▲ Sync is on, so saving writes the file.", WARN)
    backlog = workspace.destinations.backlog(name, settings, cancel)
    if not backlog or backlog.is_empty:
        return block("Sync is on. Nothing is waiting now; later changes go out by themselves.", GOOD)
    return block(f"▲ Sync is on, so saving sends {waiting(backlog)}.", WARN)
