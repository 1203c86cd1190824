"""`hull import`."""

import shlex
import sys
from functools import partial

import click

from hull_tui.api import Cancel, UsageError
from hull_tui.cli.common import cancellable, command, json_option, open_backend
from hull_tui.cli.output import say
from hull_tui.cli.run_outcome import before_a_run, perform, progress_bar

_ENTITY = click.Choice(["users", "accounts", "events"], case_sensitive=False)
_QUERY_EXAMPLE = "--set query='SELECT id AS external_id, plan FROM file'"


@command
@click.argument("file")
@click.option("--entity", type=_ENTITY, help="What each row becomes. Default: users.")
@click.option("--name", default="", help="The connector's name. Default: the file's.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Such as date_format=DD/MM/YYYY.")
@click.option("--dry-run", is_flag=True, help="Count what would happen, and save and change nothing.")
@json_option
def import_file(
    file: str, entity: str | None, name: str, settings: tuple[str, ...], dry_run: bool, as_json: bool
) -> None:
    """Import a CSV, JSON lines, Parquet or Excel file."""

    def bring_file(cancel: Cancel) -> str:
        with progress_bar(file, "bytes") as on_progress:
            return backend.file_to_import(file, cancel, on_progress)

    with before_a_run(name or None, as_json):
        if not all("=" in each for each in settings):
            raise UsageError("--set needs a key and a value.", "Write it like --set encoding=windows-1252.")
        values = {key.strip(): value for key, _, value in (each.partition("=") for each in settings)}
        backend = open_backend()
        workspace, path = backend.workspace, cancellable(bring_file)
        name, connector = workspace.files.connector_for(path, name, values | ({"entity": entity} if entity else {}))

    is_new = name not in workspace.settings.current()
    start = partial(workspace.files.run, name, connector)
    status = cancellable(lambda cancel: perform(workspace, name, partial(start, cancel, dry_run), as_json))
    if status == 1 and not as_json:
        say(f"To give a setting, add --set KEY=VALUE. To rename or leave out columns, add {_QUERY_EXAMPLE}.")
        if is_new and name in workspace.settings.current():
            say(f"The connector {name} is saved. `hull remove {shlex.quote(name)}` removes it.")
    sys.exit(status)


import_file.name = "import"
COMMANDS = [import_file]
