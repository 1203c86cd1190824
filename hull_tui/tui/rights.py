"""What the member at the keyboard is offered. It follows the declarations by which the server refuses."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from rich.text import Text
from textual.dom import DOMNode

from hull_tui.api.operations import declaration_of
from hull_tui.api.values import ROLES, Member, Role, Settings
from hull_tui.tui.text import hint

Method = TypeVar("Method", bound=Callable[..., Any])


def needs(operation: object, on: Callable[[Any], Settings | None] = lambda node: None) -> Callable[[Method], Method]:
    """Mark an action with the operation that it leads to, and with how to find the settings that it acts on.

    For a member who may not call that, the key does nothing, and the footer, the help and the palette leave it out.
    """

    def mark(action: Method) -> Method:
        vars(action)["needs"] = operation, on
        return action

    return mark


def least_role(operation: object, settings: Settings | None = None) -> Role:
    declaration = declaration_of(operation)
    assert declaration, f"{operation} is not an operation"
    return max(declaration.role, settings.least_role if settings else ROLES[0], key=ROLES.index)


def role_for_action(owner: DOMNode | type[DOMNode], action: str) -> Role:
    """Of a class, only the operation counts, since it has no settings at hand."""
    if not (mark := getattr(getattr(owner, f"action_{action}", None), "needs", None)):
        return ROLES[0]
    operation, on = mark
    return least_role(operation, None if isinstance(owner, type) else on(owner))


def member_at(node: DOMNode) -> Member:
    member: Member = cast(Any, node.app).member
    return member


def may(node: DOMNode, operation: object, settings: Settings | None = None) -> bool:
    return member_at(node).may(least_role(operation, settings))


def why_not(what: str, operation: object, settings: Settings | None = None) -> Text:
    """What stands in the place of something that the member may not see."""
    return hint(f"{what} needs the role {least_role(operation, settings)}.")
