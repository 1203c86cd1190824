"""Commands that read the journal: status, runs, report, logs and rejects."""

import json
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from hull_tui.api import Cancel, UnreachableError, printable
from hull_tui.cli.alerts import send_alerts
from hull_tui.cli.common import NUMBER, cancellable, command, json_option, open_backend, open_workspace, say_waiting
from hull_tui.cli.output import say, show, show_json, show_table, when
from hull_tui.cli.remedies import worded
from hull_tui.cli.reports import report_as_json, run_as_json, show_report, summary
from hull_tui.cli.since import instant, since_option

if TYPE_CHECKING:
    from hull_tui.api.backend import Backend
    from hull_tui.api.values import Connector, Feed, LogFilter, LogLine, Run
    from hull_tui.api.workspace import Workspace

_LEVEL = click.Choice(["info", "warning", "error"], case_sensitive=False)


@command
@click.argument("name", required=False)
@click.option("--check", is_flag=True, help="Name those that have failed, are held or are overdue, and exit with 1.")
@json_option
def status(name: str | None, check: bool, as_json: bool) -> None:
    """Show how connectors are doing."""
    backend = open_backend()
    workspace = backend.workspace
    connectors = workspace.connectors() if name is None else [workspace.connector(name)]
    if check:
        sys.exit(_check(backend, connectors, as_json))
    # For one connector only, since it may mean waiting for the hub.
    backlog = None
    if name is not None:
        backlog = cancellable(
            lambda cancel: workspace.destinations.backlog(name, connectors[0].settings, cancel, say_waiting)
        )
        connectors = [cancellable(lambda cancel: workspace.segments.with_problems(connectors[0], cancel, say_waiting))]
    if as_json:
        keys = ("name", "id", "revision", "status", "active", "next_run")
        reports = [
            {"kind": each.settings.kind, "messages": list(map(worded, each.messages))}
            | {key: getattr(each, key) for key in keys}
            for each in connectors
        ]
        waiting = {"backlog": backlog.counts | {"removals": backlog.gone}} if backlog else {}
        show_json(reports if name is None else reports[0] | waiting)
    elif name is not None:
        _show_connector(workspace, connectors[0], backlog)
    elif connectors:
        rows = [
            (each.name, each.settings.kind, *_state(each), next(map(worded, each.messages), "")) for each in connectors
        ]
        show_table(["connector", "kind", "status", "last run", "next run", "message"], rows)
    else:
        say("There are no connectors yet. Run `hull` to add one, or `hull demo` to look around.")


@command
@click.argument("name", required=False)
@click.option("--limit", type=NUMBER, metavar="N", default=50, show_default=True, help="How many runs.")
@json_option
def runs(name: str | None, limit: int, as_json: bool) -> None:
    """List runs, newest first."""
    found = open_workspace().activity.runs(name, limit)
    if as_json:
        show_json([run_as_json(run) for run in found])
        return
    rows = [(run.id, run.connector, run.started, f"{run.seconds:.1f} s", _marked(run), summary(run)) for run in found]
    show_table(["run", "connector", "started", "took", "status", "outcome"], rows)


@command
@click.argument("name", required=False)
@click.option("--level", type=_LEVEL, default="info", help="Only lines of this level, or worse.")
@click.option("--run", type=NUMBER, metavar="RUN", help="Only this run's lines.")
@since_option
@click.option("--grep", default="", help="Only lines with this text, in any letter case.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing new lines.")
@json_option
def logs(
    name: str | None, level: str, run: int | None, since: str | None, grep: str, follow: bool, as_json: bool
) -> None:
    """Print the log, oldest first. With --json, one object a line."""
    from dataclasses import asdict, replace

    from hull_tui.api.values import LogFilter

    workspace = open_workspace()
    if run:
        workspace.activity.run(run)  # refuses one that does not exist
    wanted = LogFilter(name, level, run, instant(since) if since else None, grep)
    lines = workspace.activity.logs(wanted)
    with suppress(KeyboardInterrupt):
        while True:
            for line in lines:
                wanted = replace(wanted, after=line.id)
                if as_json:
                    show_json(asdict(line) | {"message": worded(line.message)})
                else:
                    source = f"{line.connector} #{line.run}" if line.run else line.connector
                    show(f"{when(line.time)} {line.level:7} {source}  {printable(worded(line.message))}")
            if not follow:
                return
            lines = _next_lines(workspace, wanted)


