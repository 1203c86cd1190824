"""From a spool to the view `staged`: typed values, clean identifiers, and a reason for each rejected row.

`accepted` is the same without the rejected rows. Both have `row` (from 1, in the query's order), every
special column (NULL where the query lacks it), and one column for each other value.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from hull_tui.hub.importing.columns import IDENTIFIERS, clean_name, one_of, roles
from hull_tui.hub.sql import identifiers, times
from hull_tui.hub.sql.casts import Values, cast, decimal_size, has_absurd_number
from hull_tui.hub.sql.quoting import literal
from hull_tui.hub.sql.values import MOST_DIGITS, TEXT, ValueType, as_text
from hull_tui.hub.store.erased import is_erased
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.widening import first_holding
from hull_tui.spool import Kind, Spool

_SPECIAL = ("external_id", "contact", "anonymous_id", "account_id", "event", "timestamp", "event_id")
_ERASED = "this person was erased"
_READ_DIRECTLY = (Kind.INTEGER, Kind.FLOAT, Kind.BOOLEAN)


@dataclass(frozen=True)
class Rules:
    """How to read and apply one source's rows."""

    entity: str
    overwrite: bool = True
    id_prefix: str = ""
    zone: str = "UTC"


@dataclass(frozen=True)
class Staged:
    special: dict[str, str]  # the query's special columns: their column in the view, by name
    values: dict[str, Values]  # its attributes or properties, by name
    rejected: int
    impossible: dict[str, int]  # dates and times that became NULL, by column name


def stage(session: Session, spool: Spool, rules: Rules, scratch: bool = False) -> Staged:
    """A `scratch` session has no hub behind it."""
    session.make_room(len(spool.columns), spool.longest_row, spool.rows)
    names = [clean_name(column.name) for column in spool.columns]
    raw = {name: (f"c{number}", spool.columns[number].kind) for number, name in enumerate(names)}
    special = {name: source for name, source in raw.items() if name in roles(rules.entity)}
    others = {name: source for name, source in raw.items() if name not in special}
    dated = {name: column for name, (column, kind) in others.items() if kind in (Kind.DATE, Kind.TIMESTAMP)}
    renamed = {name: "contact" if name in ("email", "domain") else name for name in special}

    cleaned = [f"{_special(name, *source, rules)} AS {renamed[name]}" for name, source in special.items()]
    cleaned += [f"{_value(column, kind, rules.zone)} AS v_{column}" for column, kind in others.values()]
    cleaned += [f"{column} IS NOT NULL AS had_{column}" for column in dated.values()]
    as_read = ", ".join(f"{literal(name)}, {column}" for name, (column, _) in raw.items())
    types = {column: ValueType(kind).sql if kind in _READ_DIRECTLY else "VARCHAR" for column, kind in others.values()}
    erased = is_erased(session, renamed.values()) if rules.entity != "accounts" and not scratch else "false"
    # A file is as quick as a temporary table, numbers the rows too, and leaves the memory to the joins.
    file = spool.path.with_suffix(".parquet")
    session.run(f"""
        COPY (SELECT COLUMNS(lambda name: NOT regexp_full_match(name, 'c\\d+')),
                     CASE WHEN reason = '{_ERASED}' THEN '{{}}'
                          WHEN reason IS NOT NULL THEN json_object({as_read})::VARCHAR END AS as_read
              FROM (SELECT *, {_reason(rules.entity, special, renamed, erased)} AS reason
                    FROM (SELECT *, {", ".join(cleaned)} FROM {_reader(spool, types)})))
        TO {literal(str(file))} (compression uncompressed, dictionary_size_limit 0, write_bloom_filter false,
                                 row_group_size {_row_group_size(spool)})""")
    session.view("stage", f"FROM read_parquet({literal(str(file))}, file_row_number = true, hive_partitioning = false)")

    values, shown = {}, [name if name in renamed.values() else f"NULL::VARCHAR AS {name}" for name in _SPECIAL]
    for name, (column, kind) in others.items():
        value_type, value = _settled(session, f"v_{column}", kind)
        values[name] = Values("accepted", f"v_{column}", value_type)
        shown.append(f"{value} AS v_{column}")
    session.view("staged", f"SELECT file_row_number + 1 AS row, reason, as_read, {', '.join(shown)} FROM stage")

    lost = [f"count(*) FILTER (had_{column} AND v_{column} IS NULL AND reason IS NULL)" for column in dated.values()]
    [(rejected, *impossible)] = session.run(f"SELECT {', '.join(['count(reason)', *lost])} FROM stage")
    session.view("accepted", "FROM staged WHERE reason IS NULL" if rejected else "FROM staged")
    return Staged(renamed, values, rejected, {name: n for name, n in zip(dated, impossible, strict=True) if n})


