"""Commands for whoever keeps a workspace running: activate, deactivate and backup."""

import click

from hull_tui.cli.common import cancellable, command, message_option, open_backend, open_workspace, say_waiting
from hull_tui.cli.output import say


@command
@click.argument("name")
@message_option
@click.option("--drop-backlog", is_flag=True, help="For an HTTP connector: skip the updates and events that wait.")
def activate(name: str, message: str, drop_backlog: bool) -> None:
    """Let a connector run again. It catches up with the current state."""
    workspace = open_workspace()
    if drop_backlog:
        saved = cancellable(lambda cancel: workspace.destinations.activate_without_backlog(name, cancel, message))
    else:
        saved = workspace.settings.set_active(name, True, message)
    say(f"{name} is active{'' if saved else ' already'}.{' Its backlog was dropped.' * drop_backlog}")


@command
@click.argument("name")
@message_option
def deactivate(name: str, message: str) -> None:
    """Stop a connector from taking in or sending anything."""
    saved = open_workspace().settings.set_active(name, False, message)
    say(f"{name} is inactive{'' if saved else ' already'}.")


@command
@click.argument("folder", type=click.Path(), metavar="DIR")
def backup(folder: str) -> None:
    """Copy the workspace to a new folder, while runs go on."""
    backend = open_backend()
    place = cancellable(lambda cancel: backend.back_up(folder, cancel, say_waiting))
    say(f"Copied to {place}. It opens with --workspace, and its connectors are inactive and its alerts off.")


COMMANDS = [activate, deactivate, backup]
