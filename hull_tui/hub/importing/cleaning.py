"""From a piece of the spool to a Parquet file: typed values, clean identifiers, and a reason for each rejected row.

This needs no hub, so it can go on while the source still sends rows.
"""

from dataclasses import dataclass
from pathlib import Path

from hull_tui.hub.importing.columns import IDENTIFIERS, clean_name, one_of, roles
from hull_tui.hub.sql import identifiers, times
from hull_tui.hub.sql.quoting import literal
from hull_tui.hub.sql.values import ValueType
from hull_tui.hub.store.session import Session
from hull_tui.spool import PIECE_ROWS, Column, Kind, Piece

_READ_DIRECTLY = (Kind.INTEGER, Kind.FLOAT, Kind.BOOLEAN)


@dataclass(frozen=True)
class Rules:
    """How to read and apply one source's rows."""

    entity: str
    overwrite: bool = True
    id_prefix: str = ""
    zone: str = "UTC"


class Layout:
    """Where a query's columns are. The spool's are c0, c1 and so on, and the cleaned value of c0 is v_c0."""

    def __init__(self, columns: list[Column], entity: str) -> None:
        self.raw = {clean_name(each.name): (f"c{number}", each.kind) for number, each in enumerate(columns)}
        self.special = {name: source for name, source in self.raw.items() if name in roles(entity)}
        self.others = {name: source for name, source in self.raw.items() if name not in self.special}
        self.renamed = {name: "contact" if name in ("email", "domain") else name for name in self.special}
        self.dated = {
            name: column for name, (column, kind) in self.others.items() if kind in (Kind.DATE, Kind.TIMESTAMP)
        }


def cleaned_file(piece: Piece) -> Path:
    return piece.path.with_suffix(".parquet")


def clean(session: Session, piece: Piece, columns: list[Column], rules: Rules) -> None:
    """A file leaves the memory to the joins."""
    session.make_room(len(columns), piece.longest_row)
    layout = Layout(columns, rules.entity)
    cleaned = [f"{piece.rows_before} + row_number() OVER () AS row"]
    cleaned += [
        f"{_special(name, *source, rules)} AS {layout.renamed[name]}" for name, source in layout.special.items()
    ]
    cleaned += [f"{_value(column, kind, rules.zone)} AS v_{column}" for column, kind in layout.others.values()]
    cleaned += [f"{column} IS NOT NULL AS had_{column}" for column in layout.dated.values()]
    as_read = ", ".join(f"{literal(name)}, {column}" for name, (column, _) in layout.raw.items())
    session.run(f"""
        COPY (SELECT COLUMNS(lambda name: NOT regexp_full_match(name, 'c\\d+')),
                     CASE WHEN reason IS NOT NULL THEN json_object({as_read})::VARCHAR END AS as_read
              FROM (SELECT *, {_reason(rules.entity, layout.special, layout.renamed)} AS reason
                    FROM (SELECT *, {", ".join(cleaned)} FROM {_reader(piece, layout)})))
        TO {literal(str(cleaned_file(piece)))} (
            compression uncompressed, dictionary_size_limit 0, write_bloom_filter false,
            row_group_size {_row_group_size(piece, len(columns))})""")


def _row_group_size(piece: Piece, columns: int) -> int:
    """A group is gathered in memory, so the wider the rows, the fewer."""
    row_bytes = piece.path.stat().st_size // max(piece.rows, 1) + 16 * columns
    return next((rows for rows in (PIECE_ROWS, PIECE_ROWS // 3) if rows * row_bytes <= 12_000_000), 2048)


def _reader(piece: Piece, layout: Layout) -> str:
    columns = {column: "VARCHAR" for column, _ in layout.raw.values()}
    columns |= {column: ValueType(kind).sql for column, kind in layout.others.values() if kind in _READ_DIRECTLY}
    if not piece.rows:
        return f"(SELECT {', '.join(f'NULL::{sql} AS {name}' for name, sql in columns.items())} LIMIT 0)"
    line = max(2_000_000, piece.longest_row + 1024)
    # The parallel reader guesses where a row starts, and takes a line within a value for one.
    return f"""read_csv({literal(str(piece.path))}, columns = {columns}, auto_detect = false, header = false,
        delim = ',', quote = '"', escape = '"', new_line = '\\n', allow_quoted_nulls = false, hive_partitioning = false,
        max_line_size = {line}, buffer_size = {max(10_000_000, 2 * line)}, parallel = false)"""


def _special(name: str, text: str, kind: Kind, rules: Rules) -> str:
    if name == "timestamp":
        if kind not in (Kind.DATE, Kind.TIMESTAMP):
            return times.any_instant(text, rules.zone)
        return f"CASE WHEN NOT ends_with({text}, 'infinity') THEN {times.spooled_instant(text, rules.zone)} END"
    text = identifiers.unwrapped(text, kind)
    if name in ("email", "domain", "event"):
        return {"email": identifiers.email, "domain": identifiers.domain, "event": identifiers.trimmed}[name](text)
    return identifiers.opaque_id(text, kind, rules.id_prefix if name in ("external_id", "account_id") else "")


def _value(column: str, kind: Kind, zone: str) -> str:
    if kind is Kind.DATE:
        return times.spooled_date(column)
    return times.spooled_instant(column, zone) if kind is Kind.TIMESTAMP else column


def _reason(entity: str, special: dict[str, tuple[str, Kind]], renamed: dict[str, str]) -> str:
    reasons = {
        f"contains({column}, chr(0))": f"{name} holds a NUL character"
        for name, (column, kind) in special.items()
        if kind is Kind.TEXT
    }
    present = [renamed[name] for name in IDENTIFIERS[entity] if name in special]
    nobody = " AND ".join(f"{column} IS NULL" for column in present) or "true"
    if "domain" in special:
        host = identifiers.host_name(special["domain"][0])
        reasons[f"{nobody} AND {identifiers.is_free_mail(host)}"] = "a free-mail domain identifies no account"
    reasons[nobody] = f"no usable {one_of(IDENTIFIERS[entity])}"
    if "event" in special:
        reasons["event IS NULL"] = "no event name"
    if "timestamp" in special:
        reasons[f"{special['timestamp'][0]} IS NULL"] = "no timestamp"
        reasons["timestamp IS NULL"] = "the timestamp is not a real date, ISO time, or Unix seconds or milliseconds"
        reasons[f"NOT {times.in_range('timestamp')}"] = "the timestamp is outside the years 1 to 9999"
    return f"CASE {' '.join(f'WHEN {fault} THEN {literal(reason)}' for fault, reason in reasons.items())} END"
