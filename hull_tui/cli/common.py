"""What the commands share: options, the workspace, and work that Ctrl-C cancels."""

import re
import signal
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from hull_tui.api import Cancel
from hull_tui.cli.output import say

if TYPE_CHECKING:
    from hull_tui.api.backend import Backend
    from hull_tui.api.workspace import Workspace

Result = TypeVar("Result")


def _remember_folder(context: click.Context, _: click.Parameter, folder: str | None) -> None:
    if folder == "":  # such as an unset shell variable, which would mean the current folder
        raise click.BadParameter("it is empty.")
    if folder:
        context.meta["workspace"] = Path(folder)


def _number(text: str | int) -> int:
    """Logs write a run as #7."""
    if not (digits := re.fullmatch(r"#?0*([1-9][0-9]{0,14})", str(text).strip())):
        raise ValueError(f"{text!r} is not a whole number above 0.")
    return int(digits[1])


# On the group and on every command, so that it may stand before or after the command's name.
workspace_option = click.option(
    "--workspace",
    type=click.Path(),
    metavar="DIR",
    expose_value=False,
    callback=_remember_folder,
    help="A workspace's folder. Default: HULL_SERVER, HULL_WORKSPACE, your server, else your data folder.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
message_option = click.option("-m", "--message", default="", help="What the revision changes, in a few words.")
ENTITY = click.Choice(["users", "accounts"], case_sensitive=False)
NUMBER = click.types.FuncParamType(_number)


def command(function: Callable[..., None]) -> click.Command:
    return click.command()(workspace_option(function))


def folder_option() -> Path | None:
    folder: Path | None = click.get_current_context().meta.get("workspace")
    return folder


def open_backend() -> "Backend":
    from hull_tui.api import chosen_backend

    backend = chosen_backend.open_backend(folder_option())
    click.get_current_context().call_on_close(backend.close)
    return backend


def open_workspace() -> "Workspace":
    return open_backend().workspace


def cancellable(work: Callable[[Cancel], Result]) -> Result:
    """Ctrl-C or SIGTERM cancels the work, down to the server's statement. A second one ends the process."""
    from concurrent.futures import ThreadPoolExecutor

    cancel = Cancel()

    def on_signal(number: int, _: object) -> None:
        cancel.request()
        signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        # In a thread, because Python handles no signal while the main one is inside a driver.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(work, cancel).result()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def say_waiting() -> None:
    say("Waiting for the hub, which another process is using…")
