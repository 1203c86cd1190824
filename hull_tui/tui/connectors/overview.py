"""The Overview tab: how a connector is doing, at a glance."""

from pathlib import Path

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container

from hull_tui.connectors.health import Connector
from hull_tui.journal.revisions import Revision
from hull_tui.journal.runs import Run
from hull_tui.settings.diff import shown
from hull_tui.settings.model import ENGINES, ConnectorSettings, Database, SqlImporter
from hull_tui.tui.activity import run_counts, run_summary
from hull_tui.tui.connectors.summary import purpose, status_of
from hull_tui.tui.connectors.tab import ConnectorTab
from hull_tui.tui.edit import database_of
from hull_tui.tui.jobs import Job
from hull_tui.tui.query.highlighting import highlighted
from hull_tui.tui.running import counts
from hull_tui.tui.state import State
from hull_tui.tui.text import ago, badge, block, cell, counted, dotted, facts, hint, mark
from hull_tui.tui.theme import MUTED, WARN
from hull_tui.tui.widgets.frame import Card, Scroll

_MOST_LISTED = 6


class OverviewTab(ConnectorTab):
    def __init__(self, state: State, name: str) -> None:
        super().__init__(state, name)
        self._job = Job(self)
        self._status, self._last, self._setup = Card("Status"), Card("Last run"), Card("Setup")
        self._runs, self._revisions, self._query = Card("Recent runs"), Card("Recent revisions"), Card("Saved query")
        self._shown: object = None

    def compose(self) -> ComposeResult:
        with Scroll():
            yield self._status
            yield Container(self._last, self._setup, self._runs, self._revisions, classes="cards")
            yield self._query

    def reload(self) -> None:
        workspace, name = self.state.workspace, self.edit.name
        self._job.poll(
            lambda _: (workspace.runs(name, _MOST_LISTED), workspace.settings.revisions(name)[:_MOST_LISTED]),
            lambda found: self._show(*found),
        )

    def _show(self, runs: list[Run], revisions: list[Revision]) -> None:
        connector = self.state.connectors.get(self.edit.name)
        ages = [ago(each.started) for each in runs] + [ago(each.time) for each in revisions]
        showing = (connector, runs, revisions, ages, self.edit.unsaved)
        if not connector or showing == self._shown:
            return
        self._shown = showing
        never = hint("It has not run yet.")
        self._status.update(self._status_of(connector))
        self._last.update(Group(run_summary(runs[0]), run_counts(runs[0])) if runs else never)
        self._setup.update(_setup(connector.settings))
        run_lines = [
            (mark(run.status) + Text(f" #{run.id}", MUTED), counts(run) or run.status, ago(run.started)) for run in runs
        ]
        self._runs.update(_lines(run_lines) if runs else hint("None."))
        self._revisions.update(
            _lines(
                [
                    (Text(f"#{each.number}", MUTED), each.message, f"{each.author}, {ago(each.time)}")
                    for each in revisions
                ]
            )
        )
        settings = connector.settings
        self._query.display = isinstance(settings, SqlImporter)
        if isinstance(settings, SqlImporter):
            self._query.update(highlighted(settings.query, settings.database.type) or hint("None yet."))

    def _status_of(self, connector: Connector) -> RenderableType:
        lines = [dotted(badge(status_of(connector)), block(connector.settings.description))]
        lines += [block(message) for message in connector.messages]
        if self.edit.unsaved:
            lines.append(hint("It has unsaved changes. `ctrl+s` saves them, and `F8` discards them.", WARN))
        if isinstance(connector.settings, SqlImporter):
            lines.append(hint("`e` edit the query   `s` settings   `ctrl+r` import"))
        return Group(*lines)


def _setup(settings: ConnectorSettings) -> Table:
    rows: list[tuple[str, RenderableType]] = [("Kind", purpose(settings))]
    if isinstance(settings, SqlImporter):
        rows = [
            ("Imports", f"{settings.entity}, overwrite {shown(settings.overwrite)}"),
            ("Looks back", counted(settings.incremental_days, "day")),
            ("Sync", f"every {counted(settings.sync_interval_minutes, 'minute')}" if settings.sync_enabled else "off"),
        ]
    if database := database_of(settings):
        rows.append(("Database", dotted(ENGINES[database.type], _address(database))))
    return facts(rows)


def _address(database: Database) -> str:
    if database.type == "sqlite":
        return Path(database.name).name
    return f"{database.user}@{database.host}:{database.effective_port}/{database.name}".removeprefix("@")


def _lines(rows: list[tuple[Text, str, str]]) -> Table:
    table = Table.grid(padding=(0, 1), expand=True)
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True, ratio=1)
    table.add_column(no_wrap=True, justify="right")
    for label, text, when in rows:
        table.add_row(label, cell(text), cell(when, 24, MUTED))
    return table
