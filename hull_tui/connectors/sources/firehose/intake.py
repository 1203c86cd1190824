"""Putting a batch in the inbox. Once `accept` returns, it is on the disk."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from hull_tui.connectors.sources.firehose.hull_parser import parse
from hull_tui.connectors.sources.firehose.inbox_format import as_stored
from hull_tui.connectors.sources.firehose.item_fields import Rejects
from hull_tui.connectors.sources.firehose.refusals import RequestError
from hull_tui.connectors.sources.firehose.sender_warnings import complain, log_rejects
from hull_tui.connectors.sources.firehose.senders import Sender
from hull_tui.connectors.sources.firehose.tokens import TokenVerifier
from hull_tui.hub.stream_merge.items import Item
from hull_tui.journal import Journal

MOST_WAITING_BYTES = 1024**3


def accept(journal: Journal, sender: Sender, body: bytes) -> None:
    """Take a request of Hull's protocol, whose repeats have the same bytes."""
    digest = hashlib.sha256(sender.id.encode() + body).digest()[:16]
    if journal.inbox.has_seen(digest):
        journal.traffic.add(sender.revision.name, calls=1)
        return
    with reading_batch(journal, sender):
        items, rejects = parse(body, TokenVerifier(sender.id, sender.secret).claims)
    journal.inbox.commit(lambda: store(journal, sender, items, rejects, digest))


@contextmanager
def reading_batch(journal: Journal, sender: Sender) -> Iterator[None]:
    """Refuse a batch if the inbox is full, and log any refusal that the block raises."""
    try:
        if journal.inbox.size() > MOST_WAITING_BYTES:
            raise RequestError(503, "The inbox is full, as the hub is behind.")
        yield
    except RequestError as error:
        complain(journal, sender.revision.name, [f"Refused a batch with status {error.status}. {error}"])
        raise


def store(journal: Journal, sender: Sender, items: list[Item], rejects: Rejects, digest: bytes | None = None) -> None:
    """Add a batch to the inbox, unless its `digest` is a recent one's. It needs a transaction around it."""
    name = sender.revision.name
    batch = journal.inbox.add(name, sender.revision.number, digest, len(items), as_stored(items))
    journal.traffic.add(name, len(items) if batch else 0, calls=1)
    if batch:
        log_rejects(journal, name, ((batch, number, reason) for number, reason in rejects))
