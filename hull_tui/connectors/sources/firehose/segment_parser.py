"""From a request of Segment's tracking API to items."""

from typing import Any

from msgspec import Struct

from hull_tui.connectors.sources.firehose.item_fields import (
    BadItemError,
    Rejects,
    add_traits,
    read_batch,
    read_each,
    read_identifier,
    read_json,
    read_object,
    read_properties,
)
from hull_tui.connectors.sources.firehose.refusals import MOST_BYTES, RequestError
from hull_tui.connectors.sources.firehose.sender_clock import SenderClock
from hull_tui.hub.bulk_merge.columns import clean_name
from hull_tui.hub.sql.placeholders import stands_for_nobody
from hull_tui.hub.stream_merge.items import Event, Item, ProfileRef
from hull_tui.spellings import clean_id

CALLS = ("identify", "track", "page", "screen", "group", "alias")

_NOBODY = ProfileRef()
_VIEWS = {"page": "Page Viewed", "screen": "Screen Viewed"}
# Segment's own traits come in either spelling.
_SPELLINGS = {"firstname": "first_name", "lastname": "last_name", "createdat": "created_at"}


class SegmentMessage(Struct, gc=False):
    item: Item
    id: str | None
    moment: list[float]  # see `SenderClock.moment`; an event sets nothing, and has none


def parse(call: str, request: Any, arrived: float) -> tuple[list[SegmentMessage], Rejects]:
    """The messages of a batch or of a single call, and the rejections. `arrived` is in Unix seconds."""
    if call == "batch":
        batch, context = read_batch(request), _shared_context(request)
    elif isinstance(request, dict):
        batch, context = [request | {"type": call}], {}
    else:
        raise RequestError(400, "The body must be an object.")
    clock = SenderClock.of(request.get("sentAt"), arrived)
    messages, rejects = read_each(batch, lambda number, raw, faults: _message(number, raw, context, clock, faults))
    if call != "batch" and not messages:
        raise RequestError(400, f"Cannot use the message: {rejects[0][1]}.")
    return messages, rejects


def _shared_context(request: dict[str, Any]) -> dict[str, Any]:
    """The batch's context. Each event gets a copy, so a small request could otherwise fill the disk."""
    try:
        context = read_object(request.get("context"), "it")
        size = len(read_json(context))
    except BadItemError as error:
        raise RequestError(400, f"Cannot use the batch's context: {error}.") from None
    if size * len(request["batch"]) > MOST_BYTES:
        raise RequestError(413, f"A batch's context, counted once for each message, may have {MOST_BYTES:,} bytes.")
    return context


def _message(number: int, raw: Any, context: dict[str, Any], clock: SenderClock, faults: list[str]) -> SegmentMessage:
    raw = read_object(raw, "the message")
    if (call := raw.get("type")) not in CALLS:
        raise BadItemError(f"its type is none of {', '.join(CALLS)}")
    message_id = clean_id(_field(raw, "messageId") or "")
    known_as = message_id if message_id and not stands_for_nobody(message_id) else None
    user = ProfileRef(_field(raw, "userId"), None, _field(raw, "anonymousId"))
    item = Item(number, user, None, "users", True, [])
    if call == "identify":
        add_traits(item, _traits(raw), faults)
    elif call == "group":
        account = ProfileRef(_required(raw, "groupId"))
        item = Item(number, user if user != _NOBODY else None, account, "accounts", True, [])
        add_traits(item, _traits(raw), faults)
    elif call == "alias":
        previous = _required(raw, "previousId")
        item.alias = previous if previous != user.external_id else None
    else:
        item.event = _event(raw, known_as, context, clock)
    if item.user == _NOBODY:
        raise BadItemError("it has no userId or anonymousId")
    timestamp = _timestamp(raw)
    return SegmentMessage(item, known_as, [] if item.event else clock.moment(timestamp))


def _traits(raw: dict[str, Any]) -> dict[str, Any]:
    return {_SPELLINGS.get(clean_name(name), name): value for name, value in _object(raw, "traits").items()}


def _event(raw: dict[str, Any], message_id: str | None, context: dict[str, Any], clock: SenderClock) -> Event:
    properties = _object(raw, "properties")
    if name := _VIEWS.get(raw["type"]):
        properties = properties | {key: raw[key] for key in ("name", "category") if raw.get(key) is not None}
    context = {key: value for key, value in (context | _object(raw, "context")).items() if value is not None}
    return Event(
        name=name or _required(raw, "event"),
        event_id=message_id,
        created_at=clock.corrected(_timestamp(raw)),
        sent_at=None,
        source=None,
        properties=read_properties(properties),
        context=read_json(context) if context else None,
    )


def _timestamp(raw: dict[str, Any]) -> str | None:
    return _field(raw, "timestamp") or _field(raw, "originalTimestamp")


def _object(raw: dict[str, Any], name: str) -> dict[str, Any]:
    """An empty list counts as an empty object, which is how PHP writes one."""
    value = raw.get(name)
    return {} if value == [] else read_object(value, name)


def _field(raw: dict[str, Any], name: str) -> str | None:
    return read_identifier(raw.get(name), name)


def _required(raw: dict[str, Any], name: str) -> str:
    if not (value := _field(raw, name)):
        raise BadItemError(f"it has no {name}")
    return value
