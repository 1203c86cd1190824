"""The Query tab, and when it previews."""

from typing import ClassVar, cast

from rich.text import Text
from textual.binding import Binding
from textual.timer import Timer

from hull_tui.api import Cancel, HullError, QueryError, SettingsError, TimedOutError
from hull_tui.api.configuration import Configuration
from hull_tui.api.forms import flatten
from hull_tui.api.sources import Sources
from hull_tui.api.values import Preview, Source
from hull_tui.tui.connectors.tabs.base import ConnectorTab
from hull_tui.tui.keys import Bindings
from hull_tui.tui.query.preview_pane import PreviewPane
from hull_tui.tui.query.workbench import Workbench
from hull_tui.tui.rights import may, needs, why_not
from hull_tui.tui.state import State
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import block, dotted, hint, instant, problem
from hull_tui.tui.theme import GOOD, MUTED, WARN
from hull_tui.tui.widgets.frame import set_title

PAUSE_SECONDS = 0.4
LIVE_SECONDS = 5
MANUAL_SECONDS = 60
_FILE_HELP = (
    "Without a query, every row and column is imported. To rename, filter or compute, write one SELECT on the table"
    " file. Columns named external_id, email or domain identify a profile, and the others become its attributes."
)
_EXPORT_HELP = (
    "Write one SELECT, in DuckDB's dialect, on the views users, accounts and events. Its result becomes the file."
    " The preview follows your typing, and writes nothing."
)