@command
@click.argument("run", type=NUMBER)
@json_option
def rejects(run: int, as_json: bool) -> None:
    """List the rows that a run rejected, and why."""
    activity = open_workspace().activity
    found = activity.rejects(run)
    if as_json:
        show_json([{"row": each.row, "reason": each.reason, "data": json.loads(each.data)} for each in found])
    elif found:
        show_table(["row", "reason", "data"], [(each.row, each.reason, each.data) for each in found])
    elif count := activity.run(run).counts.get("rejected"):
        say(f"Run {run} rejected {count:,} of its rows, which are no longer kept.")
    else:
        say(f"Run {run} rejected no rows.")


@command
@click.argument("run", type=NUMBER)
@json_option
def report(run: int, as_json: bool) -> None:
    """Show what a run changed, attribute by attribute."""
    found = open_workspace().activity.run(run)
    if as_json:
        show_json(report_as_json(found))
    else:
        show(f"Run {run} of {found.connector}, {_marked(found)}: {summary(found)}")
        show_report(found)


def _next_lines(workspace: "Workspace", wanted: "LogFilter") -> list["LogLine"]:
    """Wait a moment, or for as long as the server is away."""
    has_warned = False
    while True:
        time.sleep(0.5)
        try:
            return workspace.activity.logs(wanted)
        except UnreachableError as error:
            if not has_warned:
                say(f"Warning: {error} Trying again.")
            has_warned = True


def _check(backend: "Backend", connectors: list["Connector"], as_json: bool) -> int:
    """Print the connectors that are in trouble, and return the exit status."""
    found = [(each.name, each.trouble.state, f"{each.name} {each.trouble.text}") for each in connectors if each.trouble]
    if as_json:
        show_json([{"name": name, "state": state, "message": text} for name, state, text in found])
    else:
        show("\n".join(text for *_, text in found) or "No active connector has failed, is held or is overdue.")
    # Where nothing serves the schedule any more, only a check can say so.
    cancellable(lambda cancel: send_alerts(backend, cancel))
    return int(bool(found))


def _marked(run: "Run") -> str:
    """Its status, and what sets it apart from an import or a delivery."""
    marks = ["dry"] * run.dry + [run.mode] * (run.mode not in ("sync", "everything"))
    return f"{run.status} ({' '.join(marks)})" if marks else run.status


def _state(connector: "Connector") -> tuple[str, str, str]:
    last = when(connector.last_run.started) if connector.last_run else "never"
    return (
        connector.status + ("" if connector.active else ", inactive"),
        last,
        when(connector.next_run) if connector.next_run else "none",
    )


def _show_connector(workspace: "Workspace", connector: "Connector", backlog: "Feed | None") -> None:
    name, settings = connector.name, connector.settings
    show(f"{name}: {settings.kind}, revision {connector.revision}, id {connector.id}")
    show("Status: {}\nLast run: {}\nNext run: {}".format(*_state(connector)))
    if backlog:
        sends = ", ".join(f"{count:,} {entity}" for entity, count in backlog.counts.items())
        show(f"Backlog: {sends}, {backlog.gone:,} removals")
    for message in connector.messages:
        show(f"- {worded(message)}")
    if "column_map" in settings.features:
        show("")
        show_table(["entity", "attribute", "goes to"], workspace.destinations.column_map(name, settings, Cancel()))


COMMANDS = [status, runs, report, logs, rejects]
