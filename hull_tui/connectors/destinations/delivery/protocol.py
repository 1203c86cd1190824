"""What a destination gives the loop: a protocol that builds requests, and a client that carries them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from hull_tui.connectors.destinations.delivery.cursor import KeyRange
from hull_tui.errors import HullError
from hull_tui.hub.store.schema import Entity
from hull_tui.hub.store.session import Session
from hull_tui.journal.outbox import Key


class Event(NamedTuple):
    round: int  # how many times its user had been offered to the receiver before it came
    text: bytes


@dataclass(slots=True)  # not frozen, which is several times slower to make
class DueProfile:
    """A profile that is due."""

    key: Key
    state: str
    key_range: KeyRange
    pieces: list[bytes]  # as the protocol's SQL made them
    events: Iterator[Event]


@dataclass(slots=True)
class OutgoingMessage:
    profile: DueProfile
    id: str
    channel: str  # a request holds messages of one channel; with none, the protocol cannot say it
    text: bytes
    profiles: int = 0  # what it counts for
    events: int = 0
    renamed: bool = False  # whether the receiver knew its profile by another external id, and cannot be told so
    url: str = ""  # where the protocol has more than one


class Answer(NamedTuple):
    status: int  # as in HTTP
    retry_after: str = ""
    body: bytes = b""  # its start, if it is long


Verdict = Literal["accepted", "refused"] | None  # None leaves it to the rules that hold for every receiver


class Request(NamedTuple):
    headers: dict[str, str]
    body: bytes
    method: str = "POST"
    url: str = ""  # if not the client's own
    judge: Callable[[Answer], Verdict] = lambda answer: None


class NoConnectionError(HullError):
    """No connection to the receiver could be made."""


class DroppedError(NoConnectionError):
    """The receiver took the connection, and closed it without a proper answer."""


class Client(Protocol):
    host: str  # what errors call the receiver

    def post(self, request: Request) -> Answer: ...

    def close(self) -> None: ...


class WireProtocol(Protocol):
    batch_size: int
    largest_batch: int  # that a receiver may ask for

    def profiles(self, session: Session, entity: Entity, key_range: KeyRange) -> str:
        """SQL for hull_id, state and `pieces`, a list of JSON texts, of each row of the entity's `due_` table."""

    def event(self, session: Session) -> str:
        """SQL for the JSON text of a row of store.events."""

    def messages(self, profile: DueProfile) -> Iterator[OutgoingMessage]:
        """The messages about a profile, of which there is at least one."""

    def request(self, channel: str, is_export: bool, messages: list[OutgoingMessage]) -> Request: ...

    def quote(self, answer: Answer) -> str:
        """What may be kept of an answer that refuses a request."""
