"""Writing spools to their tables, inside the delivery's transaction."""

from collections.abc import Callable

from psycopg.sql import quote

from hull_tui.connectors.destinations.postgres import ddl
from hull_tui.connectors.destinations.postgres.catalog import has_schema
from hull_tui.connectors.destinations.postgres.spool_files import TableSpool
from hull_tui.connectors.destinations.postgres.warehouse import Warehouse
from hull_tui.connectors.runner import Progress
from hull_tui.hub.sql.literals import quoted


class Loader:
    """Writes a delivery to the warehouse.

    In a dry run it notes the statements and counts the deletions, and writes only to temporary tables.
    """

    def __init__(self, warehouse: Warehouse, dry: bool, replaying: bool, report: Callable[[Progress], None]) -> None:
        self.statements: list[str] = []
        self.deleted = 0
        self._warehouse = warehouse
        self._dry = dry
        self._replaying = replaying
        self._report = report
        self._sent = self._total = 0

    def load(self, spools: list[TableSpool]) -> None:
        self._total = sum(table_spool.rows for table_spool in spools)
        schema = spools[0].plan.table.schema
        if not has_schema(self._warehouse, schema):
            self._define(f"CREATE SCHEMA {quoted(schema)}")
        existing = [table_spool for table_spool in spools if table_spool.plan.table.mark]
        for table_spool in spools:
            if table_spool.plan.table.mark:
                self._stage(table_spool)
            else:
                self._create(table_spool)
        if any(table_spool.plan.table.foreign_keys for table_spool in existing) and not self._dry:
            self._write_together(existing)
        else:
            self._write_in_turn(existing)

    def _write_in_turn(self, spools: list[TableSpool]) -> None:
        # Altering a table shuts its readers out until the commit, so that comes last.
        waiting = []
        for table_spool in spools:
            self._delete(table_spool)
            if ddl.alteration(table_spool.plan.layout):
                waiting.append(table_spool)
            else:
                self._upsert(table_spool)
        self._alter(waiting)
        for table_spool in waiting:
            self._upsert(table_spool)

    def _write_together(self, spools: list[TableSpool]) -> None:
        """Write all tables in one statement, at whose end PostgreSQL checks foreign keys and runs their actions.

        No order of several would do: a merge's loser must outlast its events' move, yet be gone before the survivor
        takes its email, on which there may be a unique index.
        """
        steps, counts = [], []
        for table_spool in spools:
            entity, count = table_spool.plan.table.entity, "0"
            if doomed := self._doomed(table_spool):
                steps.append(f"deleted_{entity} AS (DELETE {doomed} RETURNING 1)")
                counts.append(count := f"(SELECT count(*) FROM deleted_{entity})")
            if table_spool.rows:
                # Needing the count is what makes the deletion run first.
                steps.append(f"written_{entity} AS ({self._upsertion(table_spool, f'{count} >= 0')})")
        self._alter(spools)
        if steps:
            self._report(Progress("Writing", self._sent, self._total))
            self.deleted += self._warehouse.run(f"WITH {', '.join(steps)} SELECT {' + '.join(counts) or 0}")[0][0]

    def _alter(self, spools: list[TableSpool]) -> None:
        due = [(each.plan.table, statement) for each in spools if (statement := ddl.alteration(each.plan.layout))]
        if due and not self._dry:
            self._report(Progress("Waiting for the warehouse's readers", self._sent, self._total))
            self._warehouse.lock([table for table, _ in due], "ACCESS EXCLUSIVE")
        for _, statement in due:
            self._define(statement)

    def _define(self, statement: str) -> None:
        self.statements.append(statement)
        if not self._dry:
            self._warehouse.run(statement)

    def _create(self, table_spool: TableSpool) -> None:
        self._define(ddl.creation(table_spool.plan.layout))
        if not self._dry:
            table = table_spool.plan.table.sql
            for name, value in table_spool.shared.items():
                self._warehouse.run(f"ALTER TABLE {table} ALTER {quoted(name)} SET DEFAULT {quote(value)}")
            self._send(table_spool, table, freeze=True)
            for name in table_spool.shared:
                self._warehouse.run(f"ALTER TABLE {table} ALTER {quoted(name)} DROP DEFAULT")
        for statement in ddl.indexing(table_spool.plan.table):
            self._define(statement)

    def _stage(self, table_spool: TableSpool) -> None:
        if table_spool.rows:
            self._temporary(_staged(table_spool), table_spool.columns)
            self._send(table_spool, _staged(table_spool))

    def _temporary(self, name: str, columns: dict[str, str]) -> None:
        self._warehouse.run(f"CREATE TEMP TABLE {name} ({ddl.definitions(columns)}) ON COMMIT DROP")

    def _send(self, table_spool: TableSpool, table: str, freeze: bool = False) -> None:
        def on_rows(rows: int) -> None:
            self._sent += rows
            self._report(Progress("Sending", self._sent, self._total))

        if table_spool.rows:
            target = f"{table} ({', '.join(map(quoted, table_spool.columns))})"
            self._warehouse.copy(target, (piece.written.result() for piece in table_spool.pieces), on_rows, freeze)

    def _delete(self, table_spool: TableSpool) -> None:
        if not (doomed := self._doomed(table_spool)):
            return
        if self._dry:
            self.deleted += self._warehouse.run(f"SELECT count(*) {doomed}")[0][0]
        else:
            self.deleted += self._warehouse.change(f"DELETE {doomed}")

    def _doomed(self, table_spool: TableSpool) -> str | None:
        """Upload the ids that are gone, and return the FROM and WHERE of the rows to delete, if there can be any."""
        table = table_spool.plan.table
        if self._replaying or (table_spool.plan.cursor and not table_spool.gone):
            return None
        conditions = ["true"]
        if table_spool.gone:
            gone = f"pg_temp.hull_gone_{table.entity}"
            self._temporary(gone, {"id": "bigint", "user_id": "bigint"})
            self._warehouse.copy(gone, [table_spool.gone_file])
            self._warehouse.run(f"ANALYZE {gone}")  # or a few ids may be sought by reading the whole table
            theirs = f" UNION ALL SELECT e.id FROM {table.sql} e JOIN {gone} USING (user_id)"
            conditions.append(f"id IN (SELECT id FROM {gone}{theirs if table.entity == 'events' else ''})")
        if table_spool.rows:
            conditions.append(f"NOT EXISTS (SELECT FROM {_staged(table_spool)} staged WHERE staged.id = stored.id)")
        return f"FROM {table.sql} stored WHERE {' AND '.join(conditions)}"

    def _upsert(self, table_spool: TableSpool) -> None:
        if table_spool.rows and not self._dry:
            self._report(Progress("Writing", self._sent, self._total))
            self._warehouse.run(self._upsertion(table_spool))

    def _upsertion(self, table_spool: TableSpool, condition: str = "true") -> str:
        names = [quoted(name) for name in table_spool.columns]
        values = ", ".join(f"{name} = excluded.{name}" for name in names[1:])
        old, new = (", ".join(f"{row}.{name}" for name in names) for row in ("stored", "excluded"))
        return f"""
            INSERT INTO {table_spool.plan.table.sql} AS stored ({", ".join(names)})
            SELECT * FROM {_staged(table_spool)} WHERE {condition}
            ON CONFLICT (id) DO UPDATE SET {values}, "updatedAt" = now()
            WHERE {"true" if self._replaying else f"({old}) IS DISTINCT FROM ({new})"}"""


def _staged(table_spool: TableSpool) -> str:
    return f"pg_temp.hull_staged_{table_spool.plan.table.entity}"
