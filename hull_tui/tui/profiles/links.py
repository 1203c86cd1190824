"""Jumps between profiles and segments. Each is a message to whichever ancestor can show the target."""

from dataclasses import dataclass

from textual.message import Message


@dataclass(frozen=True)
class Scope:
    """Which profiles a list holds."""

    entity: str
    title: str = ""  # empty for all of them
    segment: str | None = None
    account: int | None = None
    only: int | None = None  # a hull_id


@dataclass
class ShowProfiles(Message):
    scope: Scope
    search: str = ""


@dataclass
class ShowSegment(Message):
    name: str
