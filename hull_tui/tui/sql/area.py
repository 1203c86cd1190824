"""An editor for SQL on the hub, above the result."""

from typing import ClassVar, cast

from textual.binding import Binding

from hull_tui.api import Cancel, HullError, QueryError
from hull_tui.api.configuration import Configuration
from hull_tui.api.queries import FirstRows, QueryUse
from hull_tui.api.values import Settings
from hull_tui.tui.keys import Bindings
from hull_tui.tui.query.save_to_file import SaveToFile
from hull_tui.tui.query.workbench import Workbench
from hull_tui.tui.rights import needs
from hull_tui.tui.sql.keep import ChooseUse, SetupFromQuery
from hull_tui.tui.sql.results import Results
from hull_tui.tui.state import State
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import hint, problem
from hull_tui.tui.widgets.frame import HUB_IS_BUSY, set_title

MOST_ROWS = 10_000
_LIMIT_SECONDS = 300  # other processes wait for the hub meanwhile
_WELCOME = "Ask about users, accounts and events, then press `ctrl+j`. Or press `F2` and pick one of them."


class SqlArea(Workbench):
    HELP = (
        "Ask the hub a question: one SELECT, in DuckDB's dialect, on the views users, accounts and events."
        " It changes nothing. Press esc to leave the editor, so that digits switch areas again."
    )
    TABS: ClassVar[dict[str, object]] = {}
    BINDINGS: ClassVar[Bindings] = [
        Binding("ctrl+j,f5,ctrl+enter", "run", "Run", tooltip="Run the query"),
        Binding("ctrl+f", "to_file", "To file…", priority=True, tooltip="Save all rows to a file"),
        Binding("ctrl+s", "keep", "Keep as…", tooltip="Make a segment, a computation or a file exporter of the query"),
        Binding("escape,ctrl+c", "stop", "Cancel", tooltip="Cancel the query"),
        Binding("escape", "leave", "Leave editor", tooltip="Go from the editor to the result"),
        Binding("e", "edit", "Edit", tooltip="Go to the editor"),
    ]

    def __init__(self, state: State) -> None:
        self._results = Results()
        super().__init__(state, state.hub_query(), self._results)
        self._job = Job(self)
        self._generation, self._head = self.edit.generation, state.head
        self._shown = ""  # the query whose rows are on view
        set_title(self._editor, "SQL on the hub", hint("`F2` schema  `F4` history"))

    def on_mount(self) -> None:
        self._clock = self.set_interval(0.2, self._show_waiting, pause=True)
        self._results.show_notice(hint(_WELCOME))

    def on_unmount(self) -> None:
        self._job.drop()

    def enter(self) -> None:
        self._catch_up()
        self.action_edit()

    def reload(self) -> None:
        self.follow_hub_views()
        self._catch_up()
        if self._shown and self._head < self.state.head and not self._job.running:
            self._results.remark("the hub has changed since")

    def on_text_area_changed(self) -> None:
        self.edit.set("query", self._editor.text)
        self._editor.mark_fault(None)
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        in_result, running = self.screen.focused is self._results.grid, self._job.running
        return {"edit": in_result, "leave": not (in_result or running), "stop": running}.get(action, True)

    def action_run(self) -> None:
        def work(cancel: Cancel) -> tuple[FirstRows, int]:
            workspace = self.state.workspace
            found = workspace.queries.first_rows(sql, cancel, MOST_ROWS, _LIMIT_SECONDS, self._note_waiting)
            return found, workspace.version()[-1]

        if sql := self._query():
            self._job.start(work, lambda found: self._show_rows(sql, *found), lambda error: self._failed(sql, error))
            self._clock.reset()
            self.refresh_bindings()

    def action_to_file(self) -> None:
        """From the result, the query that gave it; from the editor, what is typed."""
        if sql := (self._results.has_focus_within and self._shown) or self._query():
            self.app.push_screen(SaveToFile(self.state, sql, "result"))

    @needs(Configuration.save)
    def action_keep(self) -> None:
        def convert(use: str) -> None:
            queries = self.state.workspace.queries
            self._job.start(
                lambda cancel: queries.settings_from(sql, cast(QueryUse, use), cancel, self._note_waiting),
                set_up,
                lambda error: self._failed(sql, error),
            )
            self._clock.reset()

        def set_up(settings: Settings) -> None:
            self._results.show_title()
            self.edit.remember(sql.strip())
            self.app.push_screen(SetupFromQuery(self.state, settings))

        if sql := self._query():
            ChooseUse().ask(self.app, convert)

    def action_stop(self) -> None:
        self._job.drop()
        self._results.show_notice(hint("Cancelled. `ctrl+j` runs it again."))
        self.refresh_bindings()

    def action_leave(self) -> None:
        self.remove_class("-schema")
        self.screen.set_focus(self._results.grid)

    def action_edit(self) -> None:
        self.screen.set_focus(self._editor)

    def _catch_up(self) -> None:
        """Take in what an erasure has blanked in the draft."""
        if self._generation != self.edit.generation:
            self._generation = self.edit.generation
            self.take_values()

    def _query(self) -> str:
        """What is typed. If that is nothing, the result says what to do."""
        self._editor.action_close_menu()
        if self._editor.text.strip():
            return self._editor.text
        self._results.show_notice(hint(_WELCOME))
        return ""

    def _show_rows(self, sql: str, result: FirstRows, head: int) -> None:
        self._shown, self._head = sql, head
        self.edit.remember(sql.strip(), is_live=False)
        self._results.show_rows(result)
        self.refresh_bindings()

    def _failed(self, sql: str, error: HullError) -> None:
        notice = problem(error)
        if isinstance(error, QueryError) and sql == self._editor.text:
            notice = self._editor.explain_fault(notice, error.position)
        self._results.show_notice(notice)
        self.refresh_bindings()

    def _note_waiting(self) -> None:
        self.notify(HUB_IS_BUSY)

    def _show_waiting(self) -> None:
        if self._job.running:
            self._results.show_waiting(self._job.seconds)
        else:
            self._clock.pause()
