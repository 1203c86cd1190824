"""An editor and a schema tree above a pane of rows: what a connector's Query tab and the SQL area share."""

from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widget import Widget

from hull_tui.api.values import CatalogName
from hull_tui.tui.keys import Bindings
from hull_tui.tui.query.catalog import Catalog, CatalogPath, Views
from hull_tui.tui.query.completion import Completion, complete
from hull_tui.tui.query.editor import Menu, SqlEditor
from hull_tui.tui.query.history import History
from hull_tui.tui.query.schema_tree import Entry, SchemaTree
from hull_tui.tui.query.starter import starter_query
from hull_tui.tui.state import State
from hull_tui.tui.state.edit import Edit
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.widgets.panes import Pane

HUB_EXAMPLE = "SELECT email FROM users"

_SHARES = 10  # of the height, between the editor and the rows


class Workbench(Pane):
    BINDINGS: ClassVar[Bindings] = [
        Binding("f2", "schema", "Schema", show=False, tooltip="Go to the schema tree, or leave it"),
        Binding("f4", "history", "History", show=False, tooltip="Go back to an earlier query"),
        Binding("ctrl+down,alt+down", "split(1)", "Larger editor", show=False),
        Binding("ctrl+up,alt+up", "split(-1)", "Smaller editor", show=False),
    ]

    def __init__(self, state: State, edit: Edit, below: Widget, **passed_on: Any) -> None:
        """`edit` has the setting `query`, and the history."""
        super().__init__(state, **passed_on)
        self.edit, self._below = edit, below
        self._catalog = Catalog(self, self._catalog_answered)
        self._tree, self._menu = SchemaTree(self._catalog), Menu()
        self._editor = SqlEditor(edit.values()["query"], self._menu, self._complete)
        self._dialect = "postgres"
        self._top, self._share = Horizontal(self._editor, self._tree), 4
        self._starting: tuple[Entry, str] | None = None  # a table that awaits its columns, and the text by then
        self._describing = Job(self)

    def compose(self) -> ComposeResult:
        yield from (self._top, self._below, self._menu)

    def on_mount(self) -> None:
        self._editor.move_cursor(self._editor.document.end)
        if not self.imported_entity:
            self._editor.placeholder, self._tree.without_source = HUB_EXAMPLE, "Loading…"
        self._tree.restart()

    @property
    def imported_entity(self) -> str | None:
        """What the rows become. None for a query on the hub."""
        return None

    def take_values(self) -> None:
        query = self.edit.values()["query"]
        if query.strip() != self._editor.text.strip():
            self._editor.rewrite(query)

    def follow_hub_views(self) -> None:
        """Keep the tree and the completions on the hub's views, which change with its attributes."""
        self._describing.follow(self.state.head, self.state.workspace.queries.views, self._take_views)

    def on_schema_tree_picked(self, message: SchemaTree.Picked) -> None:
        entry = message.entry
        if self._editor.read_only:
            return
        if message.as_starter or (entry.is_table and not self._editor.text.strip()):
            self._starting = entry, self._editor.text
            self._write_starter()
        else:
            self._editor.replace(entry.sql, *self._editor.selection, maintain_selection_offset=False)
        self.action_schema()

    def on_option_list_option_selected(self) -> None:
        self._editor.action_accept()

    def action_history(self) -> None:
        def take(query: str) -> None:
            self._editor.rewrite(query)
            self.screen.set_focus(self._editor)

        self._editor.action_close_menu()
        History(self.edit.history, self._dialect).ask(self.app, take)

    def action_split(self, step: int) -> None:
        self._share = min(max(self._share + step, 2), _SHARES - 2)
        self._top.styles.height, self._below.styles.height = f"{self._share}fr", f"{_SHARES - self._share}fr"

    def action_schema(self) -> None:
        opening = not self._tree.has_focus
        self.set_class(opening, "-schema")
        self.screen.set_focus(self._tree if opening else self._editor)

    def _take_views(self, views: Views) -> None:
        if views != self._catalog.source:
            self._catalog.reset(views, lambda path, _: _names_in(views, path))
            self._tree.restart()

    def _complete(self, text: str, cursor: int, asked: bool) -> Completion:
        return complete(text, cursor, self._dialect, self.imported_entity, self._catalog.names, asked)

    def _write_starter(self) -> None:
        if not self._starting:
            return
        table, text = self._starting
        columns = self._catalog.names(*table.path)
        if columns is not None or table.path in self._catalog.errors:
            self._starting = None
            if text == self._editor.text:  # what the user has typed meanwhile comes first
                name = CatalogName(table.path[-1], table.sql, "table")
                self._editor.rewrite(starter_query(name, columns or [], self.imported_entity))

    def _catalog_answered(self, path: CatalogPath) -> None:
        self._tree.fill(path)
        self._write_starter()
        self._editor.refresh_menu()


def _names_in(views: Views, path: CatalogPath) -> list[CatalogName]:
    if len(path) == 2:
        return [CatalogName(*column) for column in views[path[1]]]
    return [CatalogName(view, view, "view") for view in views] if path else [CatalogName("hub", "hub", "schema")]
