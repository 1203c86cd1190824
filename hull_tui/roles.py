"""Who is acting, and what their role allows."""

import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, get_args

from hull_tui.errors import NotAllowedError

Role = Literal["viewer", "operator", "analyst", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)  # each may do all that those before it may


@dataclass(frozen=True)
class Member:
    name: str
    role: Role

    def may(self, least: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(least)


SCHEDULER = Member("scheduler", "operator")  # the author of scheduled runs

_acting: ContextVar[Member | None] = ContextVar("acting", default=None)


@contextmanager
def acting_as(member: Member) -> Iterator[None]:
    """Do the block's work in a member's name, and within their role."""
    mark = _acting.set(member)
    try:
        yield
    finally:
        _acting.reset(mark)


def current_member() -> Member:
    """The member whom the server acts for. Whoever opens the workspace's folder themselves is an admin."""
    return _acting.get() or Member(_local_name(), "admin")


def is_remote() -> bool:
    """Whether the caller is a member, who calls through the server."""
    return _acting.get() not in (None, SCHEDULER)


def require(least: Role, what: str = "This") -> None:
    """Refuse unless the current member has this role or a higher one."""
    member = current_member()
    if not member.may(least):
        raise NotAllowedError(f"{what} needs the role {least}, and {member.name} has {member.role}.", role=least)


def _local_name() -> str:
    try:
        return os.environ.get("HULL_AUTHOR") or os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user often has no name
        return "unknown"
