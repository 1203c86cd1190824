"""From the inbox into the hub. Each commit says how far it got, so a kill loses and doubles nothing."""

import json
from itertools import takewhile

import duckdb

from hull_tui.cancel import Cancel
from hull_tui.connectors.sources.firehose import Firehose
from hull_tui.connectors.sources.firehose.inbox_format import items_of
from hull_tui.connectors.sources.firehose.sender_warnings import complain, log_rejects
from hull_tui.errors import HullError, UnstorableError, is_damaged_block
from hull_tui.hub import Hub
from hull_tui.hub.derived.refresh import refresh
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.store.commits import Origin
from hull_tui.hub.store.session import Session
from hull_tui.hub.stream_merge.items import InboxPosition, Item, ProfileRef
from hull_tui.hub.stream_merge.merge import ItemSource, MergeReport, merge_items
from hull_tui.journal import Journal
from hull_tui.settings.model import Incoming

_MOST_ITEMS = 50_000  # in one commit
_MOST_BYTES = 16_000_000
_NOT_THE_ITEMS = (
    duckdb.IOException,
    duckdb.FatalException,
    duckdb.TransactionException,
    duckdb.OutOfMemoryException,
    OSError,
    MemoryError,
    HullError,
)
_HARMLESS = Item(0, ProfileRef("anyone"), None, "users", True, [])


def drain(journal: Journal, hub: Hub, cancel: Cancel) -> None:
    """Merge what waits in the inbox. Any number of processes may do so at once."""
    newest = journal.inbox.newest()
    while connector := journal.inbox.next_connector(newest):
        # A turn for each commit, so that others get the hub in between.
        with hub.session(cancel, writing=True) as session:
            _merge_oldest(journal, session, connector)
            refresh(session, journal.revisions.derived(), quick=True)


def _merge_oldest(journal: Journal, session: Session, connector: str) -> None:
    done = _position(journal, session, connector)
    if not (batches := journal.inbox.oldest(connector, _MOST_ITEMS, _MOST_BYTES)):
        return
    # Each item gets the id prefix that the connector had when the item came.
    number = batches[0].revision
    batches = list(takewhile(lambda batch: batch.revision == number, batches))
    rejected = 0
    if items := [item for batch in batches for item in items_of(batch) if not done or item.position > done]:
        connectors, then = journal.revisions.current(Incoming), journal.revisions.get(connector, number)
        if then and isinstance(then.settings, Firehose):
            connectors[connector] = then.settings
        extra = journal.revisions.limits().extra_placeholders
        rejected = _merge(journal, session, ItemSource(Origin(connector, number), connectors, extra), items)
    journal.inbox.remove(connector, batches[-1].id)
    # They may be an erased person's, whom the write-ahead log would go on holding.
    if rejected and session.any("store.erased"):
        journal.checkpoint()


def _position(journal: Journal, session: Session, connector: str) -> InboxPosition | None:
    """The last item that the hub has, if its batch is still here. A restored journal may reuse its number."""
    last = f"SELECT max(seq) FROM store.commits WHERE connector = {literal(connector)} AND run IS NULL"
    for (outcome,) in session.run(f"SELECT outcome FROM store.commits WHERE seq = ({last})"):
        if (position := json.loads(outcome)["bookmark"].get("inbox")) and journal.inbox.holds(*position[:2]):
            return InboxPosition(*position)
    return None


def _merge(journal: Journal, session: Session, sender: ItemSource, items: list[Item]) -> int:
    """If the merge fails, halve the items until the one at fault is alone, and pass over it. Counts the rejections."""
    bookmark = {"inbox": items[-1].position}
    try:
        session.check_storable(items)
        report = session.with_enough_memory(lambda: merge_items(session, sender, items, bookmark))
    except Exception as error:
        session.cancel.check()
        if (isinstance(error, _NOT_THE_ITEMS) and not isinstance(error, UnstorableError)) or is_damaged_block(error):
            raise
        if len(items) > 1:
            halves = items[: len(items) // 2], items[len(items) // 2 :]
            return sum(_merge(journal, session, sender, half) for half in halves)
        # A hub that takes no item at all raises here, and so keeps its inbox.
        merge_items(session, sender, [_HARMLESS], {}, keep=False)
        merge_items(session, sender, [], bookmark)
        report = MergeReport([(items[0].position, f"the hub failed on it ({type(error).__name__})")])
    for level, message in report.lines:
        complain(journal, sender.origin.connector, [message], level)
    log_rejects(
        journal, sender.origin.connector, ((position.batch, position.number, why) for position, why in report.rejects)
    )
    return len(report.rejects)
