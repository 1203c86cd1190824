"""Having workers write an import's new rows as Parquet files, which the writer adds to the lake in its transaction.

A worker cannot see that transaction. So it gets the text of the writer's temporary views, and for its own range of
`row`, the cleaned files and the temporary tables that those views read.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from uuid import uuid4

from hull_tui.errors import HullError
from hull_tui.hub.sql.literals import literal, text_list
from hull_tui.hub.store.schema import LAKE_ROW_GROUP
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.user_sql import nodes_of
from hull_tui.hub.workers.lake_parts import LakeWorkers
from hull_tui.hub.workers.part import Part

PART_BYTES = 64_000_000  # of cleaned files
MOST_SHARED_ROWS = 1_000_000  # in a table without `row`, which goes whole with every part


@dataclass(frozen=True)
class _Range:
    condition: str
    files: list[Path]


@dataclass(frozen=True)
class _Rows:
    """A SELECT, and what it reads."""

    select: str
    views: dict[str, str]  # each after those that it reads
    types: dict[str, str]  # of the stored table's columns


@dataclass(frozen=True)
class LakeFiles:
    lake_workers: LakeWorkers
    view: str  # the temporary one that has all the files' rows
    files: Sequence[Path]
    rows: int

    def insert(self, session: Session, table: str, select: str) -> int | None:
        """Insert a SELECT that treats each `row` by itself, and count its rows. With None the caller has to."""
        workers = self.lake_workers.workers
        if not workers.would_take(self.rows):
            return None
        types = {name: sql for name, sql, *_ in session.run(f"DESCRIBE {table}")}
        nothing = ", ".join(f"NULL::{sql} AS {name}" for name, sql in types.items())
        select = select.replace(f"FROM {table} LIMIT 0", f"SELECT {nothing} LIMIT 0")
        sources = list(dict.fromkeys(self._sources(session, select)))
        views = {name: session.views[name] for name in sources if name in session.views and name != self.view}
        tables = [name for name in sources if name not in session.views]
        if self.view not in sources or any("." in name for name in tables):
            return None
        by_row = [name for name in tables if "row" in session.column(f"SELECT column_name FROM (DESCRIBE {name})")]
        shared = [name for name in tables if name not in by_row]
        count: int = session.one(f"SELECT count(*) FROM ({select})")
        is_worth_sending = workers.would_take(count) and 2 * count >= self.rows
        if not is_worth_sending or any(session.any(f"(FROM {each} OFFSET {MOST_SHARED_ROWS})") for each in shared):
            return None

        with self.lake_workers.folder.spool_folder() as folder:
            whole = {name: [_export(session, f"FROM {name}", folder / name)] for name in shared}
            parts, results = [], []
            for number, each in enumerate(self._ranges(session)):
                inputs = whole | {self.view: each.files}
                for name in by_row:
                    inputs[name] = [_export(session, f"FROM {name} WHERE {each.condition}", folder / f"{name}{number}")]
                selects = {
                    name: (files, "true" if name in shared else each.condition) for name, files in inputs.items()
                }
                results.append(folder / f"{number}.result")
                work = partial(_write, _Rows(select, views, types), selects, results[-1].name)
                parts.append(Part(work, folder, [file for files in inputs.values() for file in files]))
            if not workers.run(
                parts, lambda done: workers.report("Writing on workers", count * done // len(parts), count)
            ):
                return None
            self._add(session, table, results, count)
        return count

    def _sources(self, session: Session, select: str) -> Iterator[str]:
        """The tables and views that a SELECT reads, each view after its own."""
        tree = json.loads(session.one(f"SELECT json_serialize_sql({literal(select)})"))
        for node in nodes_of(tree["statements"]):
            if node.get("type") == "BASE_TABLE":
                name = f"{node['schema_name']}.{node['table_name']}".removeprefix(".")
                if name in session.views and name != self.view:
                    yield from self._sources(session, session.views[name])
                yield name

    def _ranges(self, session: Session) -> Iterator[_Range]:
        listed = text_list(map(str, self.files))
        spans = session.run(f"""SELECT max(row), min(row), filename
                                FROM read_parquet({listed}, filename = true, hive_partitioning = false)
                                GROUP BY filename ORDER BY ALL""")
        start = size = 0
        for end, _, file in spans:
            size += Path(file).stat().st_size
            if size >= PART_BYTES or end == spans[-1][0]:
                files = [Path(name) for last, first, name in spans if last > start and first <= end]
                yield _Range(f"row > {start} AND row <= {end}", files)
                start, size = end, 0

    def _add(self, session: Session, table: str, files: list[Path], count: int) -> None:
        rows = dict(session.run(f"SELECT file_name, num_rows FROM parquet_file_metadata({text_list(map(str, files))})"))
        if sum(rows.values()) != count:
            raise HullError(f"The workers wrote {sum(rows.values()):,} rows where there are {count:,}.")
        copies = {file: f"{self.lake_workers.lake.files}{uuid4()}.parquet" for file in files if rows[str(file)]}
        for file, copy in copies.items():
            content = f"SELECT content FROM read_blob({literal(str(file))})"
            session.run(f"COPY ({content}) TO {literal(copy)} (format blob, use_tmp_file false)")
        schema, name = table.split(".")
        session.run(f"""CALL ducklake_add_data_files(
            'hub', '{name}', {text_list(copies.values())}, schema => '{schema}', hive_partitioning => false)""")


def _export(session: Session, select: str, file: Path) -> Path:
    # A dictionary would take -0.0 for 0.0.
    options = "format parquet, compression uncompressed, dictionary_size_limit 0"
    session.run(f"COPY ({select}) TO {literal(str(file))} ({options})")
    return file


def _write(rows: _Rows, inputs: dict[str, tuple[list[Path], str]], name: str, session: Session, folder: Path) -> None:
    for view, (files, condition) in inputs.items():
        listed = text_list(str(folder / file.name) for file in files)
        session.view(view, f"FROM read_parquet({listed}, hive_partitioning = false) WHERE {condition}")
    for view, select in rows.views.items():
        session.view(view, select)
    given = session.column(f"SELECT column_name FROM (DESCRIBE {rows.select})")
    cells = ", ".join(f"{each if each in given else 'NULL'}::{sql} AS {each}" for each, sql in rows.types.items())
    options = f"format parquet, row_group_size {LAKE_ROW_GROUP}"
    session.run(f"COPY (SELECT {cells} FROM ({rows.select})) TO {literal(str(folder / name))} ({options})")
