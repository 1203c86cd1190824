"""The Condition tab: a segment's SQL, and who meets it as it is typed."""

from rich.text import Text

from hull_tui.api.segments import SegmentPreview
from hull_tui.api.values import Segment
from hull_tui.tui.profiles.table import ProfileTable
from hull_tui.tui.query.completion import Completion
from hull_tui.tui.query.editor import Completer, Menu, SqlEditor
from hull_tui.tui.query.syntax import highlighted
from hull_tui.tui.segments.completion import complete_condition
from hull_tui.tui.segments.sql_tab import SAMPLE, SqlTab
from hull_tui.tui.state import State
from hull_tui.tui.state.edit import Edit
from hull_tui.tui.text import block, hint
from hull_tui.tui.theme import WARN

_LONGEST_COLOURED = 2000  # a line is coloured anew for each row that it wraps to


class ConditionEditor(SqlEditor):
    def __init__(self, text: str, menu: Menu, completer: Completer) -> None:
        super().__init__(text, menu, completer, language=None)  # the grammar knows only whole statements
        self.highlight_cursor_line = False  # it would paint over the colours of get_line
        self.placeholder = "plan = 'team' AND account.country = 'FR'"

    def get_line(self, line_index: int) -> Text:
        line = super().get_line(line_index)
        if len(line) <= _LONGEST_COLOURED:
            line.spans = highlighted(line.plain.replace("\t", " "), "postgres").spans + line.spans
        return line


class ConditionTab(SqlTab):
    HELP = (
        "Write SQL as it would follow WHERE, in DuckDB's dialect: plan = 'team' AND mrr > 0. A segment of users also"
        " sees account.country and the like, and may ask for events: hull_id IN (SELECT hull_user_id FROM events"
        " WHERE event = 'Order placed'). in_segment('paying') builds on another segment."
        " The count follows your typing; members change only once you save."
    )
    EDITOR, KEY, NOUN, RESULT = ConditionEditor, "where", "condition", "Members"
    WHEN_EMPTY = "Write a condition above, and those who meet it appear here."

    def __init__(self, state: State, edit: Edit) -> None:
        self._profiles = ProfileTable()
        super().__init__(state, edit, self._profiles)

    def start_preview(self, entity: str, sql: str) -> None:
        segments, on_wait = self.state.workspace.segments, self._notice.tell_of_waiting
        self._counting.read(
            lambda cancel: segments.preview(Segment(entity=entity, where=sql), cancel, SAMPLE, on_wait),
            lambda page: self._show(entity, page),
            self._show_error,
        )

    def complete_sql(self, text: str, cursor: int, asked: bool) -> Completion:
        return complete_condition(text, cursor, asked, self._entity.value, self._views)

    def _show(self, entity: str, page: SegmentPreview) -> None:
        self._profiles.list(entity, page.rows)
        nobody = hint("" if page.rows else "Nobody meets this condition. ")
        notice = nobody + block(page.warning and f"▲ {page.warning}", WARN)
        self._show_sample(entity, [row.hull_id for row in page.rows], page.total, notice)
