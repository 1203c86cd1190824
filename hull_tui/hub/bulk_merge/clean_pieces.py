"""Cleaning a piece of the spool into a Parquet file: typed values, clean identifiers, and reasons for rejects.

This needs no hub, so it can go on while the source still sends rows.
"""

from dataclasses import dataclass
from pathlib import Path

from hull_tui.hub.bulk_merge.columns import DELETED, PROFILES, clean_name, roles
from hull_tui.hub.identity.clean_identifiers import FREE_MAIL, NO_EVENT_NAME, IdentifierCleaner, any_identifier
from hull_tui.hub.sql import identifiers, times
from hull_tui.hub.sql.casts import TIMES, without_half_emoji
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.sql.values import ValueType, without_padding
from hull_tui.hub.store import claims
from hull_tui.hub.store.lake_faults import PLACEHOLDER
from hull_tui.hub.store.session import Session
from hull_tui.spool import PIECE_ROWS, Column, Kind, Piece, Spool

_READ_DIRECTLY = (Kind.INTEGER, Kind.FLOAT, Kind.BOOLEAN)
_NO_IDENTIFIERS = {"event", "timestamp", DELETED}
_UNSTORABLE = "holds one of DuckLake's placeholders, which a lake cannot store"


@dataclass(frozen=True)
class ImportRules:
    """How to read and apply one source's rows."""

    entity: str
    overwrite: bool = True
    id_prefix: str = ""
    zone: str = "UTC"
    extra_placeholders: tuple[str, ...] = ()
    for_lake: bool = False


class SpoolLayout:
    """Where a query's columns are. The spool's are c0, c1 and so on, and the cleaned value of c0 is v_c0."""

    def __init__(self, columns: list[Column], entity: str) -> None:
        self.raw = {clean_name(each.name): (f"c{number}", each.kind) for number, each in enumerate(columns)}
        self.special = {name: source for name, source in self.raw.items() if name in roles(entity)}
        self.others = {name: source for name, source in self.raw.items() if name not in self.special}
        self.renamed = {name: "contact" if name in ("email", "domain") else name for name in self.special}
        self.raw_special = {self.renamed[name]: source for name, source in self.special.items()}
        self.dated = {name: column for name, (column, kind) in self.others.items() if kind in TIMES}


def cleaned_file(piece: Piece) -> Path:
    return piece.path.with_suffix(".parquet")


def cleaned_rows(spool: Spool) -> str:
    return parquet_rows([cleaned_file(piece) for piece in spool.pieces])


def parquet_rows(files: list[Path]) -> str:
    return f"FROM read_parquet([{', '.join(literal(str(file)) for file in files)}], hive_partitioning = false)"


def digest_sql(columns: int) -> str:
    """SQL for the digest of a row that a piece's `select` gives. A sort key tells any two rows apart."""
    cells = ", ".join(f"c{number}, 'asc nulls last'" for number in range(columns))
    return f"md5(create_sort_key({cells}))::UUID"


def clean(session: Session, piece: Piece, columns: list[Column], rules: ImportRules, digests: bool = False) -> None:
    """Write the piece's cleaned rows to its Parquet file. A file leaves the memory to the joins."""
    session.make_room(len(columns), piece.longest_row)
    layout, file, rows = SpoolLayout(columns, rules.entity), cleaned_file(piece), rows_of(piece, len(columns))
    direct = {column: ValueType(kind).sql for column, kind in layout.others.values() if kind in _READ_DIRECTLY}
    if digests:
        typed = ", ".join(["row AS row", *(f"{column}::{sql} AS {column}" for column, sql in direct.items())])
        rows = f"(SELECT * REPLACE ({typed}) FROM (SELECT *, {digest_sql(len(columns))} AS digest FROM {rows}))"
    else:
        rows = rows_of(piece, len(columns), direct)
    write_parquet(session, cleaning_sql(rows, layout, rules), file, piece, len(columns))
    if "contact" in layout.raw_special and (
        respelled := _cleaner(rules).clean_unusual(session, f"({parquet_rows([file])})")
    ):
        reason = f"coalesce(reason, {_first_of(_identifier_faults(rules.entity, layout.raw_special))})"
        draft = file.with_suffix(".respelled")
        select = f"SELECT * REPLACE ({reason} AS reason) FROM {respelled} ORDER BY row"
        write_parquet(session, select, draft, piece, len(columns))
        draft.replace(file)


def cleaning_sql(source: str, layout: SpoolLayout, rules: ImportRules) -> str:
    raw = layout.raw_special
    cleaned = [f"{_special_value(name, *raw[name], rules.zone)} AS {name}" for name in raw if name in _NO_IDENTIFIERS]
    cleaned += [
        f"{identifiers.unwrapped(*raw['contact'])} IS NULL AS clears" if "contact" in raw else "false AS clears"
    ]
    cleaned += [f"{_value(column, kind, rules.zone)} AS v_{column}" for column, kind in layout.others.values()]
    cleaned += [f"{column} IS NOT NULL AS had_{column}" for column in layout.dated.values()]
    rows = _cleaner(rules).clean_plain(f"(SELECT *, {', '.join(cleaned)} FROM {source})", raw)
    as_read = ", ".join(f"{literal(name)}, {column}" for name, (column, _) in layout.raw.items())
    faults = _faults(layout.special, _identifier_faults(rules.entity, raw))
    reason = _first_of(faults | _lake_faults(layout) if rules.for_lake else faults)
    return f"""SELECT COLUMNS(lambda name: NOT regexp_full_match(name, 'c\\d+')),
                      CASE WHEN reason IS NOT NULL OR contact_as_sent IS NOT NULL
                          THEN json_object({as_read})::VARCHAR END AS as_read
               FROM (SELECT *, {reason} AS reason FROM {rows})"""


