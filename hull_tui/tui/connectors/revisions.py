"""The Revisions tab: who changed what, and a way back."""

from typing import ClassVar

from rich.console import Group
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from hull_tui.journal.revisions import Revision
from hull_tui.settings.diff import diff
from hull_tui.tui.connectors.tab import ConnectorTab
from hull_tui.tui.jobs import Job
from hull_tui.tui.keys import Bindings
from hull_tui.tui.state import State
from hull_tui.tui.text import ago, block, cell, dotted, hint, instant
from hull_tui.tui.theme import ACCENT, MUTED
from hull_tui.tui.widgets.changes import render_changes
from hull_tui.tui.widgets.dialog import Confirm
from hull_tui.tui.widgets.frame import Reader, set_title
from hull_tui.tui.widgets.listing import Listing


class RevisionsTab(ConnectorTab):
    HELP = "Every saved change, newest first. Reverting adds a revision, so that nothing is ever lost."
    BINDINGS: ClassVar[Bindings] = [Binding("u", "revert", "Revert", tooltip="Revert to this revision")]

    def __init__(self, state: State, name: str) -> None:
        super().__init__(state, name)
        self._list = Listing("Revisions", "None.")
        self._reader = Reader()
        self._job = Job(self)
        self._revisions: dict[str, Revision] = {}

    def compose(self) -> ComposeResult:
        yield from (self._list, self._reader)

    def reload(self) -> None:
        self._job.poll(lambda _: self.state.workspace.settings.revisions(self.edit.name), self._show)

    def on_listing_moved(self, message: Listing.Moved) -> None:
        message.stop()
        self.refresh_bindings()
        if revision := self._revisions.get(self._list.current or ""):
            set_title(self._reader, dotted(f"Revision {revision.number}", revision.author, instant(revision.time)))
            description = [block(revision.description, MUTED)] if revision.description else []
            self._reader.show(
                Group(block(revision.message, "bold"), *description, Text(), render_changes(revision.changes))
            )

    def on_listing_opened(self, message: Listing.Opened) -> None:
        message.stop()
        self._reader.focus()

    def action_revert(self) -> None:
        revision, name = self._revisions.get(self._list.current or ""), self.edit.name
        if not revision:
            return
        if not (changes := diff(self.edit.saved, revision.settings)):
            self.notify(f"Revision {revision.number} has the settings that are in use now.")
            return
        kept = " Your unsaved changes stay as a draft." if self.edit.unsaved else ""
        question = Group(hint(f"This saves a new revision with these changes.{kept}\n"), render_changes(changes))

        def revert() -> None:
            settings = self.state.workspace.settings
            Job(self).start(lambda _: settings.revert(name, revision.number), lambda _: self.state.refresh())

        Confirm(f"Revert to revision {revision.number}", question, "Revert").ask(self.app, revert)

    def _show(self, revisions: list[Revision]) -> None:
        self._revisions = {str(each.number): each for each in revisions}
        self._list.show({number: _entry(each) for number, each in self._revisions.items()})


def _entry(revision: Revision) -> Text:
    number = f"#{revision.number} "
    byline = dotted(revision.author, ago(revision.time), style=MUTED)
    return Text.assemble((number, ACCENT), cell(revision.message), "\n", " " * len(number), byline)
