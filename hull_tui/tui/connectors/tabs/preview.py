"""The Preview tab of a source that has no query."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding

from hull_tui.api.sources import Sources
from hull_tui.tui.connectors.tabs.base import ConnectorTab
from hull_tui.tui.keys import Bindings
from hull_tui.tui.query.preview_pane import PreviewPane
from hull_tui.tui.rights import may, needs, why_not
from hull_tui.tui.state import State
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import hint, problem


class PreviewTab(ConnectorTab):
    HELP = "The source's first rows as an import would store them, with your unsaved settings. It writes nothing."
    BINDINGS: ClassVar[Bindings] = [Binding("ctrl+j,f5,ctrl+enter", "preview", "Preview", tooltip="Preview again")]

    def __init__(self, state: State, name: str) -> None:
        super().__init__(state, name)
        self._pane, self._job = PreviewPane(), Job(self)
        self._tried: dict[str, str] = {}

    def compose(self) -> ComposeResult:
        yield self._pane

    def on_unmount(self) -> None:
        self._job.drop()

    def reload(self) -> None:
        if not may(self, Sources.preview, self.edit.saved):
            self._pane.show_notice(why_not("A preview", Sources.preview, self.edit.saved))
        elif self._tried != self.edit.values():
            self.action_preview()

    @needs(Sources.preview, on=lambda tab: tab.edit.saved)
    def action_preview(self) -> None:
        edit, sources, self._tried = self.edit, self.state.workspace.sources, self.edit.values()
        if self.connector and self.connector.status == "setup_required" and not edit.unsaved:
            self._pane.show_notice(hint("It is not set up yet. `s` opens its settings."))
            return
        self._pane.show_notice(hint("Reading…"))
        self._job.read(
            lambda cancel: sources.preview(
                edit.name, self.state.with_files(edit.settings(), edit.saved, cancel), cancel
            ),
            lambda preview: self._pane.show_rows(preview, is_windowed=False),
            lambda error: self._pane.show_notice(problem(error)),
        )
