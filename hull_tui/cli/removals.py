"""Commands that take data out of the hub: undo, erase and drop-attribute, which ask first, and unblock."""

from contextlib import suppress
from functools import partial

import click

from hull_tui.api import HullError, Message, UsageError
from hull_tui.cli.common import (
    ENTITY,
    NUMBER,
    cancellable,
    command,
    json_option,
    open_backend,
    open_workspace,
    say_waiting,
)
from hull_tui.cli.confirmation import Asking, asking_options, confirm, perform_if_agreed, yes_option
from hull_tui.cli.output import say, show, show_json
from hull_tui.cli.remedies import worded
from hull_tui.cli.run_outcome import workspace_for_run


@command
@click.argument("run", type=NUMBER)
@asking_options
def undo(run: int, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Take an import, merge or split back.

    What has changed since then stays.
    """
    from hull_tui.api.reports import UNDO_COUNTS

    asking = Asking(yes, dry_run, as_json)
    workspace, name = workspace_for_run(None, as_json), ""
    with suppress(UsageError):  # the undo fails with it again, and that is reported as any failure is
        name = workspace.activity.run(run).connector

    perform_if_agreed(workspace, name, partial(workspace.undo, run), f"Undo run {run} of {name}?", UNDO_COUNTS, asking)


@command
@click.argument("key")
@yes_option
@json_option
def erase(key: str, yes: bool, as_json: bool) -> None:
    """Remove a person for good. Imports cannot bring them back."""
    backend = open_backend()
    removals = backend.workspace.removals
    hull_id = cancellable(lambda cancel: removals.find_erasable(key, cancel, say_waiting))
    if not yes:
        plan = cancellable(lambda cancel: removals.erase(hull_id, cancel, dry=True, on_wait=say_waiting))
        question = f"Erase {', '.join(plan.identifiers) or key}, with {_events(plan.events)}? This cannot be undone."
        confirm(f"{plan.warning} {question}".lstrip())
    erasure = cancellable(lambda cancel: backend.erase(hull_id, cancel, say_waiting))
    destinations = list(map(worded, erasure.destinations))
    if as_json:
        facts = {"identifiers": erasure.identifiers, "events": erasure.events, "destinations": destinations}
        show_json(facts | {"others_with_email": erasure.others_with_email})
    else:
        show("\n".join([f"Erased the user, with {_events(erasure.events)}.", *destinations]))
    if erasure.warning:
        say(f"Warning: {erasure.warning}")
    _fail_on(erasure.traces)


@command
@click.argument("key")
def unblock(key: str) -> None:
    """Let an erased person's rows in again."""
    workspace = open_workspace()
    say(f"Unblocked. {cancellable(lambda cancel: workspace.removals.unblock(key, cancel, say_waiting))}")


@command
@click.argument("entity", type=ENTITY)
@click.argument("name")
@yes_option
def drop_attribute(entity: str, name: str, yes: bool) -> None:
    """Remove an attribute from profiles and history for good."""
    workspace = open_workspace()
    if not yes:
        confirm(f"Drop {name} from all {entity}? This cannot be undone.")
    dropped = cancellable(lambda cancel: workspace.removals.drop_attribute(entity, name, cancel, say_waiting))
    say(dropped.summary + (dropped.warning and f"\nWarning: {dropped.warning}"))
    _fail_on(dropped.traces)


def _events(count: int) -> str:
    return f"{count:,} event{'' if count == 1 else 's'}"


def _fail_on(traces: Message | None) -> None:
    if traces:
        raise HullError(traces.text, remedy=traces.remedy)


COMMANDS = [undo, erase, unblock, drop_attribute]
