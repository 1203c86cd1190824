"""Deciding, table by table, whether the changes since its cursor are enough or all of it must be sent."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hull_tui.connectors.destinations.postgres import PostgresExporter
from hull_tui.connectors.destinations.postgres.columns import OVERFLOW
from hull_tui.connectors.destinations.postgres.layout import Layout
from hull_tui.connectors.destinations.postgres.tables import Mark, Table
from hull_tui.errors import HullError
from hull_tui.hub import feed
from hull_tui.hub.store.commits import head
from hull_tui.hub.store.history import forgotten_seq
from hull_tui.hub.store.schema import ACCOUNTS, ENTITIES, USERS, all_parts, attributes_of
from hull_tui.hub.store.session import Session


@dataclass(frozen=True)
class Plan:
    table: Table
    layout: Layout
    cursor: int  # 0: every row is sent, and whatever else the table has is deleted
    why_whole: str
    mark: Mark  # to leave on the table, once it has its fingerprint
    linkable: str  # SQL for the only accounts that its users may name; empty for any


def layout_of(session: Session, table: Table, settings: PostgresExporter, replaying: bool = False) -> Layout:
    if table.entity not in ENTITIES:
        return Layout(table, {}, "all", replaying)
    choice = settings.chosen_attributes(table.entity)
    return Layout(table, attributes_of(session, ENTITIES[table.entity]), choice, replaying)


def plan(session: Session, table: Table, settings: PostgresExporter, connector_id: str, mode: str = "sync") -> Plan:
    layout, filters = layout_of(session, table, settings, mode == "replay"), _filters(table, settings)
    if OVERFLOW in layout.columns and OVERFLOW in table.columns and not (table.mark and table.mark.has_overflow):
        raise HullError(f"{table} needs a column {OVERFLOW}, and has one of yours.", "Rename yours.")
    why_whole = "everything was asked for" if mode == "everything" else _why_whole(session, layout, filters)
    cursor = table.mark.cursor if table.mark and not why_whole else 0
    newest = head(session)
    mark = Mark(
        hub=feed.hub_id(session),
        connector=connector_id,
        entity=table.entity,
        cursor=cursor if mode == "replay" else newest,
        written=newest,
        written_time=_time_of(session, newest),
        filters=filters,
        sent=layout.sent,
        slots=[*layout.slots.values(), *layout.abandoned],
        has_overflow=OVERFLOW in layout.columns,
        fingerprint=[],
    )
    return Plan(table, layout, cursor, why_whole, mark, _accounts_within(settings) if table.needs_accounts else "")


def with_feeds(
    session: Session, plans: list[Plan], settings: PostgresExporter, replay: feed.Replay | None = None
) -> Iterator[list[tuple[Plan, int]]]:
    """The plans that share a feed, with their counts of rows, while the feed's tables hold what they are to send."""
    if replay:
        counts = feed.select_replay(session, settings, replay).counts
        if any(each.linkable for each in plans):
            counts["accounts"] += _add_accounts_of_users(session, settings)
        yield [(each, counts[each.table.entity]) for each in plans]
        return
    for cursor in {each.cursor for each in plans}:
        counts = feed.select(session, settings, cursor).counts
        for each in plans:
            if each.linkable and each.cursor == cursor > 0:
                counts["users"] += feed.add_users_of(session, settings, _accounts_come_and_gone(each))
        yield [(each, counts[each.table.entity]) for each in plans if each.cursor == cursor]


def gone(plan: Plan, entity: str) -> str:
    """SQL for the ids of `entity` that left since the plan's cursor."""
    ids = f"SELECT hull_id FROM feed_gone WHERE entity = '{entity}'"
    if _was_replayed(plan):
        # The feed does not know of someone who entered, was replayed and left again.
        stored = ENTITIES[entity].table if entity in ENTITIES else "store.events"
        ids += f" UNION ALL SELECT hull_id FROM {stored} WHERE changed_seq > {plan.cursor}"
    return f"({ids}) EXCEPT SELECT hull_id FROM feed_{entity}"


def _was_replayed(plan: Plan) -> bool:
    return plan.table.mark is not None and plan.table.mark.written > plan.cursor > 0


def _accounts_within(settings: PostgresExporter) -> str:
    return f"SELECT hull_id FROM {ACCOUNTS.table} WHERE {feed.within_filter(settings, ACCOUNTS)}"


def _accounts_come_and_gone(plan: Plan) -> str:
    """SQL for the accounts whose users must be linked or unlinked, although these did not change."""
    return f"({gone(plan, 'accounts')}) UNION SELECT hull_id FROM feed_accounts WHERE entered OR {_was_replayed(plan)}"


def _add_accounts_of_users(session: Session, settings: PostgresExporter) -> int:
    """Add to a replay the accounts that its users name, which the warehouse may not have yet."""
    return int(
        session.one(f"""
            INSERT INTO feed_accounts SELECT hull_id, true FROM ({_accounts_within(settings)})
            ANTI JOIN feed_accounts USING (hull_id)
            WHERE hull_id IN (SELECT account_id FROM {USERS.table} SEMI JOIN feed_users USING (hull_id))""")
    )


def _filters(table: Table, settings: PostgresExporter) -> dict[str, Any]:
    keys = {"users": ["user_segments"], "accounts": ["account_segments"], "events": ["user_segments", "events"]}
    filters = {key: getattr(settings, key) for key in keys[table.entity]}
    if table.needs_accounts:
        filters["account_segments"] = settings.account_segments
    return {key: sorted(names) for key, names in filters.items() if isinstance(names, list)}


def _why_whole(session: Session, layout: Layout, filters: dict[str, Any]) -> str:
    table, mark = layout.table, layout.table.mark
    if not mark or not mark.cursor:
        return "it has not been filled yet"
    if mark.fingerprint != table.fingerprint:
        return "it was emptied, restored or rewritten"
    if mark.written_time != _time_of(session, mark.written):
        return "the hub was restored from a backup"
    if mark.filters != filters:
        return "its filter changed"
    if _columns_changed(session, layout, mark):
        return "its columns changed"
    return ""


def _columns_changed(session: Session, layout: Layout, mark: Mark) -> bool:
    """Whether rows that did not change in the hub would now be written differently."""
    sent, added = layout.sent, layout.added
    if layout.retyped or not mark.sent.items() <= sent.items():
        return True
    if any(column not in layout.slots or layout.slots[column].attribute in mark.sent for column in added):
        return True
    if not sent:
        return False
    # An attribute may have been dropped and imported again, and look as it did.
    entity = ENTITIES[layout.table.entity]
    born = f"SELECT name FROM store.retypings WHERE entity = '{entity.name}' AND kind IS NULL AND seq > {mark.written}"
    if mark.written < forgotten_seq(session) or any(name in mark.sent for (name,) in session.run(born)):
        return True
    attributes = attributes_of(session, entity)
    return any(
        session.any(
            f"{all_parts(entity, {name: attributes[name]})}"
            f" WHERE changed_seq <= {mark.cursor} AND {attributes[name].column} IS NOT NULL"
        )
        for name in sent.keys() - mark.sent.keys()
    )


def _time_of(session: Session, seq: int) -> int:
    return int(session.one(f"SELECT coalesce(max(epoch_us(time)), 0) FROM store.commits WHERE seq = {seq}"))
