"""The change feed that every outgoing connector reads: what differs, within a filter, since a commit.

It gives the current state and never the steps between, so a value that was corrected is not sent.
`select` makes these temporary tables of ids, which readers join to the views:

    feed_users, feed_accounts (hull_id, entered)   to send; `entered` if outside the filter, or unborn, at the cursor
    feed_events (hull_id, entered)                 to send; `entered` if it is here only because its user entered
    feed_gone (entity, hull_id, reason, merged_into)   to remove; the reason is merged, deleted or left

A user who is gone takes their events along, unless these are in feed_events with another user.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hull_tui.hub.segments.membership import in_any
from hull_tui.hub.sql.literals import text_list
from hull_tui.hub.store.commits import head
from hull_tui.hub.store.history import forgotten_seq, values_at
from hull_tui.hub.store.schema import ENTITIES, USERS, Entity
from hull_tui.hub.store.session import Session
from hull_tui.settings.model import Outgoing

_NONE = "SELECT NULL::BIGINT AS hull_id, false AS entered LIMIT 0"


@dataclass(frozen=True)
class Feed:
    head: int  # the cursor to keep, once all of it is delivered
    counts: dict[str, int]  # users, accounts and events to send
    gone: int

    @property
    def is_empty(self) -> bool:
        return not self.gone and not any(self.counts.values())


@dataclass(frozen=True)
class Replay:
    """Whom to send again. With nobody named, everyone."""

    segment: str | None = None
    users: Sequence[int] = ()
    accounts: Sequence[int] = ()

    def __post_init__(self) -> None:
        # From JSON they are lists, and with empty ones it must still equal Replay().
        vars(self).update(users=tuple(self.users), accounts=tuple(self.accounts))


def select(session: Session, filters: Outgoing, cursor: int, with_events: bool = True) -> Feed:
    """Make the feed's tables for the changes after `cursor`; 0 gives all in the filter. Segments must be current."""
    session.run(
        "CREATE OR REPLACE TEMP TABLE feed_gone (entity VARCHAR, hull_id BIGINT, reason VARCHAR, merged_into BIGINT)"
    )
    counts = {name: _changed(session, entity, filters.segments, cursor) for name, entity in ENTITIES.items()}
    changed = f"changed_seq > {cursor}"
    counts["events"] = _changed_events(session, filters, cursor) if with_events else session.table("feed_events", _NONE)
    if cursor:
        session.run(f"""
            INSERT INTO feed_gone
            SELECT entity, hull_id, CASE WHEN merged_into IS NULL THEN 'deleted' ELSE 'merged' END, merged_into
            FROM store.tombstones WHERE seq > {cursor}""")
        if with_events and "users" in filters.segments:
            # A merge, or its undo, can hand an event to someone outside the filter.
            session.run(f"""
                INSERT INTO feed_gone SELECT 'events', hull_id, 'left', NULL FROM store.events
                WHERE {changed} AND created_seq <= {cursor} AND hull_id NOT IN (SELECT hull_id FROM feed_events)""")
    return Feed(head(session), counts, session.one("SELECT count(*) FROM feed_gone"))


def select_replay(session: Session, filters: Outgoing, replay: Replay) -> Feed:
    """Make the feed's tables for the replay's profiles and their events, whether they changed or not."""
    feed = select(session, filters, 0)
    if replay == Replay():
        return feed
    counts = {}
    for name, ids in (("users", replay.users), ("accounts", replay.accounts)):
        named = f"list_contains({list(ids)}::BIGINT[], hull_id) OR {in_any([replay.segment] if replay.segment else [])}"
        chosen = f"SELECT hull_id FROM {ENTITIES[name].table} WHERE {named}"
        counts[name] = session.table(f"feed_{name}", f"FROM feed_{name} WHERE hull_id IN ({chosen})")
    theirs = "SELECT hull_id FROM store.events WHERE user_id IN (SELECT hull_id FROM feed_users)"
    counts["events"] = session.table("feed_events", f"FROM feed_events WHERE hull_id IN ({theirs})")
    return Feed(feed.head, counts, 0)


