"""What the editors of segments and computations share: SQL above, and its result below as it is typed."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup, Vertical
from textual.timer import Timer

from hull_tui.api import HullError, QueryError
from hull_tui.api.configuration import Configuration
from hull_tui.api.values import ENTITIES
from hull_tui.tui.keys import Bindings
from hull_tui.tui.profiles.links import Scope, ShowProfiles
from hull_tui.tui.query.catalog import Views
from hull_tui.tui.query.completion import Completion
from hull_tui.tui.query.editor import Menu, SqlEditor
from hull_tui.tui.rights import may
from hull_tui.tui.segments.completion import complete_segment
from hull_tui.tui.state import State
from hull_tui.tui.state.edit import Edit
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import counted, dotted, duration, hint, problem
from hull_tui.tui.theme import GOOD, MUTED, WARN
from hull_tui.tui.widgets.bars import spinner
from hull_tui.tui.widgets.frame import Note, set_title
from hull_tui.tui.widgets.grid import DataGrid
from hull_tui.tui.widgets.inputs import Line, Options
from hull_tui.tui.widgets.panes import Pane

PAUSE_SECONDS = 0.2
SAMPLE = 50


class SqlTab(Pane):
    BINDINGS: ClassVar[Bindings] = [
        Binding("ctrl+j,f5,ctrl+enter", "count", "Count", show=False, tooltip="Run the preview now"),
        Binding("escape", "stop", "Cancel", tooltip="Cancel the count"),
    ]
    EDITOR: ClassVar[type[SqlEditor]]
    KEY: ClassVar[str]  # the setting that it edits
    NOUN: ClassVar[str]  # for its SQL
    RESULT: ClassVar[str]  # the title of the preview
    WHEN_EMPTY: ClassVar[str]

    def __init__(self, state: State, edit: Edit, table: DataGrid) -> None:
        super().__init__(state)
        self._edit, self._generation = edit, edit.generation
        values = edit.values()
        self._entity = Options({name: name.title() for name in ENTITIES}, values["entity"])
        self._description = Line(values["description"], "What it is for")
        self._menu = Menu()
        self._editor = self.EDITOR(values[self.KEY], self._menu, self._complete)
        self._notice, self._table = Note(classes="notice"), table
        self._result = Vertical(self._notice, table, classes="frame members")
        self._counting, self._describing = Job(self), Job(self)
        self._head: int | None = None
        self._pause: Timer | None = None
        self._views: Views = {}
        self._sample: tuple[str, list[int]] = "users", []  # the entity, and the hull_id of each row
        self._notice.say(None)
        set_title(self._result, self.RESULT)

    def start_preview(self, entity: str, sql: str) -> None:
        """Start the job that ends in `_show_sample` or `_show_error`."""
        raise NotImplementedError

    def complete_sql(self, text: str, cursor: int, asked: bool) -> Completion:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield HorizontalGroup(self._entity, self._description)
        yield from (self._editor, self._result, self._menu)

    def on_mount(self) -> None:
        self._clock = self.set_interval(0.3, self._show_waiting, pause=True)
        self._editor.move_cursor(self._editor.document.end)
        self._show_title()

    def on_unmount(self) -> None:
        self._counting.drop()

    def enter(self) -> None:
        self.reload()  # or the next key would edit, and so bring back, what has been discarded
        self.screen.set_focus(self._editor)

    def reload(self) -> None:
        is_locked = not may(self, Configuration.save, self._edit.saved)
        self._editor.read_only = self._entity.disabled = self._description.disabled = is_locked
        if self._head != self.state.head and not self._counting.running:
            self._head = self.state.head
            self._hub_changed()
        self._show_title()
        if self._generation != self._edit.generation:
            self._generation, values = self._edit.generation, self._edit.values()
            self._entity.value = values["entity"]
            with self._description.prevent(Line.Changed):
                self._description.put(values["description"])
            if values[self.KEY].strip() != self._editor.text.strip():
                self._editor.rewrite(values[self.KEY])
            self.action_count()

    def on_text_area_changed(self) -> None:
        self._editor.mark_fault(None)
        self._set(self.KEY, self._editor.text)
        self._counting.drop()
        if self._pause:
            self._pause.stop()
        self._pause = self.set_timer(PAUSE_SECONDS, self.action_count)

    def on_options_changed(self) -> None:
        self._set("entity", self._entity.value)
        self.action_count()

    def on_input_changed(self, event: Line.Changed) -> None:
        if self._description.has_focus:  # otherwise it only echoes what it was given
            self._set("description", event.value)

    def on_input_submitted(self) -> None:
        self.enter()

    def on_option_list_option_selected(self) -> None:
        self._editor.action_accept()

    def on_data_grid_opened(self) -> None:
        entity, ids = self._sample
        if ids:
            self.post_message(ShowProfiles(Scope(entity, "One profile", only=ids[self._table.row])))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "stop" or (self._counting.running and self._counting.seconds > 0.5)

    def action_stop(self) -> None:
        self._say(hint("Cancelled. `ctrl+j` counts again."))

    def action_count(self) -> None:
        if self._pause:
            self._pause.stop()
        if self._editor.text.strip():
            self.start_preview(self._entity.value, self._editor.text)
            self._clock.reset()
        else:
            self._say(hint(f"{self.WHEN_EMPTY} `ctrl+space` lists the names."))

    def _set(self, key: str, text: str) -> None:
        self._edit.set(key, text)
        self._show_title()
        self.refresh_bindings()

    def _hub_changed(self) -> None:
        def take(views: Views) -> None:
            self._views = views
            self._editor.refresh_menu()

        self._describing.read(self.state.workspace.queries.views, take)
        self.action_count()

    def _show_sample(self, entity: str, ids: list[int], total: int, notice: Text) -> None:
        self._sample = entity, ids
        self._result.remove_class("-stale")
        self._notice.say(notice)
        count = Text(counted(total, entity.removesuffix("s")), f"bold {GOOD}")
        first = f"first {len(ids)}" if total > len(ids) else ""
        set_title(self._result, dotted(self.RESULT, count, first, duration(self._counting.seconds)))
        self.refresh_bindings()

    def _show_error(self, error: HullError) -> None:
        self._say(self._editor.explain_fault(problem(error), error.position if isinstance(error, QueryError) else None))

    def _say(self, notice: Text) -> None:
        """The last rows stay, dimmed, so that a typing mistake does not empty the screen."""
        self._counting.drop()
        self._notice.say(notice)
        self._result.add_class("-stale")
        set_title(
            self._result, dotted(self.RESULT, Text(f"of an earlier {self.NOUN}" if self._sample[1] else "", MUTED))
        )
        self.refresh_bindings()

    def _show_waiting(self) -> None:
        if self._counting.running:
            set_title(self._result, dotted(self.RESULT, spinner() + f" counting {self._counting.seconds:.1f} s"))
            self.refresh_bindings()
        else:
            self._clock.pause()

    def _show_title(self) -> None:
        unsaved = self._edit.unsaved or not self._edit.revision
        locked = Text("read-only" if self._editor.read_only else "", MUTED)
        set_title(self._editor, dotted(self.KEY.title(), Text("unsaved" if unsaved else "", WARN), locked))

    def _complete(self, text: str, cursor: int, asked: bool) -> Completion:
        named = complete_segment(text, cursor, self.state.segments, self._edit.name)
        return named or self.complete_sql(text, cursor, asked)
