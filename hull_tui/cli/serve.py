"""The command `serve`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from hull_tui.api import Cancel, CancelledError, UsageError
from hull_tui.cli.common import cancellable, command, folder_option
from hull_tui.cli.output import say
from hull_tui.cli.remedies import worded
from hull_tui.cli.reports import summary

if TYPE_CHECKING:
    from hull_tui.api.scheduler import ScheduleEvent

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@command
@click.option("--listen", default="127.0.0.1:8484", show_default=True, metavar="HOST:PORT", help="Where to listen.")
@click.option("--certificate", type=_FILE, help="Serve https with this PEM certificate, followed by its chain.")
@click.option("--key", type=_FILE, help="The certificate's private key, unless its file has it.")
def serve(listen: str, certificate: Path | None, key: Path | None) -> None:
    """Run the scheduler, the Firehose and the team's server.

    It also answers monitors at /healthz and /metrics. The API is served only once there are members.
    """
    from hull_tui.api.folder import chosen_folder
    from hull_tui.api.service import Tls, is_exposed, served
    from hull_tui.api.workspace import Workspace

    host, port = _address(listen)
    if key and not certificate:
        raise UsageError("--key needs --certificate.")
    tls = Tls(certificate, key) if certificate else None
    workspace = Workspace(chosen_folder(folder_option()))  # never another server's
    click.get_current_context().call_on_close(workspace.close)

    def on_event(event: "ScheduleEvent") -> None:
        if run := event.run:
            say(f"{run.connector}: run {run.id} {run.status}: {summary(run)}")
        elif event.problem:
            say(f"Error: {worded(event.problem)}")

    def work(cancel: Cancel) -> None:
        for message in workspace.scheduler.missing_secrets(cancel):
            say(f"Warning: {worded(message)}")
        with served(workspace, host, port, tls) as url:
            say(f"Listening on {url}")
            if workspace.members.exist() and is_exposed(url):
                say("Warning: members cannot connect over plain HTTP. Add --certificate, or put a TLS proxy in front.")
            workspace.scheduler.run(cancel, on_event)

    with suppress(CancelledError):
        cancellable(work)
    say("Stopped.")


def _address(text: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//:{text}" if text.isdigit() else f"//{text.strip()}")
        if parts.port is not None:
            return parts.hostname or "127.0.0.1", parts.port
    except ValueError:
        pass
    raise UsageError(f"--listen cannot read {text!r}.", "Write it like 127.0.0.1:8484.")


COMMANDS = [serve]