def write_parquet(session: Session, select: str, target: Path, piece: Piece, columns: int) -> None:
    session.run(f"""COPY ({select}) TO {literal(str(target))} (
        format parquet, compression uncompressed, dictionary_size_limit 0, write_bloom_filter false,
        row_group_size {_row_group_size(piece, columns)})""")


def _cleaner(rules: ImportRules) -> IdentifierCleaner:
    return IdentifierCleaner(PROFILES[rules.entity], rules.id_prefix, rules.extra_placeholders)


def _row_group_size(piece: Piece, columns: int) -> int:
    """The rows in a Parquet group. A group is gathered in memory, so the wider the rows, the fewer."""
    row_bytes = piece.path.stat().st_size // max(piece.rows, 1) + 16 * columns
    return next((rows for rows in (PIECE_ROWS, PIECE_ROWS // 3) if rows * row_bytes <= 12_000_000), 2048)


def rows_of(piece: Piece, count: int, types: dict[str, str] | None = None) -> str:
    """SQL for the piece's columns, which are text unless they have one of `types`, and for each one's `row`."""
    columns = {f"c{number}": "VARCHAR" for number in range(count)} | (types or {})
    if piece.is_numbered:
        return _reader(piece, {"row": "BIGINT"} | columns)
    return f"(SELECT *, {piece.rows_before} + row_number() OVER () AS row FROM {_reader(piece, columns)})"


def _reader(piece: Piece, columns: dict[str, str]) -> str:
    if not piece.rows:
        return f"(SELECT {', '.join(f'NULL::{sql} AS {name}' for name, sql in columns.items())} LIMIT 0)"
    if piece.select:
        return (
            f"(SELECT {', '.join(f'{name}::{sql} AS {name}' for name, sql in columns.items())} FROM ({piece.select}))"
        )
    line = max(2_000_000, piece.longest_row + 1024)
    # The parallel reader guesses where a row starts, and takes a line within a value for one.
    return f"""read_csv({literal(str(piece.path))}, columns = {columns}, auto_detect = false, header = false,
        delim = ',', quote = '"', escape = '"', new_line = '\\n', allow_quoted_nulls = false, hive_partitioning = false,
        max_line_size = {line}, buffer_size = {max(10_000_000, 2 * line)}, parallel = false)"""


def _special_value(name: str, text: str, kind: Kind, zone: str) -> str:
    if name == "timestamp":
        if kind not in TIMES:
            return times.any_instant(text, zone)
        return f"CASE WHEN NOT ends_with({text}, 'infinity') THEN {times.spooled_instant(text, zone)} END"
    text = identifiers.trimmed(identifiers.unwrapped(text, kind))
    return text if name == "event" else f"TRY_CAST(coalesce({without_padding(text)}, 'false') AS BOOLEAN)"


def _value(column: str, kind: Kind, zone: str) -> str:
    if kind is Kind.DATE:
        return times.spooled_date(column)
    if kind is Kind.JSON:
        return without_half_emoji(column)
    return times.spooled_instant(column, zone) if kind is Kind.TIMESTAMP else column


def _identifier_faults(entity: str, raw: dict[str, tuple[str, Kind]]) -> dict[str, str]:
    """The faults of a row that identifies nobody, with their reasons."""
    unidentified = " AND ".join(f"{column} IS NULL" for column in claims.IDENTIFIERS if column in raw) or "true"
    unusable = f"no usable {any_identifier(PROFILES[entity])}"
    return {
        f"{unidentified} AND is_free_mail": FREE_MAIL,
        f"{unidentified} AND has_placeholder": f"{unusable}, only a placeholder",
        unidentified: unusable,
    }


def _faults(special: dict[str, tuple[str, Kind]], unidentified: dict[str, str]) -> dict[str, str]:
    reasons = {
        f"contains({column}, chr(0))": f"{name} holds a NUL character"
        for name, (column, kind) in special.items()
        if kind is Kind.TEXT
    }
    reasons |= unidentified
    if DELETED in special:
        reasons[f"{DELETED} IS NULL"] = f"{DELETED} is not true or false"
    if "event" in special:
        reasons["event IS NULL"] = NO_EVENT_NAME
    if "timestamp" in special:
        reasons[f"{special['timestamp'][0]} IS NULL"] = "no timestamp"
        reasons["timestamp IS NULL"] = f"the timestamp {times.NOT_A_TIME}"
        reasons[f"NOT {times.in_range('timestamp')}"] = "the timestamp is outside the years 1 to 9999"
    return reasons


def _lake_faults(layout: SpoolLayout) -> dict[str, str]:
    """Once stored, such a text would fail every rewrite of its file, as for an erasure."""
    faults = {}
    for name, (column, kind) in layout.raw.items():
        if kind in (Kind.TEXT, Kind.JSON):
            is_used = f"NOT {DELETED}" if DELETED in layout.special and name in layout.others else "true"
            has_one = f"contains({column}, '{{') AND regexp_matches({column}, '{PLACEHOLDER}')"
            faults[f"{is_used} AND {has_one}"] = f"{name} {_UNSTORABLE}"
    return faults


def _first_of(reasons: dict[str, str]) -> str:
    return f"CASE {' '.join(f'WHEN {fault} THEN {literal(reason)}' for fault, reason in reasons.items())} END"
