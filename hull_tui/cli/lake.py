"""Commands that move the hub between its file and a lake."""

import sys

import click

from hull_tui.cli.common import cancellable, command, open_workspace, say_waiting
from hull_tui.cli.confirmation import confirm, yes_option
from hull_tui.cli.output import say


@command
@click.argument("catalog_url")
@click.argument("data_path")
@click.option("--password-env", default="", metavar="NAME", help="The variable with the catalog's password.")
@click.option("--s3-endpoint", default="", metavar="URL", help="For a store other than Amazon's.")
@click.option("--s3-region", default="", metavar="NAME", help="By default us-east-1.")
@click.option("--s3-key-id", default="", metavar="ID", help="The id of the store's access key.")
@click.option("--s3-secret-env", default="", metavar="NAME", help="The variable with that key's secret.")
@yes_option
def move_to_lake(yes: bool, **typed: str) -> None:
    """Move the hub to a DuckLake: PostgreSQL and Parquet.

    CATALOG_URL is such as postgres://user@host/name, and DATA_PATH a folder or s3://bucket/prefix. A password or secret
    that has no variable goes to the keyring. For a hub that is in that lake already, this renews the login.
    """
    from hull_tui.api.forms import parse_url
    from hull_tui.api.lake import LakeChoice

    choice, lake = LakeChoice(**typed), open_workspace().lake
    password = s3_secret = ""
    is_renewal = bool(lake.place().catalog)
    if not (yes or is_renewal):
        confirm("Copy the hub to a new lake, check the copy, and delete the hub's file?")
    if not (yes or choice.password_env or parse_url(choice.catalog_url).password) and sys.stdin.isatty():
        password = _ask("The catalog's password, if it has one")
    if choice.s3_key_id and not choice.s3_secret_env and sys.stdin.isatty():
        s3_secret = _ask("The S3 key's secret")
    place = cancellable(lambda cancel: lake.move_in(choice, cancel, password, s3_secret, say_waiting))
    say(f"{'Renewed the login. ' * is_renewal}{place.in_words}")


@command
@yes_option
def move_to_file(yes: bool) -> None:
    """Move the hub back to a file, and delete its lake."""
    lake = open_workspace().lake
    if (place := lake.place()).catalog and not yes:
        confirm(f"{place.in_words} Copy it to a file, check the copy, and delete the lake?")
    say(cancellable(lambda cancel: lake.move_out(cancel, say_waiting)).in_words)


def _ask(what: str) -> str:
    return str(click.prompt(what, default="", show_default=False, hide_input=True, err=True))


COMMANDS = [move_to_lake, move_to_file]
