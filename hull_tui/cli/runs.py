"""Commands that put a connector to work: preview, sync and replay."""

import sys
from functools import partial
from typing import TYPE_CHECKING

import click

from hull_tui.api import Cancel, HullError, QueryError, UsageError, printable
from hull_tui.cli.alerts import send_alerts
from hull_tui.cli.common import cancellable, command, json_option, open_backend, open_workspace, say_waiting
from hull_tui.cli.output import say, show_json, show_table, when
from hull_tui.cli.remedies import worded
from hull_tui.cli.requests import show_requests
from hull_tui.cli.run_outcome import OnProgress, before_a_run, perform, workspace_for_run

if TYPE_CHECKING:
    from hull_tui.api.values import Computation, Run, RunMode
    from hull_tui.api.workspace import Workspace

_WIDEST_CELL = 48


@command
@click.argument("name")
@click.option("--limit", type=click.IntRange(1, 10_000), metavar="N", default=20, show_default=True, help="Most rows.")
@click.option("--everything", is_flag=True, help="Not only recent rows: the placeholders reach back to 1900.")
@json_option
def preview(name: str, limit: int, everything: bool, as_json: bool) -> None:
    """Show the saved query's first rows, or sample requests."""
    from dataclasses import asdict

    from hull_tui.api.values import Computation

    workspace = open_workspace()
    if isinstance(saved := workspace.settings.newest(name).settings, Computation):
        _preview_computation(workspace, name, saved, limit, as_json)
        return
    if "requests" in workspace.connector(name).settings.features:
        _preview_requests(workspace, name, as_json)
        return
    settings = workspace.ready_connector(name).settings
    try:
        result = cancellable(
            lambda cancel: workspace.sources.preview(name, settings, cancel, limit, everything=everything)
        )
    except QueryError as error:
        raise HullError(worded(error) + _pointer(getattr(settings, "query", ""), error.position)) from None
    if as_json:
        show_json(asdict(result))
    else:
        roles: list[str | None] = [column.role for column in result.columns]
        rows = [[_shortened(cell) for cell in row] for row in result.rows]
        show_table([column.name for column in result.columns], [roles, *rows])
        for placeholder, instant in result.placeholders.items():
            say(f":{placeholder} = {when(instant)}")
        if result.placeholders and not (result.rows or everything):
            say("No row is that recent. Add --everything to see older ones.")
        for warning in result.warnings:
            say(f"Warning: {warning}")
        for number, reason in enumerate(result.reasons, 1):
            if reason:
                say(f"Row {number} would be rejected: {reason}.")
    if result.problem:
        raise HullError(result.problem)
    say(f"{'First rows' if result.truncated else 'Rows'}: {len(result.rows)}. {result.verdict}.")


@command
@click.argument("name", required=False)
@click.option("--all", "every", is_flag=True, help="Every connector with sync enabled.")
@click.option("--everything", is_flag=True, help="Not only what is new: import or send every row.")
@click.option("--dry-run", is_flag=True, help="Count what would happen, and change nothing.")
@click.option("--force", is_flag=True, help="Let a held run through.")
@click.option(
    "--remove-missing", is_flag=True, help="Import everything, and remove the rows that the query no longer has."
)
@json_option
def sync(
    name: str | None, every: bool, everything: bool, dry_run: bool, force: bool, remove_missing: bool, as_json: bool
) -> None:
    """Run an importer, or deliver a backlog."""
    if every == (name is not None):
        raise UsageError("Name one connector, or give --all.")
    if every and remove_missing:
        raise UsageError("--remove-missing needs the name of one importer.")
    with before_a_run(name, as_json):
        backend = open_backend()
    workspace = backend.workspace
    mode: RunMode = "everything" if everything else "sync"

    def run_each(cancel: Cancel) -> int:
        statuses = []
        names, is_heard = workspace.enabled() if name is None else [name], True
        for number, each in enumerate(names, 1):
            start = partial(
                workspace.sync, each, cancel, mode, force, dry=dry_run, remove_missing=remove_missing, scheduled=every
            )
            if not cancel.requested:
                statuses.append(perform(workspace, each, start, as_json, cancel=cancel))
                if dry_run and not statuses[-1]:
                    _warn_of_missing_rights(workspace, each, cancel)
                elif not dry_run:
                    # After each run, since the next may hang. A dead receiver is waited for only once.
                    is_heard = send_alerts(backend, cancel, names[number:], post=is_heard)
        if not statuses:
            say("No connector has sync enabled.")
        return min(filter(None, statuses), default=0)

    sys.exit(cancellable(run_each))


