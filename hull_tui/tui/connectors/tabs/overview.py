"""The Overview tab: how a connector is doing, at a glance."""

from collections.abc import Sequence
from datetime import UTC, datetime
from math import ceil
from typing import cast

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container

from hull_tui.api.configuration import Configuration
from hull_tui.api.forms import flatten
from hull_tui.api.values import Connector, Revision, Run, Source
from hull_tui.api.workspace import Workspace
from hull_tui.tui.activity.report import marked_kind, run_counts, run_summary
from hull_tui.tui.connectors.backlog import Backlog
from hull_tui.tui.connectors.summary import status_of
from hull_tui.tui.connectors.tabs.base import ConnectorTab
from hull_tui.tui.query.syntax import highlighted
from hull_tui.tui.rights import may
from hull_tui.tui.state import State
from hull_tui.tui.state.active_runs import counts
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import Facts, advice, ago, badge, block, cell, dotted, hint, mark
from hull_tui.tui.theme import ACCENT, BAD, MUTED, NUMBER, WARN
from hull_tui.tui.widgets.frame import Card, Scroll

_MOST_LISTED = 6
_HOURS = 24
_BARS = "▁▂▃▄▅▆▇█"
_KEYS = {  # in the order shown, each with the feature that it needs
    "`e` edit the query": "query",
    "`e` preview": "preview",
    "`e` credentials": "receive",
    "`e` delivery": "send",
    "`s` settings": None,
    "`ctrl+r` import": "import",
    "`ctrl+r` send now": "send",
    "`ctrl+r` write now": "export",
}


class OverviewTab(ConnectorTab):
    def __init__(self, state: State, name: str) -> None:
        super().__init__(state, name)
        self._job = Job(self)
        self._status, self._last, self._setup = Card("Status"), Card("Last run"), Card("Setup")
        self._runs, self._revisions, self._query = Card("Recent runs"), Card("Recent revisions"), Card("Saved query")
        self._traffic, self._backlog = Card(f"Last {_HOURS} hours"), Backlog(state)
        self._backlog.display = "send" in self.edit.saved.features
        self._traffic.display = self.edit.saved.section == "connectors"  # a named database never runs
        self._last.display = self._runs.display = bool(self.connector and self.connector.last_run)
        self._shown: object = None

    def compose(self) -> ComposeResult:
        with Scroll():
            yield from (self._status, self._backlog)
            yield Container(self._last, self._traffic, self._runs, self._revisions, classes="cards")
            yield from (self._setup, self._query)

    def reload(self) -> None:
        workspace, name = self.state.workspace, self.edit.name
        if self._backlog.display and self.connector:
            self._backlog.follow(self.connector)
        self._job.follow(
            (self.state.readings, self.edit.unsaved),
            lambda _: (
                workspace.activity.runs(name, _MOST_LISTED),
                workspace.settings.revisions(name)[:_MOST_LISTED],
                workspace.activity.traffic(name, _HOURS),
            ),
            lambda found: self._show(*found),
        )

    def _show(self, runs: list[Run], revisions: list[Revision], hours: list[tuple[int, int]]) -> None:
        connector = self.connector
        ages = [ago(each.started) for each in runs] + [ago(each.time) for each in revisions]
        showing = (connector, runs, revisions, hours, ages, connector and _next_run(connector), self.edit.unsaved)
        if not connector or showing == self._shown:
            return
        self._shown = showing
        self._status.update(self._status_of(connector))
        self._last.display = self._runs.display = bool(runs)
        if runs:
            last = next((run for run in runs if not run.dry), runs[0])  # a dry run's counts would pass for real ones
            self._last.update(Group(run_summary(last), run_counts(last)))
        self._traffic.update(_traffic(hours))
        self._setup.update(Facts((label, value) for label, value in connector.settings.facts.items() if value))
        run_lines = [(mark(run.status) + Text(f" #{run.id}", MUTED), _outcome(run), ago(run.started)) for run in runs]
        self._runs.update(_lines(run_lines))
        self._revisions.update(
            _lines(
                [
                    (Text(f"#{each.number}", MUTED), each.message, f"{each.author}, {ago(each.time)}")
                    for each in revisions
                ]
            )
        )
        self._query.display = "query" in connector.settings.features
        if self._query.display:
            query, dialect = flatten(connector.settings)["query"], cast(Source, connector.settings).dialect
            self._query.update(
                highlighted(query, dialect)
                or hint("None yet." if "query" in connector.settings.required else "None, so it takes everything.")
            )

    def _status_of(self, connector: Connector) -> RenderableType:
        lines = [dotted(badge(status_of(connector)), _next_run(connector), block(connector.settings.description))]
        # The gravest comes first, and it is what the status stands for.
        for index, message in enumerate(connector.messages):
            is_cause = index == 0 and connector.status != "ok"
            colour = (BAD if connector.status == "error" else WARN) if is_cause else ""
            lines.append(
                Text.assemble(mark(connector.status) if is_cause else ("•", MUTED), " ", advice(message, colour))
            )
        if self.edit.unsaved:
            lines.append(hint("It has unsaved changes. `ctrl+s` saves them, and `F8` discards them.", WARN))
        return Group(*lines, hint(self._keys_for(connector)))

    def _keys_for(self, connector: Connector) -> str:
        may_edit = may(self, Configuration.save, connector.settings)
        if not connector.active:
            return "`a` activate   " * may_edit + "`s` settings"
        keys = [key for key, needed in _KEYS.items() if needed in (None, *connector.settings.features)]
        offered = "   ".join(key for key in keys if "ctrl+r" not in key or may(self, Workspace.sync))
        return offered if may_edit else offered.replace("edit the", "read the")


def _outcome(run: Run) -> str:
    return ": ".join(filter(None, [marked_kind(run), counts(run) or run.status]))


def _next_run(connector: Connector) -> str:
    if not connector.next_run or status_of(connector) == "running":
        return ""
    seconds = (connector.next_run - datetime.now(UTC)).total_seconds()
    if seconds < 60:
        return "next run within a minute"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"next run in {f'{hours} h ' if hours else ''}{minutes} min"


def _traffic(hours: list[tuple[int, int]]) -> Facts:
    rows, calls = zip(*hours, strict=True)
    return Facts([("Rows", _sparkline(rows, ACCENT)), ("API calls", _sparkline(calls, NUMBER))])


def _sparkline(values: Sequence[int], colour: str) -> Text:
    """A bar for each value, and the total. Only zero has the lowest bar."""
    top = max(*values, 1)
    bars = [(_BARS[ceil(value / top * (len(_BARS) - 1))], colour if value else MUTED) for value in values]
    return Text.assemble(*bars, f" {sum(values):,}")


def _lines(rows: list[tuple[Text, str, str]]) -> Table:
    table = Table.grid(padding=(0, 1), expand=True)
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True, ratio=1)
    table.add_column(no_wrap=True, justify="right")
    for label, text, when in rows:
        table.add_row(label, cell(text), cell(when, 24, MUTED))
    return table
