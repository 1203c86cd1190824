"""Commands that reach users' databases: preview and sync."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

import click

from hull_tui.cancel import Cancel
from hull_tui.cli.common import cancellable, command, json_option, open_workspace, say_waiting
from hull_tui.cli.output import say, show, show_json, show_table, when
from hull_tui.cli.reports import run_as_json, show_report
from hull_tui.errors import HullError, QueryError, UsageError
from hull_tui.printable import printable

if TYPE_CHECKING:
    from hull_tui.connectors.runner import Progress
    from hull_tui.journal.runs import Run, RunMode
    from hull_tui.workspace import Workspace

_WIDEST_CELL = 48


@command
@click.argument("name")
@click.option("--limit", type=click.IntRange(1, 10_000), default=20, show_default=True, help="How many rows.")
@json_option
def preview(name: str, limit: int, as_json: bool) -> None:
    """Show the saved query's first rows, and each column's role."""
    from dataclasses import asdict

    from hull_tui.settings.model import SqlImporter

    workspace = open_workspace()
    settings = workspace.ready_connector(name).settings
    if not isinstance(settings, SqlImporter):
        raise UsageError(f"{name} is not an importer, so it has no query to preview.")
    try:
        result = cancellable(lambda cancel: workspace.sources.preview(name, settings, cancel, limit))
    except QueryError as error:
        raise HullError(f"{error}{_pointer(settings.query, error.position)}") from None
    if as_json:
        show_json(asdict(result))
    else:
        roles: list[str | None] = [column.role for column in result.columns]
        rows = [[_shortened(cell) for cell in row] for row in result.rows]
        show_table([column.name for column in result.columns], [roles, *rows])
        for placeholder, instant in result.placeholders.items():
            say(f":{placeholder} = {when(instant)}")
        for number, reason in enumerate(result.reasons, 1):
            if reason:
                say(f"Row {number} would be rejected: {reason}.")
    if result.problem:
        raise HullError(result.problem)
    say(f"{'First rows' if result.truncated else 'Rows'}: {len(result.rows)}. {result.verdict}.")


@command
@click.argument("name", required=False)
@click.option("--all", "every", is_flag=True, help="Every connector with sync enabled.")
@click.option("--everything", is_flag=True, help="Import everything: both placeholders become 1900-01-01.")
@click.option("--dry-run", is_flag=True, help="Count what would happen, and change nothing.")
@click.option("--force", is_flag=True, help="Let a held run through.")
@json_option
def sync(name: str | None, every: bool, everything: bool, dry_run: bool, force: bool, as_json: bool) -> None:
    """Run a connector."""
    if every == (name is not None):
        raise UsageError("Name one connector, or give --all.")
    workspace = open_workspace()
    mode: RunMode = "everything" if everything else "sync"

    def run_each(cancel: Cancel) -> int:
        statuses = []
        for each in workspace.enabled() if name is None else [name]:
            start = partial(workspace.sync, each, cancel, mode, force, dry=dry_run)
            if not cancel.requested:
                statuses.append(perform(workspace, each, start, as_json))
        if not statuses:
            say("No connector has sync enabled.")
        return min(filter(None, statuses), default=0)

    sys.exit(cancellable(run_each))


@command
@click.argument("name")
@click.option("--segment", help="Only this segment's members.")
@click.option("--user", "users", multiple=True, metavar="KEY", help="Only this user. May be repeated.")
@click.option("--account", "accounts", multiple=True, metavar="KEY", help="Only this account. May be repeated.")
@json_option
def replay(name: str, segment: str | None, users: tuple[str, ...], accounts: tuple[str, ...], as_json: bool) -> None:
    """Send profiles to an outgoing connector again."""
    from hull_tui.hub.reading.feed import Replay

    workspace = open_workspace()

    def work(cancel: Cancel) -> int:
        def ids(keys: tuple[str, ...], entity: str) -> tuple[int, ...]:
            return tuple(workspace.profiles.find(key, cancel, entity, on_wait=say_waiting)[1] for key in keys)

        whom = Replay(segment, ids(users, "users"), ids(accounts, "accounts"))
        return perform(workspace, name, partial(workspace.replay, name, whom, cancel), as_json)

    sys.exit(cancellable(work))


def perform(
    workspace: "Workspace", name: str, start: Callable[[Callable[["Progress"], None]], "Run"], as_json: bool
) -> int:
    """Carry out a run with a progress bar, report on it, and return the exit status."""
    from hull_tui.journal.logs import LogFilter

    result: dict[str, object] = {"connector": name, "run": None, "status": "failed"}
    try:
        with _progress_bar(name) as on_progress:
            run = start(on_progress)
    except HullError as error:
        result["error"], exit_status = str(error), error.exit_status
    else:
        result |= run_as_json(run) | {"report": run.report}
        exit_status = int(run.status != "ok")
        for line in workspace.activity.logs(LogFilter(run=run.id, level="warning")):
            if line.message != run.error:
                say(f"Warning: {line.message}")
        if not as_json and not exit_status:
            show(f"{name}: {run.summary}. {'Dry run' if run.dry else 'Run'} {run.id} took {run.seconds:.1f} s.")
            if run.dry:
                show_report(run)
    if exit_status:
        with suppress(HullError):  # the name may be no connector's
            result |= dict.fromkeys(workspace.connector(name).counted, 0)
        say(f"Error: {name}: {result['error']}")
    if as_json:
        show_json(result)
    return exit_status


@contextmanager
def _progress_bar(name: str) -> Iterator[Callable[["Progress"], None]]:
    if not sys.stderr.isatty():
        yield lambda progress: say(f"{name}: {progress.phase}…") if progress.phase.startswith("Waiting") else None
        return
    from rich import progress as rich
    from rich.console import Console

    label, rows = rich.TextColumn("{task.description}", markup=False), rich.TextColumn("{task.completed:,.0f} rows")
    columns = (rich.SpinnerColumn(), label, rich.BarColumn(), rows, rich.TimeElapsedColumn())
    with rich.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(printable(name), total=None)

        def update(progress: "Progress") -> None:
            # Only a guess that still holds is shown; otherwise the bar pulses.
            bar.tasks[0].total = progress.expected if (progress.expected or 0) > progress.rows else None
            bar.update(task, description=f"{printable(name)}: {progress.phase}", completed=progress.rows)

        yield update


def _shortened(cell: str | None) -> str | None:
    return cell if cell is None or len(cell) <= _WIDEST_CELL else cell[: _WIDEST_CELL - 1] + "…"


def _pointer(query: str, position: int | None) -> str:
    if position is None:
        return ""
    before = query[:position].split("\n")
    line = query.split("\n")[len(before) - 1]
    return f"\n{len(before):>4} | {line}\n       {' ' * len(printable(before[-1], lines=True))}^"


COMMANDS = [preview, sync, replay]
