"""The `hull` command. Its modules import the engine only when a command runs, so that --help is quick."""

import atexit
import gc
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hull_tui.api import HullError, UsageError, explained
from hull_tui.cli import (
    activity,
    administration,
    alerts,
    connection,
    file_import,
    lake,
    members,
    profiles,
    query,
    removals,
    repairs,
    requests,
    runs,
    serve,
    settings,
)
from hull_tui.cli.common import folder_option, open_backend, workspace_option
from hull_tui.cli.help import GroupedCommands
from hull_tui.cli.output import say
from hull_tui.cli.remedies import worded

if TYPE_CHECKING:
    from hull_tui.api.backend import Backend


@click.group(cls=GroupedCommands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@workspace_option
@click.version_option(package_name="hull-tui", prog_name="hull")
@click.pass_context
def hull(context: click.Context) -> None:
    """A customer data hub in the terminal. Without a command, it opens the TUI."""
    if context.invoked_subcommand is None:
        _need_terminal("`hull --help` lists the commands that work without one.")
        from hull_tui import tui
        from hull_tui.api.chosen_backend import MissingTokenError

        try:
            start: Backend | MissingTokenError = open_backend()
        except MissingTokenError as error:
            start = error
        tui.run(start)


@hull.command()
@workspace_option
@click.option("--no-tui", is_flag=True, help="Only build it, and print its folder.")
def demo(no_tui: bool) -> None:
    """Open a sample shop, in a workspace of its own. It ignores HULL_WORKSPACE and servers."""
    from hull_tui.api.backend import LocalBackend
    from hull_tui.api.demo import build
    from hull_tui.api.folder import demo_folder

    if not no_tui:
        _need_terminal("Add --no-tui to build the demo without opening it.")
    folder: Path = folder_option() or demo_folder()
    workspace = build(folder)
    if no_tui:
        say(f"The demo is ready. Try: hull --workspace '{workspace.folder}' status")
        click.echo(workspace.folder)
        return
    from hull_tui import tui

    tui.run(LocalBackend(workspace))


for module in (
    settings,
    file_import,
    runs,
    requests,
    activity,
    query,
    profiles,
    repairs,
    removals,
    serve,
    administration,
    lake,
    alerts,
    members,
    connection,
):
    for command in module.COMMANDS:
        hull.add_command(command)


def main() -> None:
    # Loading libraries makes many objects and no garbage. Looking for some slows the start, and the end.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        if not all(_is_text(each) for each in [*sys.argv[1:], os.environ.get("HULL_AUTHOR", "")]):
            raise UsageError("An argument, or HULL_AUTHOR, is not UTF-8 text.", "Check the terminal's encoding.")
        hull(prog_name="hull")
    except (HullError, OSError) as error:
        say(f"Error: {worded(explained(error))}")
        sys.exit(explained(error).exit_status)


def _is_text(argument: str) -> bool:
    return not any("\ud800" <= letter <= "\udfff" for letter in argument)


def _need_terminal(hint: str) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("The TUI needs a terminal.", hint)
