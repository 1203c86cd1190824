"""Items: the calls that the stream merge applies.

They are msgspec's structs, which are made, hashed and read from JSON in C. The inbox keeps each as a list of its
fields, so a new field goes last, with a default.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from hull_tui.spool import Kind

Key = tuple[str, str | int]  # an identifier's name and value


class ProfileRef(Struct, array_like=True, frozen=True, gc=False):
    """The identifiers by which an item names a profile: a hull_id alone, or any of the others."""

    external_id: str | None = None
    contact: str | None = None
    anonymous_id: str | None = None
    hull_id: int | None = None

    @property
    def keys(self) -> list[Key]:
        """The identifiers that are given, strongest first."""
        return [key for key in zip(self.__struct_fields__, astuple(self), strict=True) if key[1] is not None]

    @property
    def is_named(self) -> bool:
        return bool(self.external_id or self.contact)


class Trait(Struct, array_like=True, frozen=True, gc=False):
    name: str
    operation: str  # set, setIfNull or inc
    kind: Kind
    text: str | None  # None clears; a number is in plain digits


class Event(Struct, array_like=True, frozen=True, gc=False):
    name: str
    event_id: str | None
    created_at: str | None
    sent_at: str | None  # stands in for created_at
    source: str | None
    properties: dict[str, str]  # JSON text, by name
    context: str | None  # JSON text


class InboxPosition(NamedTuple):
    batch: int
    received: str  # ISO time
    number: int  # within the batch, from 1


class Item(Struct, array_like=True, gc=False):
    """One call. A merge that is tried again starts from the same items, so it changes only its own copies."""

    number: int  # within the batch, from 1
    user: ProfileRef | None
    account: ProfileRef | None  # with a user too, they are linked
    subject: Literal["users", "accounts"]  # whose traits these are
    create: bool
    traits: list[Trait]
    event: Event | None = None
    alias: str | None = None
    unalias: str | None = None
    clears_contact: bool = False  # its subject's email or domain was sent as null
    batch: int = 0  # these two are known once it is in the inbox
    received: str = ""

    @property
    def position(self) -> InboxPosition:
        return InboxPosition(self.batch, self.received, self.number)

    def ref(self, entity: str) -> ProfileRef | None:
        return self.user if entity == "users" else self.account

    def set_ref(self, entity: str, ref: ProfileRef) -> None:
        setattr(self, "user" if entity == "users" else "account", ref)


Sums = set[tuple[str, str, str]]  # entity, attribute and digits of each sum that its attribute had no room for
Reject = Callable[[Item, str], None]  # told why an item, or a part of one, is left out
