"""Commands that change and show settings."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hull_tui.api import UsageError
from hull_tui.cli.common import (
    NUMBER,
    cancellable,
    command,
    json_option,
    message_option,
    open_backend,
    open_workspace,
    say_waiting,
)
from hull_tui.cli.output import say, show, show_json, show_table, when
from hull_tui.cli.remedies import worded

if TYPE_CHECKING:
    from hull_tui.api.values import Change, Revision, Settings
    from hull_tui.api.workspace import Workspace

_description_option = click.option("--description", default="", help="More about why.")


@command
@click.argument("file", type=click.Path(path_type=Path))
@message_option
@_description_option
@click.option("--dry-run", is_flag=True, help="Print the diff and save nothing.")
@click.option("--force", is_flag=True, help="Save it even if that undoes someone else's change.")
@json_option
def apply(file: Path, message: str, description: str, dry_run: bool, force: bool, as_json: bool) -> None:
    """Save a settings file, as one revision for each change."""
    from dataclasses import asdict

    from hull_tui.api.settings_files import read_file

    named = read_file(file, _saved, anchor=False)
    if not (message.strip() or dry_run):
        raise UsageError("A revision needs a message.", 'Add -m "What changes".')
    backend = open_backend()
    workspace, named = backend.workspace, backend.from_file(named, file)
    changed = cancellable(lambda cancel: workspace.settings.apply(named, message, description, dry_run, force, cancel))
    if as_json:
        show_json({name: [asdict(change) for change in changes] for name, changes in changed.items()})
    else:
        for name, changes in changed.items():
            show(name)
            _show_changes(changes)
    say(f"{'Would save' if dry_run else 'Saved'}: {', '.join(changed)}." if changed else "Nothing changes.")
    if not dry_run:
        _warn_of_failures(workspace, {name: named[name] for name in changed if name in named})


@command
def dump() -> None:
    """Print all settings as TOML that `apply` takes back."""
    click.echo(open_workspace().settings.dump().encode(), nl=False)


@command
@click.argument("name")
@click.option("--stdin", is_flag=True, help="Read the password from standard input instead of asking.")
def login(name: str, stdin: bool) -> None:
    """Store a password, secret or alert URL in the keyring."""
    from hull_tui.api.values import Limits

    if not stdin and not sys.stdin.isatty():
        raise UsageError("There is no terminal to ask on.", "Pipe the password in and add --stdin.")
    settings = open_workspace().settings
    is_own = name == Limits.kind  # which has settings before it has a revision
    revision = settings.current().get(name) if is_own else settings.newest(name)
    saved, base = (revision.settings, revision.number) if revision else (Limits(), 0)
    prompt, message = ("Alert URL", "Change the alert URL") if is_own else ("Password", "Change the password")
    assert saved
    try:
        password = sys.stdin.buffer.read().decode() if stdin else click.prompt(prompt, hide_input=True, err=True)
    except UnicodeDecodeError:
        raise UsageError("The password is not UTF-8 text.") from None
    if not (password := password.rstrip("\r\n")):
        raise UsageError("The password is empty.")
    _say_saved(settings.save(name, saved, message, base=base, password=password))


@command
@click.argument("name")
@message_option
def remove(name: str, message: str) -> None:
    """Remove a connector, segment or computation. Its revisions stay."""
    revision = open_workspace().settings.remove(name, message)
    say(f"Removed {name}. `hull revert {name} {revision.number - 1}` brings it back.")


@command
@click.argument("name")
@click.argument("number", type=NUMBER, required=False)
@json_option
def revisions(name: str, number: int | None, as_json: bool) -> None:
    """List revisions, or show one's diff."""
    settings = open_workspace().settings
    listed = [settings.revision(name, number)] if number else settings.revisions(name)
    if as_json:
        reports = [_report(revision) for revision in listed]
        show_json(reports[0] if number else reports)
    elif number:
        [revision] = listed
        show(f"Revision {number} of {name}, by {revision.author} at {when(revision.time)}")
        show("\n\n".join(filter(None, [revision.message, revision.description])) + "\n")
        _show_changes(revision.changes)
    else:
        rows = [(each.number, each.time, each.author, each.message, _summary(each.changes)) for each in listed]
        show_table(["revision", "time", "author", "message", "changes"], rows)


@command
@click.argument("name")
@click.argument("number", type=NUMBER)
@message_option
@_description_option
def revert(name: str, number: int, message: str, description: str) -> None:
    """Bring back a revision's settings, as a new revision."""
    workspace = open_workspace()
    revision = cancellable(lambda cancel: workspace.settings.revert(name, number, message, description, cancel))
    if revision:
        _show_changes(revision.changes)
    _say_saved(revision)
    if revision and revision.settings:
        _warn_of_failures(workspace, {name: revision.settings})


def _saved(name: str) -> "Settings | None":
    revision = open_workspace().settings.current().get(name)
    return revision.settings if revision else None


def _warn_of_failures(workspace: "Workspace", saved: "dict[str, Settings]") -> None:
    """Tell of the saved segments and computations that have a problem, and of those that now wait for them."""
    if names := [name for name, each in saved.items() if each.section in ("segments", "computed")]:
        segments = cancellable(lambda cancel: workspace.segments.statuses(cancel, say_waiting))
        computations = cancellable(lambda cancel: workspace.computations.statuses(cancel, say_waiting))
        for each in computations + segments:
            if each.problem and (each.name in names or each.waits_for in names):
                say(f"Warning: {worded(each.problem)}")


def _say_saved(revision: "Revision | None") -> None:
    say(f"Saved revision {revision.number} of {revision.name}." if revision else "Nothing changes.")


def _summary(changes: list["Change"]) -> str:
    names = [change.setting for change in changes]
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _report(revision: "Revision") -> dict[str, object]:
    from dataclasses import asdict

    return {key: value for key, value in asdict(revision).items() if key not in ("name", "settings")}


def _show_changes(changes: list["Change"]) -> None:
    from hull_tui.api.forms import line_diff, shown

    for change in changes:
        if lines := line_diff(change):
            show(f"  {change.setting}:" + "".join(f"\n    {line}" for line in lines))
        elif change.old is None:
            show(f"  {change.setting}: {shown(change.new)}")
        else:
            show(f"  {change.setting}: {shown(change.old)} → {shown(change.new)}")


COMMANDS = [apply, dump, login, remove, revisions, revert]