@command
@click.argument("name")
@click.option("--segment", metavar="NAME", help="Only this segment's members.")
@click.option("--user", "users", multiple=True, metavar="KEY", help="Only this user. May be repeated.")
@click.option("--account", "accounts", multiple=True, metavar="KEY", help="Only this account. May be repeated.")
@json_option
def replay(name: str, segment: str | None, users: tuple[str, ...], accounts: tuple[str, ...], as_json: bool) -> None:
    """Send profiles to an outgoing connector again."""
    from hull_tui.api.values import Replay

    workspace = workspace_for_run(name, as_json)

    def start(cancel: Cancel, on_progress: OnProgress) -> "Run":
        def ids(keys: tuple[str, ...], entity: str) -> tuple[int, ...]:
            return tuple(workspace.profiles.find(key, cancel, entity, on_wait=say_waiting)[1] for key in keys)

        if segment == "":
            raise UsageError("--segment needs a name.")
        whom = Replay(segment, ids(users, "users"), ids(accounts, "accounts"))
        run = workspace.replay(name, whom, cancel, on_progress)
        if run.status == "ok" and not any(run.counts.values()):
            say(f"Nobody was sent. A replay keeps within the filter of {name}.")
        return run

    sys.exit(cancellable(lambda cancel: perform(workspace, name, partial(start, cancel), as_json)))


def _preview_computation(workspace: "Workspace", name: str, saved: "Computation", limit: int, as_json: bool) -> None:
    from dataclasses import asdict

    try:
        result = cancellable(lambda cancel: workspace.computations.preview(name, saved, cancel, limit, say_waiting))
    except QueryError as error:
        raise HullError(worded(error) + _pointer(saved.query, error.position)) from None
    if as_json:
        show_json(asdict(result))
    else:
        types: list[str | None] = [*result.types]
        show_table(result.names, [types, *([_shortened(cell) for cell in row] for row in result.rows)])
    say(f"{saved.entity.title()} with a row: {result.total:,}.")


def _preview_requests(workspace: "Workspace", name: str, as_json: bool) -> None:
    from dataclasses import asdict

    settings = workspace.connector(name).settings
    samples = cancellable(lambda cancel: workspace.destinations.sample_requests(name, settings, cancel))
    if as_json:
        show_json([asdict(each) for each in samples])
    else:
        show_requests(samples)
    say("These are samples, and nothing was sent." if samples else "No trigger has anyone within the filter.")


def _warn_of_missing_rights(workspace: "Workspace", name: str, cancel: Cancel) -> None:
    """Name the rights that a delivery would lack, which a dry run does not find out, as it writes nothing."""
    if "permissions" in (settings := workspace.connector(name).settings).features:
        for missing in workspace.destinations.missing_rights(name, settings, cancel):
            say(f"Warning: {missing}")


def _shortened(cell: str | None) -> str | None:
    return cell if cell is None or len(cell) <= _WIDEST_CELL else cell[: _WIDEST_CELL - 1] + "…"


def _pointer(query: str, position: int | None) -> str:
    if position is None:
        return ""
    before = query[:position].split("\n")
    line = query.split("\n")[len(before) - 1]
    return f"\n{len(before):>4} | {line}\n       {' ' * len(printable(before[-1], lines=True))}^"


COMMANDS = [preview, sync, replay]
