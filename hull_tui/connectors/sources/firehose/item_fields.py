"""Reading the parts of an item from JSON, within the limits that both protocols share."""

import re
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any, TypeVar

from msgspec.structs import astuple

from hull_tui.connectors.sources.firehose.exact_json import Number, decoded, encoder, is_number
from hull_tui.connectors.sources.firehose.refusals import RequestError
from hull_tui.hub.bulk_merge.columns import IDENTIFIERS, clean_name, roles
from hull_tui.hub.stream_merge import numbers
from hull_tui.hub.stream_merge.items import Item, ProfileRef, Trait
from hull_tui.spool import Kind

MOST_ITEMS = 5000
LONGEST_NAME = 200
LONGEST_IDENTIFIER = 1000

_CONTROL = re.compile("[\x00-\x1f\x7f]")
_SPECIAL_NAMES = {entity: {*roles(entity), "anonymous_ids"} for entity in ("users", "accounts")}

Read = TypeVar("Read")
ReadTrait = Callable[[str, Any], Trait]
Rejects = list[tuple[int, str]]  # the number of each item that was left out in whole or in part, and why


class BadItemError(Exception):
    """Its message goes to the log, so it never quotes a person's values."""


def read_body(body: bytes) -> Any:
    try:
        return decoded(body)
    except ValueError as error:
        raise RequestError(400, f"Cannot read the body as JSON: {error}.") from None


def read_batch(request: Any) -> list[Any]:
    batch = request.get("batch") if isinstance(request, dict) else None
    if not isinstance(batch, list):
        raise RequestError(400, 'The body must be an object with a list named "batch".')
    if len(batch) > MOST_ITEMS:
        raise RequestError(413, f"A batch may have {MOST_ITEMS:,} items.")
    return batch


def read_each(batch: list[Any], read: Callable[[int, Any, list[str]], Read]) -> tuple[list[Read], Rejects]:
    """Read a batch so that a bad item leaves the others alone. `read` adds an item's lesser faults to its list."""
    items, rejects = [], []
    for number, raw in enumerate(batch, 1):
        faults: list[str] = []
        try:
            items.append(read(number, raw, faults))
        except BadItemError as error:
            faults = [str(error)]
        if faults:
            rejects += [(number, fault) for fault in faults]
    return items, rejects


def read_trait(name: str, value: Any, operation: str = "set") -> Trait:
    """The trait that sets an attribute to the value, or has another operation with it."""
    if value is None or type(value) is str:
        return Trait(name, operation, Kind.TEXT, value)
    if is_number(value):
        digits = _digits(value)
        return Trait(name, operation, numbers.kind_of(digits), digits)
    return Trait(name, operation, Kind.BOOLEAN if isinstance(value, bool) else Kind.JSON, read_json(value))


def add_traits(item: Item, body: dict[str, Any], faults: list[str], read: ReadTrait = read_trait) -> None:
    """Give the item the traits of `body`. Why any is left out is added to `faults`."""
    special = _SPECIAL_NAMES[item.subject]
    for given, value in body.items():
        name = "a trait"
        try:
            name = read_name(given)
            trait = read(name, value)
            if name not in special and not name.startswith("hull_"):
                item.traits.append(trait)
            elif name in IDENTIFIERS[item.subject]:
                _add_identifier(item, trait)
            else:
                raise BadItemError("the name is reserved")
        except BadItemError as error:
            faults.append(f"the value of {name}: {error}")


def _add_identifier(item: Item, trait: Trait) -> None:
    """A trait that is named like an identifier is one, as a column would be."""
    ref, index = item.ref(item.subject), IDENTIFIERS[item.subject].index(trait.name)
    given = list(astuple(ref or ProfileRef()))
    if trait.text is None:
        # Without an id, the email is how the item names its user.
        item.clears_contact |= index == 1 and trait.operation == "set" and bool(given[0])
        return
    if ref and str(given[index]).lower() == trait.text.lower():
        return
    is_plain = trait.operation == "set" and trait.kind not in (Kind.JSON, Kind.BOOLEAN)
    if not ref or ref.hull_id is not None or not is_plain or (given[index] and not (index == 1 and given[0])):
        raise BadItemError("this identifier cannot be set as a trait")
    given[index] = read_identifier(trait.text, trait.name)
    item.set_ref(item.subject, ProfileRef(*given))


def read_properties(given: dict[str, Any]) -> dict[str, str]:
    return {read_name(key): read_json(value) for key, value in given.items() if value is not None}


def read_object(value: Any, what: str) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise BadItemError(f"{what} is not an object")
    return value or {}


@lru_cache(4096)
def read_name(given: str) -> str:
    name = clean_name(given)
    if not 0 < len(name) <= LONGEST_NAME or _CONTROL.search(name):
        raise BadItemError(f"a name must have 1 to {LONGEST_NAME} characters, and no control character")
    return name


def read_identifier(value: Any, name: str) -> str | None:
    if value is None:
        return None
    if type(value) is not str:
        if is_number(value):
            return _digits(value)
        raise BadItemError(f"{name} is not text or a number")
    if "\0" in value:
        raise BadItemError(f"{name} holds a NUL character")
    if len(value) > LONGEST_IDENTIFIER:
        raise BadItemError(f"{name} is longer than {LONGEST_IDENTIFIER:,} characters")
    return value or None


def read_json(value: Any) -> str:
    """Its numbers are bounded too: one that PostgreSQL's jsonb refuses would stop every delivery to a warehouse."""
    return _encode(value).decode()


def _digits(number: int | Number) -> str:
    return numbers.plain(_bounded(number)) if isinstance(number, Number) else str(number)


def _bounded(number: Number) -> Decimal:
    try:
        if len(number.text) <= numbers.LONGEST and abs((value := Decimal(number.text)).adjusted()) <= numbers.LONGEST:
            return value
    except InvalidOperation:
        pass
    raise BadItemError(f"a number has more than {numbers.LONGEST} digits")


_encode = encoder(_bounded)
