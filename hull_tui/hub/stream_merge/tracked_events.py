"""Writing the events of one pass, once their users are known."""

from msgspec.structs import replace

from hull_tui.hub.identity.events import NO_PAIRS, pair_by_id, write_events
from hull_tui.hub.sql.literals import listed
from hull_tui.hub.store.commits import Commit
from hull_tui.hub.store.properties import pack
from hull_tui.hub.stream_merge.items import Event

Tracked = tuple[tuple[int, int], str | None, Event]  # the user and the writer, and the email that it came by


def write_tracked(commit: Commit, tracked: list[Tracked]) -> None:
    distinct: dict[object, Tracked] = {}
    for number, (owner, address, event) in enumerate(tracked):
        key = (owner, event.name, event.event_id) if event.event_id else number
        if key in distinct:
            first = distinct[key][2]
            event = replace(first, created_at=event.created_at, properties=first.properties | event.properties)
        distinct[key] = (owner, address, event)
    name = commit.origin.connector
    rows = [
        (row, *owner, address, e.name, e.event_id, e.created_at, e.source or name, e.context, pack(e.properties))
        for row, (owner, address, e) in enumerate(distinct.values(), 1)
    ]
    texts = dict.fromkeys(("address", "event", "event_id", "timestamp", "source", "context", "properties"), "VARCHAR")
    source = listed(rows, row="BIGINT", user_id="BIGINT", writer="INTEGER", **texts)
    session = commit.session
    session.table("sent_events", f"SELECT * REPLACE (CAST(timestamp AS TIMESTAMPTZ) AS timestamp) FROM ({source})")
    # Repeats are rare, and ruling them out by the user first is twice as fast as pairing, which reads every event_id.
    with_id, digest = "(FROM sent_events WHERE event_id IS NOT NULL)", "hash(user_id, event_id)"
    theirs = f"(SELECT {digest} AS digest FROM store.events SEMI JOIN {with_id} USING (user_id))"
    if any(event.event_id for _, _, event in tracked) and session.any(
        f"{theirs} WHERE digest IN (SELECT {digest} FROM {with_id})"
    ):
        pair_by_id(commit, "FROM sent_events")
    else:
        session.run(NO_PAIRS)
    write_events(commit)
