"""A session on the lake, with the few statements that DuckLake needs spelled otherwise."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hull_tui.errors import CommitError, UnstorableError
from hull_tui.hub.store.lake_faults import is_catalog_fault, is_unstorable
from hull_tui.hub.store.session import Session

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

    def retype(self, table: str, column: str, sql_type: str, value: str) -> None:
        self._rebuild(table, f"* REPLACE (CAST({value} AS {sql_type}) AS {column})")

    def drop_columns(self, table: str, columns: list[str]) -> None:
        self._rebuild(table, f"* EXCLUDE ({', '.join(columns)})")  # DROP COLUMN would leave the values in the files

    def replace_rows(self, table: str, select: str, row_ids: str) -> None:
        self.table("new_rows", select)
        self.run(f"""
            DELETE FROM {table} WHERE hull_id IN (SELECT hull_id FROM new_rows);
            INSERT INTO {table} FROM new_rows;
            DROP TABLE new_rows""")

    def _rebuild(self, table: str, columns: str) -> None:
        # CREATE OR REPLACE would delete the files that this transaction has written before it has read them.
        self.run(f"""
            CREATE TABLE {table}_rebuilt AS SELECT {columns} FROM {table};
            DROP TABLE {table};
            ALTER TABLE {table}_rebuilt RENAME TO {table.rpartition(".")[2]}""")
