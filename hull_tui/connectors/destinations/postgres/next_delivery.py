"""What the next delivery will do, judged from the copy of the tables' state that the last one left in the journal."""

from dataclasses import asdict, replace
from itertools import chain
from typing import Any

from hull_tui.connectors.destinations.postgres import PostgresExporter
from hull_tui.connectors.destinations.postgres.columns import OVERFLOW
from hull_tui.connectors.destinations.postgres.plans import Plan, gone, layout_of, plan, with_feeds
from hull_tui.connectors.destinations.postgres.tables import Table, named_tables
from hull_tui.hub import feed
from hull_tui.hub.store.commits import head
from hull_tui.hub.store.session import Session
from hull_tui.journal import Journal


def bookmark(settings: PostgresExporter, tables: list[Table]) -> dict[str, Any]:
    cursor = min(table.mark.cursor if table.mark else 0 for table in tables)
    return {"cursor": cursor, "database": _address(settings), "tables": [asdict(table) for table in tables]}


def backlog(journal: Journal, session: Session, name: str, settings: PostgresExporter) -> feed.Feed:
    """Segments must be current."""
    connector_id = journal.revisions.connector_id(name)
    plans = [plan(session, table, settings, connector_id) for table in _remembered(journal, name, settings)]
    counts, leaving = {each.table.entity: 0 for each in plans}, 0
    for each, rows in chain.from_iterable(with_feeds(session, plans, settings)):
        counts[each.table.entity] = rows
        leaving += session.one(f"SELECT count(*) FROM ({gone(each, each.table.entity)})")
    leaving += sum(_leaving_whole(session, each, settings) for each in plans if not each.cursor)
    return feed.Feed(head(session), counts, leaving)


def column_map(journal: Journal, session: Session, name: str, settings: PostgresExporter) -> list[tuple[str, str, str]]:
    """The entity, name and destination of each attribute that is sent."""
    found = []
    for table in _remembered(journal, name, settings):
        layout = layout_of(session, table, settings)
        if layout.created_at:
            found.append((table.entity, "created_at", "created_at"))
        found += [
            (table.entity, each.attribute.name, each.home or f"{OVERFLOW} → {each.name}") for each in layout.routes
        ]
    return found


def _leaving_whole(session: Session, plan: Plan, settings: PostgresExporter) -> int:
    """About how many rows a table that is sent whole will lose: those of its old filter that the new one lacks."""
    mark, entity = plan.table.mark, plan.table.entity
    if not mark or not mark.cursor:
        return 0
    filters = {key: mark.filters.get(key, "all") for key in ("user_segments", "account_segments", "events")}
    before = replace(settings, **filters)
    feed.select(session, before, mark.cursor)
    session.table("maybe_leaving", gone(plan, entity))
    feed.select(session, before, 0)
    session.run(f"INSERT INTO maybe_leaving SELECT hull_id FROM feed_{entity}")
    feed.select(session, settings, 0)
    return int(session.one(f"SELECT count(*) FROM (FROM maybe_leaving EXCEPT SELECT hull_id FROM feed_{entity})"))


def _remembered(journal: Journal, name: str, settings: PostgresExporter) -> list[Table]:
    last = journal.runs.bookmark(name)
    tables = map(Table.read, last["tables"]) if last.get("database") == _address(settings) else []
    known = {(table.entity, table.sql): table for table in tables}
    return [known.get((table.entity, table.sql), table) for table in named_tables(settings)]


def _address(settings: PostgresExporter) -> list[str | int]:
    database = settings.database
    return [database.ssh.host, database.host, database.effective_port, database.name]
