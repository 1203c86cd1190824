"""The Computation tab: a query, and the attributes that it gives as it is typed."""

from hull_tui.api.computations import ComputationPreview
from hull_tui.api.values import Computation
from hull_tui.tui.query.completion import Completion
from hull_tui.tui.query.editor import Completer, Menu, SqlEditor
from hull_tui.tui.segments.completion import complete_query
from hull_tui.tui.segments.sql_tab import SAMPLE, SqlTab
from hull_tui.tui.state import State
from hull_tui.tui.state.edit import Edit
from hull_tui.tui.text import block, hint
from hull_tui.tui.theme import MUTED, WARN
from hull_tui.tui.widgets.grid import DataGrid


class ComputationEditor(SqlEditor):
    def __init__(self, text: str, menu: Menu, completer: Completer) -> None:
        super().__init__(text, menu, completer)
        self.placeholder = "SELECT hull_user_id AS hull_id, count(*) AS visits FROM events GROUP BY 1"


class ComputationTab(SqlTab):
    HELP = (
        "Write a SELECT on users, accounts and events, in DuckDB's dialect. It gives hull_id, at most one row for each"
        " profile, and a named column for each attribute. A profile without a row has NULL. It may use other computed"
        " attributes and in_segment('paying'). The preview follows your typing; values change only once you save."
    )
    EDITOR, KEY, NOUN, RESULT = ComputationEditor, "query", "query", "Values"
    WHEN_EMPTY = "Write a SELECT of hull_id and the attributes above, and their values appear here."

    def __init__(self, state: State, edit: Edit) -> None:
        super().__init__(state, edit, DataGrid(by_row=True, widest=30))

    def start_preview(self, entity: str, sql: str) -> None:
        computations, name, on_wait = self.state.workspace.computations, self._edit.name, self._notice.tell_of_waiting
        self._counting.read(
            lambda cancel: computations.preview(name, Computation(entity=entity, query=sql), cancel, SAMPLE, on_wait),
            lambda preview: self._show(entity, preview),
            self._show_error,
        )

    def complete_sql(self, text: str, cursor: int, asked: bool) -> Completion:
        return complete_query(text, cursor, asked, self._views)

    def _show(self, entity: str, preview: ComputationPreview) -> None:
        self._table.show(preview.names, preview.rows, [(each, MUTED) for each in preview.types])
        nobody = hint("" if preview.rows else "The query gives no profile a row. ")
        notice = nobody + block(preview.problem and f"▲ {preview.problem}", WARN)
        self._show_sample(entity, preview.ids, preview.total, notice)
