"""Commands that take data out of the hub: undo, erase and drop-attribute. Each asks first."""

import sys
from contextlib import suppress
from functools import partial

import click

from hull_tui.cli.common import ENTITY, NUMBER, cancellable, command, json_option, open_workspace, say_waiting
from hull_tui.cli.output import say, show, show_json
from hull_tui.cli.performing import perform, workspace_for_run
from hull_tui.errors import CancelledError, HullError, UsageError
from hull_tui.printable import printable

_yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask.")
_NOT_REWRITTEN = "The data is deleted, but traces stay in the hub's file, which could not be written anew."


@command
@click.argument("run", type=NUMBER)
@_yes_option
@click.option("--dry-run", is_flag=True, help="Only show what it would do.")
@json_option
def undo(run: int, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Take an import back, except what has changed since."""
    from hull_tui.hub.removing.undo import COUNTS

    if as_json and not (yes or dry_run):
        raise UsageError("With --json there is no question.", "Add --yes or --dry-run.")
    workspace, name = workspace_for_run(None, as_json), ""
    with suppress(UsageError):  # the undo fails with it again, and that is reported as any failure is
        name = workspace.activity.run(run).connector

    def attempt(dry: bool) -> int:
        return cancellable(
            lambda cancel: perform(workspace, name, partial(workspace.undo, run, cancel, dry), as_json, COUNTS)
        )

    if not (yes or dry_run):
        if failed := attempt(dry=True):
            sys.exit(failed)
        _confirm(f"Undo run {run} of {name}?")
    sys.exit(attempt(dry_run))


@command
@click.argument("key")
@_yes_option
@json_option
def erase(key: str, yes: bool, as_json: bool) -> None:
    """Remove a person for good. Imports cannot bring them back."""
    from dataclasses import asdict

    workspace = open_workspace()
    profiles = workspace.profiles
    _, hull_id = cancellable(lambda cancel: profiles.find(key, cancel, "users", on_wait=say_waiting))
    if not yes:
        plan = cancellable(lambda cancel: profiles.erase(hull_id, cancel, dry=True, on_wait=say_waiting))
        _confirm(f"Erase {', '.join(plan.identifiers) or key}, with {_events(plan.events)}? This cannot be undone.")
    erasure = cancellable(lambda cancel: profiles.erase(hull_id, cancel, on_wait=say_waiting))
    if as_json:
        show_json(asdict(erasure))
    else:
        show("\n".join([f"Erased the user, with {_events(erasure.events)}.", *erasure.destinations]))
    _check_rewritten(workspace.hub.awaits_rewrite)


@command
@click.argument("entity", type=ENTITY)
@click.argument("name")
@_yes_option
def drop_attribute(entity: str, name: str, yes: bool) -> None:
    """Remove an attribute from profiles and history for good."""
    workspace = open_workspace()
    if not yes:
        _confirm(f"Drop {name} from all {entity}? This cannot be undone.")
    writers = cancellable(lambda cancel: workspace.profiles.drop_attribute(entity, name, cancel, say_waiting))
    say(f"Dropped {name}. Warehouses empty its column at their next delivery.")
    if writers:
        say(f"Warning: it came from {', '.join(writers)}. Take it out there, or the next run brings it back.")
    _check_rewritten(workspace.hub.awaits_rewrite)


def _events(count: int) -> str:
    return f"{count:,} event{'' if count == 1 else 's'}"


def _check_rewritten(awaits_rewrite: bool) -> None:
    if awaits_rewrite:
        raise HullError(_NOT_REWRITTEN, "Free some disk space; hull tries again each time it uses the hub.")


def _confirm(question: str) -> None:
    if not sys.stdin.isatty():
        raise UsageError(question, "There is no terminal to ask on, so add --yes.")
    if not click.confirm(printable(question), err=True):
        raise CancelledError


COMMANDS = [undo, erase, drop_attribute]
