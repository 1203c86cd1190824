"""Declaring an operation: the least role that may call it, and its effect. The server offers nothing else."""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from typing import Any, Literal, TypeVar, cast

from hull_tui.api.audit_trail import AuditTrail
from hull_tui.api.concealment import concealed
from hull_tui.errors import HullError, NotAllowedError
from hull_tui.journal.audit import AuditKind
from hull_tui.roles import Role, current_member, is_remote, require

# A read looks, a query runs a user's SQL, a change alters the workspace, and a run goes on without its caller.
Effect = Literal["read", "query", "change", "run"]
Method = TypeVar("Method", bound=Callable[..., Any])

_is_nested: ContextVar[bool] = ContextVar("is_nested", default=False)  # only a front's own call is audited


@dataclass(frozen=True)
class Declaration:
    role: Role
    effect: Effect
    may_need_more: bool = False  # by what it is asked to change


def operation(
    role: Role, effect: Effect = "read", kind: AuditKind | None = None, rights: Callable[..., object] | None = None
) -> Callable[[Method], Method]:
    """Make a method of the workspace, or of one of its groups, an operation, whose calls are checked and audited.

    `kind` is what the audit log calls it, if not its effect. `rights` takes the call's arguments by name, and
    refuses what needs more than `role`. It lets somebody who lacks even that hear the role that is really needed.
    """

    def declare(method: Method) -> Method:
        @wraps(method)
        def checked(group: Any, *args: Any, **kwargs: Any) -> Any:
            def call() -> Any:
                mark = _is_nested.set(True)
                try:
                    if rights and not current_member().may(role):
                        _refuse_by(rights, arguments())
                    require(role)
                    return method(group, *args, **kwargs)
                finally:
                    _is_nested.reset(mark)

            def arguments() -> dict[str, Any]:
                return inspect.signature(method).bind(group, *args, **kwargs).arguments

            trail, prefix = vars(group).get("_audited_by", (None, ""))
            if trail is None or _is_nested.get() or (effect == "read" and not is_remote()):
                return call()
            audited_as = None if effect == "read" else kind or effect
            result = trail.follow(prefix + method.__name__, audited_as, arguments, call)
            return concealed(result) if is_remote() else result

        vars(checked)["declaration"] = Declaration(role, effect, bool(rights))
        return cast(Method, checked)

    return declare


def _refuse_by(rights: Callable[..., object], arguments: dict[str, Any]) -> None:
    try:
        rights(**arguments)
    except HullError as error:  # any other fault is for those who may make the call to hear
        if isinstance(error, NotAllowedError):
            raise


def audit_operations(workspace: object, trail: AuditTrail) -> None:
    """Have the trail follow the operations of a workspace and of its groups."""
    groups = {f"{name}.": each for name, each in vars(workspace).items() if not name.startswith("_")}
    for prefix, group in (groups | {"": workspace}).items():
        if any(map(declaration_of, vars(type(group)).values())):
            vars(group)["_audited_by"] = trail, prefix


def declaration_of(method: object) -> Declaration | None:
    return getattr(method, "declaration", None)
