"""Taking a table's rows out of the hub, as files that PostgreSQL's COPY reads exactly."""

import json
from dataclasses import dataclass
from pathlib import Path

from hull_tui.connectors.destinations.postgres.columns import BUILT_IN, OVERFLOW, widens
from hull_tui.connectors.destinations.postgres.copy_files import Piece, escaped, write_rows
from hull_tui.connectors.destinations.postgres.layout import NARROWEST, WIDEST, Layout, Route, most_bytes
from hull_tui.connectors.destinations.postgres.plans import Plan, gone
from hull_tui.hub.sql.casts import cast
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.sql.times import any_instant
from hull_tui.hub.sql.values import ValueType, as_json, as_text
from hull_tui.hub.store.schema import BETWEEN_ITEMS, ENTITIES, Attribute, all_parts
from hull_tui.hub.store.session import Session
from hull_tui.spool import Kind

PIECE_ROWS = 60_000
_MOST_PIECES = 8  # where changes have shuffled the ids, each piece reads the whole table
_TEXTS = ("text", "text[]", "jsonb")


@dataclass(frozen=True)
class TableSpool:
    plan: Plan
    rows: int
    columns: dict[str, str]  # of the file, with their types
    shared: dict[str, str]  # the other columns, with the one value that all rows have
    pieces: list[Piece]
    gone: int
    gone_file: Path  # id, user_id: a row to delete, or a user whose events to delete


def spool(session: Session, plan: Plan, rows: int, folder: Path, only_ids: bool, deleting: bool) -> TableSpool:
    """Write what a plan deletes, and divide its rows into pieces.

    The feed's tables must hold what the plan is to send, until the caller has written the pieces.
    """
    entity = plan.table.entity
    shared = _shared_values(session, plan.layout) if rows and not (only_ids or plan.table.mark) else {}
    columns = {name: sql for name, sql in plan.layout.columns.items() if name not in shared}
    if only_ids:
        columns = {"id": "bigint"}
    pieces = []
    if rows:
        session.make_room(2 * len(columns) + len(plan.layout.routes))
        for number, ids in enumerate(_id_ranges(session, entity, rows)):
            due = f"hull_id {ids} AND hull_id IN (SELECT hull_id FROM feed_{entity} WHERE hull_id {ids})"
            select = _escaped_rows(_select(plan, columns, due), columns, has_many_rows=rows > PIECE_ROWS)
            pieces.append(Piece(select, folder / f"{entity}-{number}"))
    leaving, gone_file = f"SELECT hull_id, NULL FROM ({gone(plan, entity)})", folder / f"gone-{entity}"
    if entity == "events":
        leaving += f" UNION ALL SELECT NULL, hull_id FROM ({gone(plan, 'users')})"
    count = write_rows(session, leaving, gone_file) if deleting and plan.cursor else 0
    return TableSpool(plan, rows, columns, shared, pieces, count, gone_file)


def _id_ranges(session: Session, entity: str, rows: int) -> list[str]:
    """Conditions that divide the ids in the feed among the pieces."""
    [(lowest, highest)] = session.run(f"SELECT min(hull_id), max(hull_id) FROM feed_{entity}")
    width = (highest - lowest) // min(rows // PIECE_ROWS + 1, _MOST_PIECES) + 1
    return [f"BETWEEN {first} AND {first + width - 1}" for first in range(lowest, highest + 1, width)]


def _escaped_rows(select: str, columns: dict[str, str], has_many_rows: bool) -> str:
    names = [f"c{number}" for number in range(len(columns))]
    cells = [
        escaped(name, has_many_rows) if sql in _TEXTS else name
        for name, sql in zip(names, columns.values(), strict=True)
    ]
    return f"SELECT {', '.join(cells)} FROM ({select}) cells({', '.join(names)})"


def _shared_values(session: Session, layout: Layout) -> dict[str, str]:
    """Profiles of one import share their times. A new table takes such values as defaults, which are parsed once."""
    if not (entity := ENTITIES.get(layout.table.entity)):
        return {}
    cells = _built_in_cells(layout)
    names = ["updated_at", "segments", "anonymous_ids", *([] if layout.created_at else ["created_at"])]
    shared = {}
    for name in (name for name in names if name in cells):
        [(is_shared,)] = session.run(f"""SELECT count({name}) IN (0, count(*))
                                         AND min({name}) IS NOT DISTINCT FROM max({name}) FROM {entity.table}""")
        if is_shared:
            shared[name] = session.one(f"SELECT CAST({cells[name]} AS VARCHAR) FROM {entity.table} LIMIT 1")
    return shared