def rejected_rows(session: Session, limit: int) -> list[tuple[int, str, str]]:
    return session.run(f"SELECT row, reason, as_read FROM staged WHERE reason IS NOT NULL ORDER BY row LIMIT {limit}")


def latest(session: Session, values: Values, zone: str) -> datetime | None:
    """The highest instant in a column, whichever way the source spells times."""
    time = values.column
    if values.type.kind is not Kind.TIMESTAMP:
        time = times.any_instant(as_text(time, values.type.kind), zone)
    select = f"SELECT epoch_us(max({time})) FROM staged WHERE {time} BETWEEN '1900-01-01' AND '9999-01-01'"
    micros = session.one(select)
    return None if micros is None else datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=micros)


def _row_group_size(spool: Spool) -> int:
    """A group is gathered in memory, so the wider the rows, the fewer."""
    row_bytes = spool.path.stat().st_size // max(spool.rows, 1) + 16 * len(spool.columns)
    return min(max(12_000_000 // row_bytes, 2048), 122_880)


def _reader(spool: Spool, types: dict[str, str]) -> str:
    columns = {f"c{number}": types.get(f"c{number}", "VARCHAR") for number in range(len(spool.columns))}
    if not spool.rows:
        return f"(SELECT {', '.join(f'NULL::{sql} AS {name}' for name, sql in columns.items())} LIMIT 0)"
    line = max(2_000_000, spool.longest_row + 1024)
    return f"""read_csv({literal(str(spool.path))}, columns = {columns}, auto_detect = false, header = false,
        delim = ',', quote = '"', escape = '"', new_line = '\\n', allow_quoted_nulls = false, hive_partitioning = false,
        max_line_size = {line}, buffer_size = {max(8_000_000, 2 * line)})"""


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


def _reason(entity: str, special: dict[str, tuple[str, Kind]], renamed: dict[str, str], erased: str) -> str:
    reasons = {erased: _ERASED} | {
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
    return f"CASE {' '.join(f'WHEN {fault} THEN {literal(reason)}' for fault, reason in reasons.items())} END"


def _settled(session: Session, column: str, kind: Kind) -> tuple[ValueType, str]:
    """Decimals and JSON are staged as text, since only their values tell which type holds them."""
    if kind is Kind.JSON:
        if session.any(f"stage WHERE NOT json_valid({column}) OR {has_absurd_number(column)}"):
            return TEXT, column
        return ValueType(kind), f"CAST({column} AS JSON)"
    if kind is not Kind.DECIMAL:
        return ValueType(kind), column
    not_finite = f"bool_or(ends_with({column}, 'N') OR ends_with({column}, 'y'))"
    [(digits, scale, special)] = session.run(f"SELECT {decimal_size(column)}, {not_finite} FROM stage")
    if not special and digits + scale <= MOST_DIGITS:
        found = ValueType(kind, max(digits, 1), scale)
        return found, f"CAST({column} AS {found.sql})"
    found = first_holding(session, kind, Values("stage", column, TEXT))
    return found, cast(column, TEXT, found)
