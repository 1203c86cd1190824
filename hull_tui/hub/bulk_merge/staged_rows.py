"""Staging the cleaned pieces of a spool as the view `staged`, with types that hold all of their values.

It divides into `refused` rows, which are rejected or blocked, `deleted` ones, and the `accepted` rest. All have `row`
(from 1, in the query's order), every special column (NULL where the query lacks it), and one for each other value.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from hull_tui.hub.bulk_merge.clean_pieces import ImportRules, SpoolLayout, cleaned_rows
from hull_tui.hub.bulk_merge.columns import DELETED, PROFILES
from hull_tui.hub.sql import times
from hull_tui.hub.sql.casts import TypedColumn, cast, decimal_size, has_absurd_number
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.sql.values import MOST_DIGITS, TEXT, ValueType, as_text
from hull_tui.hub.store.common_type import narrowest_type
from hull_tui.hub.store.erased import is_blocked
from hull_tui.hub.store.schema import ATTRIBUTES_IN_A_PART, ENTITIES
from hull_tui.hub.store.session import Session
from hull_tui.spool import Kind, Spool

_SPECIAL = ("external_id", "contact", "anonymous_id", "account_id", "event", "timestamp", "event_id", DELETED)
_MOST_PLAIN_SCALE = 20
_BLOCKED = "'this person was erased'"


@dataclass(frozen=True)
class Staged:
    spool: Spool  # whose cleaned pieces are the view `cleaned`
    special: dict[str, str]  # the query's special columns: their column in the view, by name
    values: dict[str, TypedColumn]  # its attributes or properties, by name
    rejected: int
    blocked: int  # rows about erased people
    deleted: int
    placeholders: int  # rows in which an id or email counted as absent
    impossible: dict[str, int]  # dates and times that became NULL, by column name
    has_plain_types: bool  # any rows that this holds for are read the same together as apart

    @property
    def refused(self) -> int:
        return self.rejected + self.blocked


def stage(session: Session, spool: Spool, rules: ImportRules, scratch: bool = False) -> Staged:
    """Make the views of a spool whose pieces are all cleaned. A `scratch` session has no hub behind it."""
    columns = len(spool.columns)
    if not scratch and rules.entity in ENTITIES:  # the merge writes one part at a time, a stamp beside each value
        columns = min(columns, 2 * ATTRIBUTES_IN_A_PART)
    session.make_room(columns, max(piece.longest_row for piece in spool.pieces), spool.rows)
    layout = SpoolLayout(spool.columns, rules.entity)
    session.view("cleaned", cleaned_rows(spool))
    renamed, dated = layout.renamed, layout.dated
    lacking = [f"NULL::VARCHAR AS {name}" for name in _SPECIAL if name not in (*renamed.values(), "contact")]
    rows = f"SELECT {', '.join(['*', *lacking])} FROM cleaned"
    session.view("stage", rows if scratch else _without_the_erased(session, rows, layout, rules))

    # Naming a lacking column's NULL here lets DuckDB skip every step that depends on it.
    values, shown = {}, [name if name in renamed.values() else f"NULL::VARCHAR AS {name}" for name in _SPECIAL]
    for name, (column, kind) in layout.others.items():
        value_type, value = _staged_type(session, f"v_{column}", kind)
        values[name] = TypedColumn("accepted", f"v_{column}", value_type)
        shown.append(f"{value} AS v_{column}")
    is_lost = [f"(had_{column} AND v_{column} IS NULL)" for column in dated.values()]
    is_faulty = " OR ".join(["has_placeholder", *is_lost])
    session.view("faulty_rows", f"SELECT row FROM stage WHERE {is_faulty}")
    session.view("staged", f"SELECT row, reason, as_read, clears, {', '.join(shown)} FROM stage")

    lost = [f"count(*) FILTER ({each} AND reason IS NULL)" for each in is_lost]
    is_deleted = f"reason IS NULL AND {DELETED}::BOOLEAN"
    counts = [f"count(*) FILTER ({each})" for each in (f"reason = {_BLOCKED}", is_deleted, "has_placeholder")]
    [(refused, blocked, deleted, placeholders, *impossible)] = session.run(
        f"SELECT {', '.join(['count(reason)', *counts, *lost])} FROM stage"
    )
    session.view("deleted", f"FROM staged WHERE {is_deleted if deleted else 'false'}")
    session.view("refused", f"FROM staged WHERE {'reason IS NOT NULL' if refused else 'false'}")
    is_good = f"reason IS NULL AND {DELETED}::BOOLEAN IS NOT TRUE" if refused or deleted else "true"
    session.view("accepted", f"FROM staged WHERE {is_good}")
    impossible_by_name = {name: n for name, n in zip(dated, impossible, strict=True) if n}
    is_plain = all(_is_plain(values[name].type, kind) for name, (_, kind) in layout.others.items())
    rejected = refused - blocked
    return Staged(spool, renamed, values, rejected, blocked, deleted, placeholders, impossible_by_name, is_plain)


def rejected_rows(session: Session, limit: int) -> list[tuple[int, str, str]]:
    return session.run(f"SELECT row, reason, as_read FROM staged WHERE reason != {_BLOCKED} ORDER BY row LIMIT {limit}")


def latest(session: Session, values: TypedColumn, zone: str, up_to: datetime) -> datetime | None:
    """The highest instant in a column that is not after `up_to`, whichever way the source spells times."""
    time = values.column
    if values.type.kind is not Kind.TIMESTAMP:
        time = times.any_instant(as_text(time, values.type.kind), zone)
    select = f"SELECT epoch_us(max({time})) FROM staged WHERE {time} BETWEEN '1900-01-01' AND {literal(up_to)}"
    micros = session.one(select)
    return None if micros is None else datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=micros)


def _without_the_erased(session: Session, rows: str, layout: SpoolLayout, rules: ImportRules) -> str:
    erased = is_blocked(session, PROFILES[rules.entity], layout.renamed.values(), rules.id_prefix)
    if erased == "false" or not session.table(
        "erased_rows", f"SELECT row, true AS erased FROM ({rows}) WHERE {erased}"
    ):
        return rows
    return f"""SELECT * REPLACE (if(erased, {_BLOCKED}, reason) AS reason)
               FROM ({rows}) LEFT JOIN erased_rows USING (row)"""


def _is_plain(found: ValueType, kind: Kind) -> bool:
    return found.kind is kind and found.digits <= MOST_DIGITS - _MOST_PLAIN_SCALE and found.scale <= _MOST_PLAIN_SCALE


def _staged_type(session: Session, column: str, kind: Kind) -> tuple[ValueType, str]:
    """A staged column's type, and SQL for its value. Only their values tell which type holds decimals and JSON."""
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
    found = narrowest_type(session, kind, TypedColumn("stage", column, TEXT))
    return found, cast(column, TEXT, found)