def _select(plan: Plan, columns: dict[str, str], due: str) -> str:
    layout, entity = plan.layout, plan.table.entity
    if entity == "events":
        cells = {"id": "hull_id", "user_id": "hull_user_id", "event_source": "source"}
        cells |= {"created_at": _spelled("timestamp", Kind.TIMESTAMP)}
        cells |= {name: _spelled(name, Kind.JSON) for name in ("properties", "context")}
        return f"SELECT {', '.join(cells.get(name, name) for name in columns)} FROM events WHERE {due}"
    cells = _built_in_cells(layout)
    if plan.linkable:
        cells["accountId"] = f"CASE WHEN account_id IN ({plan.linkable}) THEN account_id END"
    for route in layout.routes:
        for column in route.columns:
            cell = _spelled(_fitted(route.attribute, layout.kinds[column]), layout.kinds[column])
            cells[column] = f"CASE WHEN fits THEN {cell} END" if column in layout.at_risk else cell
    if members := [_member(each) for each in layout.routes if not each.home or each.home in layout.at_risk]:
        cells[OVERFLOW] = _spelled("overflow", Kind.JSON)
    attributes = [each.attribute for each in layout.routes] + ([layout.created_at] if layout.created_at else [])
    source = f"FROM {all_parts(ENTITIES[entity], {each.name: each for each in attributes})} WHERE {due}"
    if layout.at_risk:
        source = f"FROM (SELECT *, {_fits_a_page(layout)} AS fits {source})"
    if members:
        listed = f"nullif(concat_ws(',', {', '.join(members)}), '')"
        source = f"FROM (SELECT *, '{{' || {listed} || '}}' AS overflow {source})"
    return f"SELECT {', '.join(cells.get(name, 'NULL') for name in columns)} {source}"


def _built_in_cells(layout: Layout) -> dict[str, str]:
    created = "created_at"
    if layout.created_at:
        column, is_text = layout.created_at.column, layout.created_at.type.kind is Kind.TEXT
        imported = any_instant(column, "UTC") if is_text else f"TRY_CAST({column} AS TIMESTAMPTZ)"
        created = f"coalesce({imported}, created_at)"
    item = r"""'"' || replace(replace(item, '\', '\\'), '"', '\"') || '"'"""
    items = f"array_to_string(list_transform(anonymous_ids, lambda item: {item}), ',')"
    segments = f"CAST(to_json(string_split(segments, {BETWEEN_ITEMS})) AS VARCHAR)"
    cells = {
        "id": "hull_id",
        "external_id": "external_id",
        ENTITIES[layout.table.entity].contact: "contact",
        "anonymous_ids": f"CASE WHEN anonymous_ids IS NULL THEN '{{}}' ELSE '{{' || {items} || '}}' END",
        "accountId": "account_id",
        "segments": f"CASE WHEN segments IS NULL THEN '[]' ELSE {segments} END",
        "created_at": _spelled(created, Kind.TIMESTAMP),
        "updated_at": _spelled("updated_at", Kind.TIMESTAMP),
    }
    return {name: cells[name] for name in BUILT_IN[layout.table.entity]}


def _spelled(value: str, kind: Kind) -> str:
    """A NUL in text is replaced later, on its way out of the file."""
    if kind is Kind.JSON:
        # Respelling escaped backslashes first leaves only real escapes to match.
        text = f"CAST({value} AS VARCHAR)"
        cleaned = rf"replace(replace({text}, '\\', '\u005c'), '\u0000', '\ufffd')"
        return rf"CASE WHEN contains({text}, '\u0000') THEN {cleaned} ELSE {text} END"
    return as_text(value, kind) if kind is Kind.DECIMAL else value


def _fitted(attribute: Attribute, kind: Kind) -> str:
    """The value for a column that may have kept another type: NULL unless that holds it exactly."""
    value, own = attribute.column, attribute.type
    other = ValueType(kind, 20, 18)  # the sizes count for a decimal only
    if own.kind is kind:
        return value
    if widens(own.kind, kind):
        return cast(value, own, other)
    if kind is Kind.JSON:
        return "NULL"  # DuckDB takes some text for JSON that PostgreSQL refuses
    text = as_text(value, own.kind)
    narrowed = f"TRY_CAST({text} AS {other.sql})"
    is_same = f"{as_text(narrowed, kind)} = {text} OR TRY_CAST({narrowed} AS {own.sql}) = {value}"
    return f"CASE WHEN {is_same} THEN {narrowed} END"


def _member(route: Route) -> str:
    value = as_json(route.attribute.column, route.attribute.type.kind)
    member = f"{literal(json.dumps(route.name, ensure_ascii=False) + ':')} || {value}"
    return f"CASE WHEN NOT fits THEN {member} END" if route.home else member


def _fits_a_page(layout: Layout) -> str:
    sizes = []
    for route in layout.routes:
        value = route.attribute.column
        for kind in map(layout.kinds.__getitem__, route.columns):
            size = str(most_bytes(kind))
            if kind is route.attribute.type.kind is Kind.TEXT:
                # One byte holds the length, and a NUL grows to three.
                length = f"strlen(replace({value}, chr(0), '...'))"
                size = f"least({WIDEST}, ({length} // {NARROWEST} + 1) * {NARROWEST})"
            sizes.append(f"CASE WHEN {value} IS NULL THEN 0 ELSE {size} END")
    return f"list_sum([{', '.join(sizes)}]) <= {layout.room}"
