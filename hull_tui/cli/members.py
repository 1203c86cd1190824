"""Commands for a team's admin: members and audit."""

from typing import TYPE_CHECKING

import click

from hull_tui.api import ROLES, Role
from hull_tui.cli.common import NUMBER, command, json_option, open_workspace, workspace_option
from hull_tui.cli.output import say, show_json, show_table
from hull_tui.cli.since import instant, since_option

if TYPE_CHECKING:
    from hull_tui.api.values import AuditKind

_ROLE = click.Choice(ROLES, case_sensitive=False)
_KIND = click.Choice(["change", "run", "query", "erasure", "refusal"], case_sensitive=False)
_ONCE = "It is not shown again, so pass it on now, in private."


@click.group()
@workspace_option
def members() -> None:
    """Manage who may use this workspace through `hull serve`."""


@members.command()
@workspace_option
@click.argument("name")
@click.option("--role", type=_ROLE, required=True, help="Each may do all that those before it may.")
def add(name: str, role: Role) -> None:
    """Add a member, and print their token."""
    click.echo(open_workspace().members.add(name, role))
    say(f"That is the token of {name}, who has the role {role}. {_ONCE}")


@members.command("list")
@workspace_option
@json_option
def list_members(as_json: bool) -> None:
    """List the members and their roles."""
    found = open_workspace().members.all()
    if as_json:
        show_json([vars(each) for each in found])
    elif found:
        rows = [(each.name, each.role, each.added, each.token_issued or "no token") for each in found]
        show_table(["member", "role", "added", "token from"], rows)
    else:
        say("There are no members yet. `hull members add NAME --role admin` adds the first.")


@members.command("role")
@workspace_option
@click.argument("name")
@click.argument("role", type=_ROLE)
def set_role(name: str, role: Role) -> None:
    """Change a member's role."""
    open_workspace().members.set_role(name, role)
    say(f"{name} has the role {role}.")


@members.command()
@workspace_option
@click.argument("name")
def token(name: str) -> None:
    """Replace a member's token, and print the new one."""
    click.echo(open_workspace().members.new_token(name))
    say(f"That is the new token of {name}, and the old one no longer works. {_ONCE}")


@members.command()
@workspace_option
@click.argument("name")
def remove(name: str) -> None:
    """End a member's access."""
    open_workspace().members.remove(name)
    say(f"{name} is no longer a member.")


@command
@click.option("--member", metavar="NAME", help="Only what this member did.")
@click.option("--kind", type=_KIND, help="Only entries of this kind.")
@since_option
@click.option("--grep", default="", help="Only entries with this text, in any letter case.")
@click.option("--limit", type=NUMBER, metavar="N", default=100, show_default=True, help="How many entries.")
@json_option
def audit(
    member: str | None, kind: "AuditKind | None", since: str | None, grep: str, limit: int, as_json: bool
) -> None:
    """Show who did what, newest first."""
    from hull_tui.api.values import AuditFilter

    found = open_workspace().audit.entries(AuditFilter(member, kind, grep, instant(since) if since else None), limit)
    if as_json:
        show_json([vars(each) for each in found])
    elif found:
        rows = [(e.time, e.who, e.kind, e.action, e.subject, e.result, e.detail) for e in found]
        show_table(["time", "member", "kind", "action", "subject", "outcome", "detail"], rows)
    else:
        say("No entry matches. The audit log starts with a workspace's first member.")


COMMANDS = [members, audit]
