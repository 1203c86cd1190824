"""From a request of Hull's Firehose protocol to items."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, Literal

from hull_tui.connectors.sources.firehose.exact_json import is_number
from hull_tui.connectors.sources.firehose.item_fields import (
    BadItemError,
    Rejects,
    add_traits,
    read_batch,
    read_body,
    read_each,
    read_identifier,
    read_json,
    read_object,
    read_properties,
    read_trait,
)
from hull_tui.hub.stream_merge import numbers
from hull_tui.hub.stream_merge.items import Event, Item, ProfileRef, Trait

_OPERATIONS = ("set", "setIfNull", "inc", "dec")
_NOT_CONTEXT = {"event", "event_id", "created_at", "source", "properties", "context"}
_HUB_ID = re.compile("[0-9]{1,18}")


def parse(body: bytes, verify: Callable[[str], dict[str, Any]]) -> tuple[list[Item], Rejects]:
    """The items, and the rejections. `verify` gives a token's claims."""
    return read_each(read_batch(read_body(body)), lambda number, raw, faults: _item(number, raw, verify, faults))


def _item(number: int, raw: Any, verify: Callable[[str], dict[str, Any]], faults: list[str]) -> Item:
    raw = read_object(raw, "the item")
    token = None
    for name, value in read_object(raw.get("headers"), "headers").items():
        if name.lower() == "hull-access-token":
            token = value
            break
    if not isinstance(token, str):
        raise BadItemError("it has no Hull-Access-Token in its headers")
    item = _addressed(number, verify(token))
    kind, body = raw.get("type"), read_object(raw.get("body"), "body")
    if kind == "traits":
        add_traits(item, body, faults, _trait)
        return item
    if kind not in ("track", "alias", "unalias"):
        raise BadItemError("its type is not traits, track, alias or unalias")
    if item.subject == "accounts":
        raise BadItemError(f"accounts have no {'events' if kind == 'track' else 'anonymous ids'}")
    if kind == "track":
        item.event = _event(body, raw.get("timestamp"))
    elif not (anonymous_id := read_identifier(body.get("anonymous_id"), "anonymous_id")):
        raise BadItemError("its body has no anonymous_id")
    elif kind == "alias":
        item.alias = anonymous_id
    else:
        item.unalias = anonymous_id
    return item


def _addressed(number: int, claims: dict[str, Any]) -> Item:
    subject_type = claims.get("io.hull.subjectType", "user")
    if subject_type not in ("user", "account"):
        raise BadItemError("its subjectType is not user or account")
    is_user, own_id = subject_type == "user", claims.get("sub")
    user = _claim(claims.get("io.hull.asUser"), "users", own_id if is_user else None)
    account = _claim(claims.get("io.hull.asAccount"), "accounts", None if is_user else own_id)
    if not user and (is_user or not account):
        raise BadItemError(f"its token names no {subject_type}")
    subject: Literal["users", "accounts"] = "users" if is_user else "accounts"
    return Item(number, user, account, subject, claims.get("io.hull.create") is not False, [])


def _claim(given: Any, entity: str, hull_id: Any) -> ProfileRef | None:
    if given is None and hull_id is None:
        return None
    if type(given) is not dict:
        given = {"id": given} if isinstance(given, str) else read_object(given, f"the claim on {entity}")
    if text := read_identifier(given.get("id") if hull_id is None else hull_id, "id"):
        if not _HUB_ID.fullmatch(text):
            raise BadItemError("its id is not a hull_id")
        return ProfileRef(hull_id=int(text))
    contact_name = "email" if entity == "users" else "domain"
    external_id = read_identifier(given.get("external_id"), "external_id")
    contact = read_identifier(given.get(contact_name), contact_name)
    anonymous_id = read_identifier(given.get("anonymous_id"), "anonymous_id") if entity == "users" else None
    return ProfileRef(external_id, contact, anonymous_id) if external_id or contact or anonymous_id else None


def _trait(name: str, value: Any) -> Trait:
    if type(value) is not dict or "operation" not in value:
        return read_trait(name, value)
    operation, value = value["operation"], value.get("value")
    if operation not in _OPERATIONS:
        raise BadItemError("its operation is not set, setIfNull, inc or dec")
    if operation in ("inc", "dec") and not is_number(value):
        raise BadItemError("inc and dec need a number")
    trait = read_trait(name, value, operation)
    if operation == "dec":
        digits = numbers.plain(Decimal(trait.text or 0).copy_negate())
        return Trait(name, "inc", numbers.kind_of(digits), digits)
    return trait


def _event(body: dict[str, Any], sent_at: Any) -> Event:
    name = read_identifier(body.get("event"), "event")
    event_id = read_identifier(body.get("event_id"), "event_id")
    created_at = read_identifier(body.get("created_at"), "created_at")
    source = read_identifier(body.get("source"), "source")
    if not name:
        raise BadItemError("no event name")
    properties = read_properties(read_object(body.get("properties"), "properties"))
    sent_at = read_identifier(sent_at, "timestamp") if isinstance(sent_at, str) or is_number(sent_at) else None
    return Event(name, event_id, created_at, sent_at, source, properties, _context(body))


def _context(body: dict[str, Any]) -> str | None:
    context = read_object(body.get("context"), "context")
    if not _NOT_CONTEXT.issuperset(body):
        context = context | {key: value for key, value in body.items() if key not in _NOT_CONTEXT}
    # Hull's clients send the address "0" to say that there is none.
    context = context and {k: v for k, v in context.items() if v is not None and (k != "ip" or v != "0")}
    return read_json(context) if context else None