def select_deleted(session: Session, cursor: int) -> None:
    """Make the table feed_deleted (entity, hull_id, seq): what was deleted since a commit, whatever the filter.

    Those that had been merged into it count as deleted with it. No segment is read.
    """
    tables = {name: entity.table for name, entity in ENTITIES.items()} | {"events": "store.events"}
    tombstones = " UNION ALL ".join(
        f"""SELECT entity, hull_id, seq FROM store.tombstones ANTI JOIN {table} USING (hull_id)
            WHERE entity = '{name}' AND merged_into IS NULL AND seq > {cursor}"""
        for name, table in tables.items()
    )
    session.table(
        "feed_deleted",
        f"""WITH RECURSIVE deleted AS (
                FROM ({tombstones})
                UNION SELECT t.entity, t.hull_id, d.seq FROM store.tombstones t
                JOIN deleted d ON t.entity = d.entity AND t.merged_into = d.hull_id)
            SELECT entity, hull_id, max(seq) AS seq FROM deleted GROUP BY ALL""",
    )


def add_users_of(session: Session, filters: Outgoing, accounts: str) -> int:
    """Add to feed_users those within the filter whose account is among the ids that `accounts` selects."""
    return int(
        session.one(f"""
            INSERT INTO feed_users SELECT hull_id, false FROM {USERS.table} ANTI JOIN feed_users USING (hull_id)
            WHERE account_id IN ({accounts}) AND {within_filter(filters, USERS)}""")
    )


def within_filter(filters: Outgoing, entity: Entity, segments: str = "segments") -> str:
    """SQL: whether a profile with this stored list of segments is within the filter."""
    names = filters.segments.get(entity.name)
    return "true" if names is None else in_any(names, segments)


def hub_id(session: Session) -> str:
    """The id that tells this hub from any other, for which its hull_ids and cursors mean nothing."""
    return str(session.one("SELECT id FROM store.hub"))


def _changed(session: Session, entity: Entity, filters: Mapping[str, list[str]], cursor: int) -> int:
    source, inside, was_inside, maybe_was = entity.table, "true", f"created_seq <= {cursor}", "false"
    if (names := filters.get(entity.name)) is not None:
        source += f" LEFT JOIN (FROM ({values_at(entity.name, cursor)}) WHERE field = 'segments') USING (hull_id)"
        inside = in_any(names)
        before = in_any(names, "CASE WHEN field IS NULL THEN segments ELSE old END")
        # Where history no longer reaches, each doubt is settled by sending more and removing more.
        known = cursor >= forgotten_seq(session)
        maybe_was = f"{was_inside} AND {before if known else bool(names)}"
        was_inside += f" AND {before if known else 'false'}"
    source += f" WHERE changed_seq > {cursor}"
    session.run(f"""INSERT INTO feed_gone SELECT '{entity.name}', hull_id, 'left', NULL
                    FROM {source} AND {maybe_was} AND NOT {inside}""")
    return session.table(
        f"feed_{entity.name}", f"SELECT hull_id, NOT ({was_inside}) AS entered FROM {source} AND {inside}"
    )


def _changed_events(session: Session, filters: Outgoing, cursor: int) -> int:
    named = f"list_contains({text_list(filters.events)}, event)" if isinstance(filters.events, list) else "true"
    changed, users = f"FROM store.events WHERE changed_seq > {cursor} AND {named}", USERS.table
    if (names := filters.segments.get("users")) is None:
        return session.table("feed_events", f"SELECT hull_id, false AS entered {changed}")
    if cursor:  # so that the filter is asked only of these
        users = "feed_owners"
        session.table(users, f"SELECT hull_id, segments FROM {USERS.table} WHERE hull_id IN (SELECT user_id {changed})")
    inside = f"user_id IN (SELECT hull_id FROM {users} WHERE {in_any(names)})"
    count = session.table("feed_events", f"SELECT hull_id, false AS entered {changed} AND {inside}")
    # Only a filter lets a user with past events enter.
    if cursor and session.table("feed_entered", "SELECT hull_id AS user_id FROM feed_users WHERE entered"):
        count += session.one(f"""
            INSERT INTO feed_events SELECT hull_id, true FROM store.events SEMI JOIN feed_entered USING (user_id)
            WHERE changed_seq <= {cursor} AND {named}""")
    return count
