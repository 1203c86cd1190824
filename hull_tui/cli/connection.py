"""Commands that choose a team's server: connect and disconnect."""

import sys

import click

from hull_tui.api import UsageError
from hull_tui.cli.common import cancellable, folder_option, open_backend
from hull_tui.cli.output import say, show


@click.command()
@click.argument("url", required=False)
@click.option("--stdin", is_flag=True, help="Read the token from standard input instead of asking.")
def connect(url: str | None, stdin: bool) -> None:
    """Work on a team's server. Without a URL, say where you work."""
    from hull_tui.api.chosen_backend import log_in, save_connection, server_url, token_in_environment

    if url is None:
        backend = open_backend()
        me = backend.workspace.me()
        show(f"{backend.place}, as {me.name} ({me.role})")
        return
    if folder_option():
        raise UsageError("--workspace names a folder on this machine, so it cannot go with a server.")
    url = server_url(url)
    token = sys.stdin.buffer.read(4096).decode(errors="replace") if stdin else token_in_environment(url) or _ask(url)
    backend, me = log_in(url, token)
    backend.close()
    warning = cancellable(lambda cancel: save_connection(url, token, cancel))
    say(f"Connected to {url} as {me.name} ({me.role}). `hull disconnect` ends that.")
    if warning:
        say(f"Warning: {warning}")


@click.command()
def disconnect() -> None:
    """Forget the server and its token, and work alone again."""
    from hull_tui.api.chosen_backend import forget_connection, server_in_environment

    url = cancellable(forget_connection)
    say(f"Disconnected from {url}." if url else "No connection is saved.")
    if other := server_in_environment():
        say(f"Warning: HULL_SERVER is set, so hull uses {other} until you unset it.")


def _ask(url: str) -> str:
    if not sys.stdin.isatty():
        raise UsageError("There is no terminal to ask for the token on.", "Pipe it in and add --stdin.")
    return str(click.prompt(f"Token for {url}", hide_input=True, err=True))


COMMANDS = [connect, disconnect]
