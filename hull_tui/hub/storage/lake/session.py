"""A session on the lake, with the few statements that DuckLake needs spelled otherwise."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hull_tui.errors import CommitError, UnstorableError
from hull_tui.hub.store.lake_faults import PLACEHOLDER, is_catalog_fault, is_unstorable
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

    @property
    def _alters_in_place(self) -> bool:
        return False  # DuckLake only widens a type, and leaves a dropped column's values in its files

    def check_storable(self, values: object) -> None:
        if re.search(PLACEHOLDER, repr(values)):
            raise UnstorableError

    def replace_rows(self, table: str, select: str, row_ids: str) -> None:
        self.table("new_rows", select)
        self.run(f"""
            DELETE FROM {table} WHERE hull_id IN (SELECT hull_id FROM new_rows);
            INSERT INTO {table} FROM new_rows;
            DROP TABLE new_rows""")