class QueryTab(Workbench, ConnectorTab):
    HELP = (
        "Write one SELECT. Columns named external_id, email or domain identify a profile, and the others become its"
        " attributes. To read only recent rows, compare with :import_start_date or :last_updated_at."
        " The preview follows your typing, and writes nothing. It can show everything, as Import everything would."
    )
    BINDINGS: ClassVar[Bindings] = [
        Binding("ctrl+j,f5,ctrl+enter", "preview", "Preview", tooltip="Preview now"),
        Binding("escape,ctrl+c", "stop", "Cancel", tooltip="Cancel the preview"),
        Binding("ctrl+f", "to_file", "To file…", show=False, priority=True, tooltip="Save all rows to a file, once"),
        Binding("f3", "live", "Live", show=False, tooltip="Turn the live preview on or off"),
        Binding(
            "f6", "everything", "Everything", show=False, priority=True, tooltip="Preview all rows, or only recent ones"
        ),
    ]

    def __init__(self, state: State, name: str) -> None:
        self._pane = PreviewPane()
        super().__init__(state, state.edit(name), self._pane, name=name)
        self._on_hub = "export" in self.edit.saved.features
        if self._on_hub:
            self.HELP = self._pane.HELP = _EXPORT_HELP  # type: ignore[misc]
        elif "incremental" not in self.edit.saved.features:
            self.HELP = _FILE_HELP  # type: ignore[misc]
            self._editor.placeholder = "SELECT * FROM file"
        self._job, self._dialect = Job(self), cast(Source, self.edit.saved).dialect
        self._pause: Timer | None = None
        self._tried: dict[str, str] | None = None
        self._too_slow = False
        self._everything = False  # whether the placeholders reach back to the beginning
        self._last_run = 0
        self._placeholders = Text()

    def on_mount(self) -> None:
        self._clock = self.set_interval(0.2, self._show_waiting, pause=True)

    def on_unmount(self) -> None:
        self._job.drop()

    @property
    def imported_entity(self) -> str | None:
        return None if self._on_hub else self.edit.values()["entity"]

    def reload(self) -> None:
        super().reload()
        self._editor.read_only = not may(self, Configuration.save, self.edit.saved)
        self.set_class(self._editor.read_only, "-read-only")
        if self._on_hub:
            self.follow_hub_views()
        self._show_titles()
        run = self.connector and self.connector.last_run
        if run and run.status == "ok" and not run.dry and run.id != self._last_run:
            self._last_run = run.id
            if self._pane.calls_anything_new and self.edit.live_preview and not self._too_slow:
                self._tried = None
        if self._pause is None:
            self._follow_edit()

    def on_text_area_changed(self) -> None:
        self.edit.set("query", self._editor.text)
        self._editor.mark_fault(None)
        self._show_titles()
        if self._pause:
            self._pause.stop()
        self._pause = self.set_timer(PAUSE_SECONDS, self._follow_edit)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("schema", "history"):
            return not self._editor.read_only
        is_incremental = "incremental" in self.edit.saved.features
        return {"stop": self._job.running, "everything": is_incremental, "to_file": self._on_hub}.get(action, True)

    def action_to_file(self) -> None:
        from hull_tui.tui.query.save_to_file import SaveToFile

        self.app.push_screen(SaveToFile(self.state, self._editor.text, self.edit.name))

    @needs(Sources.preview)
    def action_preview(self) -> None:
        self._preview(MANUAL_SECONDS)

    def action_stop(self) -> None:
        self._say(hint("Cancelled. `ctrl+j` previews again."))

    @needs(Sources.preview)
    def action_live(self) -> None:
        self.edit.live_preview = not self.edit.live_preview
        self._too_slow = False
        self._show_titles()
        if self.edit.live_preview:
            self._preview(LIVE_SECONDS)

    @needs(Sources.preview)
    def action_everything(self) -> None:
        self._everything = not self._everything
        self._show_titles()
        self._preview(MANUAL_SECONDS)

    def _follow_edit(self) -> None:
        self._pause = None
        if not may(self, Sources.preview):
            self._tried = None
            self._say(why_not("A preview", Sources.preview))
            return
        if self._tried == self.edit.values():
            return
        if self.edit.live_preview and not self._too_slow:
            self._preview(LIVE_SECONDS)
        elif self._settings():
            paused = f"The live preview is paused, as this query is slow. `ctrl+j` waits up to {MANUAL_SECONDS} s."
            self._say(hint(paused if self.edit.live_preview else "The live preview is off. `ctrl+j` previews."))

    def _settings(self) -> Source | None:
        """The edit, if it is fit to preview. If not, the pane says why."""
        self._tried = self.edit.values()
        try:
            settings = cast(Source, self.edit.settings())
        except SettingsError as error:
            self._say(problem(error) + hint(" `ctrl+t` goes to Settings."))
            return None
        self._dialect = settings.dialect
        if not self._on_hub and settings.catalog_source != self._catalog.source:
            self._catalog.reset(
                settings.catalog_source,
                lambda path, cancel: self.state.workspace.sources.catalog(
                    self.edit.name, self._with_files(settings, cancel), path, cancel
                ),
            )
            self._tree.restart()
        needed = ["query"] if self._on_hub else settings.required
        match [key for key in needed if not self._tried[key].strip()]:
            case []:
                return settings
            case ["query"]:
                self._say(hint("Write a SELECT above and its rows appear here. Or press `F2` and pick a table."))
            case [key, *_]:
                self._say(block(settings.required[key], MUTED) + hint(" `ctrl+t` goes to Settings."))
        return None

    def _preview(self, timeout: float) -> None:
        if not (settings := self._settings()):
            return
        typed, sources, everything = self._editor.text, self.state.workspace.sources, self._everything
        self._job.read(
            lambda cancel: sources.preview(
                self.edit.name, self._with_files(settings, cancel), cancel, timeout=timeout, everything=everything
            ),
            lambda preview: self._show_rows(settings, preview),
            lambda error: self._show_error(error, typed, timeout),
        )
        self._clock.reset()
        self.refresh_bindings()

    def _with_files(self, settings: Source, cancel: Cancel) -> Source:
        return cast(Source, self.state.with_files(settings, self.edit.saved, cancel))

    def _show_rows(self, settings: Source, preview: Preview) -> None:
        self._too_slow = preview.seconds > LIVE_SECONDS
        self.edit.remember(flatten(settings)["query"])
        self.edit.previewed = None if preview.problem else settings
        self._placeholders = dotted(
            *(f":{key} = {instant(at)}" for key, at in preview.placeholders.items()), style=MUTED
        )
        self._pane.show_rows(preview, is_windowed=bool(preview.placeholders) and not self._everything)
        self._show_titles()
        self.refresh_bindings()

    def _show_error(self, error: HullError, typed: str, timeout: float) -> None:
        notice = problem(error)
        if isinstance(error, TimedOutError):
            self._too_slow = True
            if timeout == LIVE_SECONDS:
                notice = hint(
                    f"No rows within {LIVE_SECONDS} s, so the query was stopped and the live preview is paused."
                    f" `ctrl+j` waits up to {MANUAL_SECONDS} s.",
                    WARN,
                )
        elif isinstance(error, QueryError) and error.position is not None and typed == self._editor.text:
            indent = len(typed) - len(typed.lstrip())  # settings hold the query without it
            notice = self._editor.explain_fault(notice, error.position + indent)
        elif self.edit.password:
            notice += hint(" The password that you typed is not used until `ctrl+s` saves it.")
        self._say(notice)

    def _say(self, notice: Text) -> None:
        self._job.drop()
        self._placeholders = Text()
        self._pane.show_notice(notice)
        self._show_titles()
        self.refresh_bindings()

    def _show_waiting(self) -> None:
        if self._job.running:
            self._pane.show_waiting(self._job.seconds)
        else:
            self._clock.pause()

    def _show_titles(self) -> None:
        if self._editor.read_only:
            set_title(self._editor, dotted("Query", Text("read-only", MUTED)))
            return
        live = Text("live", GOOD) if not self._too_slow else Text("live paused", WARN)
        unsaved = Text("unsaved" if "query" in self.edit.changes else "", WARN)
        live = live if self.edit.live_preview else Text("live off", MUTED)
        title = dotted("Query", unsaved, live, Text("previewing everything" if self._everything else "", WARN))
        set_title(self._editor, title, self._placeholders or hint("`F2` schema  `F3` live  `F4` history"))
