"""Declaring an operation: the least role that may call it, and its effect. The server offers nothing else."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from hull_tui.roles import Role

# A read looks, a query runs a user's SQL, a change alters the workspace, and a run goes on without its caller.
Effect = Literal["read", "query", "change", "run"]
Method = TypeVar("Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class Declaration:
    role: Role
    effect: Effect


def operation(role: Role, effect: Effect = "read") -> Callable[[Method], Method]:
    """Declare a method of the workspace, or of one of its groups, as an operation."""

    def declare(method: Method) -> Method:
        vars(method)["declaration"] = Declaration(role, effect)
        return method

    return declare


def declaration_of(method: object) -> Declaration | None:
    return getattr(method, "declaration", None)
