"""Digesting a spool's pieces, and making new pieces of chosen rows. Like cleaning, this needs no hub."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from pathlib import Path
from uuid import uuid4

from hull_tui.hub.bulk_merge.clean_pieces import cleaned_file, digest_sql, parquet_rows, rows_of, write_parquet
from hull_tui.hub.sql.literals import unnested
from hull_tui.hub.store.session import Session
from hull_tui.spool import PIECE_ROWS, Column, Piece, Spool
from hull_tui.spool.digests import numbered_rows
from hull_tui.spool.writer import PIECE_BYTES


def digest_file(piece: Piece) -> Path:
    return piece.path.with_suffix(".digests")


def digest_selected(session: Session, piece: Piece, columns: list[Column]) -> None:
    """Digest a piece that has a `select`. The file has its rows too, as picking from there is faster."""
    session.make_room(len(columns), piece.longest_row)
    select = f"SELECT *, {digest_sql(len(columns))} AS digest FROM {rows_of(piece, len(columns))}"
    write_parquet(session, select, digest_file(piece), piece, len(columns))


def row_digests(spool: Spool) -> str:
    """SQL for `row` and `digest` of all rows. A piece with a `select` may have been digested as it was cleaned."""
    selects = []
    if texts := [each for each in spool.pieces if not each.select]:
        row = f"{[each.rows_before + 1 for each in texts]}[file_index::BIGINT + 1] + file_row_number"
        selects.append(f"SELECT {row} AS row, digest {parquet_rows(list(map(digest_file, texts)))}")
    if others := [each for each in spool.pieces if each.select]:
        files = [digest_file(each) if digest_file(each).exists() else cleaned_file(each) for each in others]
        selects.append(f"SELECT row, digest {parquet_rows(files)}")
    return " UNION ALL ".join(selects)


def picked(spool: Spool, starts: Mapping[Piece, "array[int]"], numbers: list[int]) -> Iterator[Piece]:
    """Pieces with only these rows, whose numbers ascend. There is at least one, and few, as each costs time."""
    folder, longest = spool.pieces[0].path.parent, max(piece.longest_row for piece in spool.pieces) + 32
    texts: list[bytes] = []
    files: list[Path] = []
    size = first = end = 0
    for piece in spool.pieces:
        start, end = end, bisect_right(numbers, piece.rows_before + piece.rows)
        if end > start:
            size += piece.path.stat().st_size * (end - start) // piece.rows
            if piece.select:
                files.append(digest_file(piece))
            else:
                texts.append(numbered_rows(piece, starts[piece], numbers[start:end]))
        if piece is spool.pieces[-1] or size >= PIECE_BYTES or end - first >= PIECE_ROWS:
            path, select = folder / f"{uuid4().hex}.picked", ""
            path.write_bytes(b"".join(texts))
            if files:
                select = f"{parquet_rows(files)} WHERE row IN (SELECT {unnested(numbers[first:end], 'BIGINT')})"
            yield Piece(path, 0, end - first, longest, select, is_numbered=True)
            texts, files, size, first = [], [], 0, end
