"""Deleting from the warehouse what the hub has deleted, while every other change has to wait."""

from pathlib import Path

from hull_tui.connectors.destinations.postgres import PostgresExporter, catalog
from hull_tui.connectors.destinations.postgres.copy_files import write_rows
from hull_tui.connectors.destinations.postgres.plans import plan
from hull_tui.connectors.destinations.postgres.tables import Table
from hull_tui.connectors.destinations.postgres.warehouse import Warehouse
from hull_tui.connectors.runner import Job
from hull_tui.hub import feed

_DELETED = "pg_temp.hull_deleted"


def send_deletions(
    job: Job, settings: PostgresExporter, warehouse: Warehouse, tables: list[Table], folder: Path
) -> int:
    """Send only the deletions.

    Returns the count of rows deleted. No cursor moves, so the next whole delivery misses nothing.
    """
    file, existing = folder / "deleted", {table.entity: table for table in tables if table.mark}
    if not _spool(job, settings, list(existing.values()), file):
        return 0
    with warehouse.transaction(keep=True):
        catalog.claim(warehouse, settings, tables)
        warehouse.run(f"CREATE TEMP TABLE {_DELETED} (entity text, id bigint) ON COMMIT DROP")
        warehouse.copy(_DELETED, [file])
        warehouse.run(f"ANALYZE {_DELETED}")
        deleted = _delete(warehouse, existing)
        for table in existing.values():
            # A fingerprint that was wrong already must stay so, since it has the table sent whole.
            if table.mark and table.mark.fingerprint == table.fingerprint:
                catalog.leave_mark(warehouse, table, table.mark)
    return deleted


def _spool(job: Job, settings: PostgresExporter, tables: list[Table], file: Path) -> int:
    if not tables:
        return 0
    connector_id = job.journal.revisions.connector_id(job.run.connector)
    with job.hub_turn() as session:
        plans = [plan(session, table, settings, connector_id) for table in tables]
        for each in plans:
            catalog.check_owner(each.table, each.mark)
        feed.select_deleted(session, min(each.cursor for each in plans))
        return write_rows(session, "SELECT entity, hull_id FROM feed_deleted", file)


def _delete(warehouse: Warehouse, tables: dict[str, Table]) -> int:
    """Deletes the rows that refer to others first, as foreign keys demand."""

    def where(column: str, entity: str) -> str:
        return f"WHERE {column} IN (SELECT id FROM {_DELETED} WHERE entity = '{entity}')"

    deleted = 0
    if events := tables.get("events"):
        deleted += warehouse.change(f"DELETE FROM {events.sql} {where('id', 'events')}")
        deleted += warehouse.change(f"DELETE FROM {events.sql} {where('user_id', 'users')}")
    if users := tables.get("users"):
        deleted += warehouse.change(f"DELETE FROM {users.sql} {where('id', 'users')}")
        if users.needs_accounts:
            link = '"accountId"'
            warehouse.run(f"""UPDATE {users.sql} SET {link} = NULL, "updatedAt" = now() {where(link, "accounts")}""")
    if accounts := tables.get("accounts"):
        deleted += warehouse.change(f"DELETE FROM {accounts.sql} {where('id', 'accounts')}")
    return deleted
