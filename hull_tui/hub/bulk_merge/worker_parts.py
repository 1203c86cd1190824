"""The steps of an import that workers can do: cleaning a piece, comparing digests, and writing new rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from hull_tui.hub.bulk_merge.clean_pieces import ImportRules, clean, cleaned_file, parquet_rows
from hull_tui.hub.bulk_merge.staged_rows import Staged
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.store.commits import Insert
from hull_tui.hub.store.schema import ATTRIBUTES_IN_A_PART
from hull_tui.hub.store.session import Session
from hull_tui.hub.workers.lake_files import LakeFiles
from hull_tui.hub.workers.lake_parts import Query, Save, workers_of
from hull_tui.hub.workers.part import Part
from hull_tui.spool import Column, Piece

_Comparison = Callable[[str, str], str]  # from SQL for the rows that were read, and for the stored digests


def cleaning_part(piece: Piece, columns: list[Column], rules: ImportRules, digests: bool) -> Part:
    return Part(partial(_clean, piece, columns, rules, digests), piece.path.parent, [piece.path])


def compare_on_workers(session: Session, table: str, compare: _Comparison, read: str, stored: str) -> bool:
    """Make the table of a comparison by digest, each worker for a share of the digests. Says whether that worked."""
    if not (workers := workers_of(session)):
        return False
    rows = session.one(f"SELECT count(*) FROM ({read})")
    if not (parts := workers.count_parts(rows)):
        return False
    share = f"hash(digest) % {parts}"
    with workers.folder.spool_folder() as folder:
        session.run(f"""COPY (SELECT *, {share} AS share FROM ({read})) TO {literal(str(folder / "digests"))} (
            format parquet, partition_by share, compression uncompressed, dictionary_size_limit 0)""")
        queries = []
        for number in range(parts):
            if not (files := list(folder.glob(f"digests/share={number}/*"))):
                return False
            own = f"(FROM {stored} WHERE {share} = {number})"
            queries.append(Query(partial(_compare, compare, [each.name for each in files], own), files))
        session.table(table, f"{compare(read, stored)} LIMIT 0")
        return workers.fill(session, table, queries, "Finding changed rows", rows)


def insert_on_workers(session: Session, staged: Staged) -> Insert | None:
    """The workers' way to insert staged rows. Wider ones would be sent again for each table that they go to."""
    if not (workers := workers_of(session)) or len(staged.values) > ATTRIBUTES_IN_A_PART:
        return None
    return LakeFiles(workers, "cleaned", [cleaned_file(each) for each in staged.spool.pieces], staged.spool.rows).insert


def _clean(
    piece: Piece, columns: list[Column], rules: ImportRules, digests: bool, session: Session, folder: Path
) -> None:
    path = folder / piece.path.name
    select = piece.select.replace(literal(str(piece.path)), literal(str(path)))
    clean(session, replace(piece, path=path, select=select), columns, rules, digests)


def _compare(compare: _Comparison, names: list[str], stored: str, session: Session, folder: Path, save: Save) -> None:
    save(compare(parquet_rows([folder / name for name in names]), stored))
