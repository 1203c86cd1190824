"""Items as the inbox keeps them: JSON lists, with verified claims and no token."""

from msgspec import json

from hull_tui.hub.stream_merge.items import Item
from hull_tui.journal.inbox import Batch

_decode = json.Decoder(list[Item]).decode


def as_stored(items: list[Item]) -> str:
    return json.encode(items).decode()


def items_of(batch: Batch) -> list[Item]:
    items = _decode(batch.items)
    for item in items:
        item.batch, item.received = batch.id, batch.received
    return items
