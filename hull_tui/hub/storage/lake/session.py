"""A session on the lake, with the few statements that DuckLake needs spelled otherwise."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from typing import Any

from hull_tui.errors import CommitError, UnstorableError
from hull_tui.hub.store.lake_faults import PLACEHOLDER, is_catalog_fault, is_unstorable
from hull_tui.hub.store.session import Session, edited_rows

RANGE_ROWS = 1_000_000
_REWRITTEN_SHARE = 0.2  # of a table's rows, from which on writing all is quicker than deleting them
_COMPRESSION = re.compile(r" USING COMPRESSION \w+")


class LakeSession(Session):
    def run(self, sql: str) -> list[Any]:
        import duckdb

        try:
            return super().run(sql)
        except duckdb.Error as error:
            if is_catalog_fault(error):  # so that nobody blames a segment or an item for it
                raise duckdb.IOException(str(error)) from None
            raise

    @contextmanager
    def transaction(self, keep: bool = True, read_only: bool = False) -> Iterator[None]:
        try:
            with super().transaction(keep, read_only):
                yield
        except CommitError as error:
            if is_unstorable(error.__cause__):
                raise UnstorableError from None
            raise

    def define(self, statements: str) -> None:
        self.run(_COMPRESSION.sub("", statements))

    @property
    def _alters_in_place(self) -> bool:
        return False  # DuckLake only widens a type, and leaves a dropped column's values in its files

    def check_storable(self, values: object) -> None:
        if re.search(PLACEHOLDER, repr(values)):
            raise UnstorableError

    def replace_rows(self, table: str, cells: list[str], edits: str) -> None:
        if not self._rewrite_if_many(table, cells, edits):
            self.table("new_rows", edited_rows(table, cells, edits))
            self.run(f"""
                DELETE FROM {table} WHERE hull_id IN (SELECT hull_id FROM new_rows);
                INSERT INTO {table} FROM new_rows;
                DROP TABLE new_rows""")

    def update_rows(self, table: str, values: dict[str, str], edits: str) -> None:
        if not self._rewrite_if_many(table, [f"{value} AS {column}" for column, value in values.items()], edits):
            super().update_rows(table, values, edits)

    def _rewrite_if_many(self, table: str, cells: list[str], edits: str) -> bool:
        """Write the whole table anew, range by range. DuckLake is slow to delete rows, and keeps each one in memory."""
        if (edited := self.one(f"SELECT count(*) FROM {edits}")) <= RANGE_ROWS:
            return False
        stored = self.one(f"SELECT count(*) FROM {table}")
        if not stored or edited < stored * _REWRITTEN_SHARE:
            return False
        self.run(f"CREATE TABLE {table}_rebuilt AS FROM {table} LIMIT 0")
        for start, end in self.id_ranges(table, ceil(stored / RANGE_ROWS)):
            old, new = (f"(FROM {each} WHERE hull_id >= {start} AND hull_id < {end})" for each in (table, edits))
            self.run(f"""INSERT INTO {table}_rebuilt {edited_rows(old, cells, new)}
                         UNION ALL FROM {old} ANTI JOIN {new} USING (hull_id)""")
        self._take_rebuilt(table)
        return True
