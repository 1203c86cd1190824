"""The function `in_segment` of users' SQL.

`in_segment('name')` asks about the row of the segment's own view in the same SELECT, and is rewritten to read that
row's list. `in_segment('name', id)` asks about the profile with that hull_id, and is a macro.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from hull_tui.errors import QueryError
from hull_tui.hub.segments.sample import Sample
from hull_tui.hub.segments.scopes import Node, Table, scoped_nodes
from hull_tui.hub.sql.literals import literal, quoted
from hull_tui.hub.store import user_sql
from hull_tui.hub.store.schema import BETWEEN_ITEMS, ENTITIES
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.states import segment_states
from hull_tui.settings.parser import suggestion

FUNCTION = "in_segment"
Entities = Mapping[str, str]  # of the segments that may be named

_OPENING = re.compile(rb'(?i)"?in_segment"?\s*\(')
_ID_COLUMNS = {"users": "hull_user_id", "accounts": "hull_account_id"}


@dataclass(frozen=True)
class Call:
    segment: str
    id: Node | None
    tables: list[Table]  # of its own SELECT
    start: int  # in the bytes of the statement


def calls_in(tree: Node) -> list[Call]:
    calls = {}  # by position, since the parser copies some expressions
    for node, scope in scoped_nodes(tree):
        if node.get("class") == "FUNCTION" and node["function_name"].lower() == FUNCTION:
            first, *others = node["children"] or [{}]
            is_text = first.get("class") == "CONSTANT" and first["value"]["type"]["id"] == "VARCHAR"
            if node["schema"] or len(others) > 1 or not is_text:
                hint = "Write in_segment('name'), or in_segment('name', hull_id)."
                raise QueryError("in_segment needs a segment's name in single quotes.", hint)
            start = node["query_location"]
            calls[start] = Call(first["value"]["value"], next(iter(others), None), scope[0] if scope else [], start)
    return list(calls.values())


def with_segments(session: Session, sql: str, entities: Entities | None = None, before: str = "") -> str:
    """Checked SQL, which follows `before` in its statement, as this session can run it. Not in a read-only transaction.

    Without `entities` it may name the hub's segments, except those that fail: their members are out of date.
    """
    if FUNCTION not in sql.lower():
        return sql
    calls = calls_in(user_sql.check(session, sql, before)[0])
    if entities is None:
        known = segment_states(session)
        entities = {name: each.entity for name, each in known.items()}
        for state in (known[call.segment] for call in calls if call.segment in known):
            if state.error:
                raise QueryError(f"The segment {state.name} cannot be evaluated: {state.error}")
    if any(call.id for call in calls):
        define_macro(session, sql)
    return rewritten(sql, calls, entities, before)


def define_macro(session: Session, sql: str, sample: Sample | None = None) -> None:
    """Have in_segment('name', id) look among all profiles, or only among those whose rows the sample has."""
    if FUNCTION not in sql.lower():
        return
    lists = {each.table: f"string_split(segments, {BETWEEN_ITEMS})" for each in ENTITIES.values()}
    if sample:
        lists = {table: "hull_segments" for view, table in sample.views.items() if view in ENTITIES}
    # The parameter has a reserved name, since DuckDB refuses one that a sample has as an attribute.
    members = [
        f"SELECT hull_id FROM {table} WHERE list_contains({each}, hull_segment)" for table, each in lists.items()
    ]
    is_member = f"coalesce(id IN ({' UNION ALL '.join(members)}), false)"
    session.run(f"CREATE OR REPLACE TEMP MACRO {FUNCTION}(hull_segment, id) AS {is_member}")


def rewritten(sql: str, calls: list[Call], entities: Entities, before: str) -> str:
    """The SQL with its calls resolved, or an error for one that is unknown or ambiguous."""
    text = (before + sql).encode()
    for call in sorted(calls, key=lambda each: -each.start):
        position = len(text[: call.start].decode()) - len(before)
        if call.segment not in entities:
            raise QueryError(f"There is no segment {call.segment}.", suggestion(call.segment, entities), position)
        if call.id:
            _check_id(call, call.id, entities[call.segment], position)
        elif opening := _OPENING.match(text, call.start):
            listed = f"coalesce({quoted(_alias(call, entities[call.segment], position))}.hull_segments, [])"
            text = text[: call.start] + f"list_contains({listed}, ".encode() + text[opening.end() :]
        else:
            raise QueryError("Write in_segment directly before its bracket.", position=position)
    return text.decode()[len(before) :]


def _alias(call: Call, entity: str, position: int) -> str:
    """The one table that the call asks about. Those of an enclosing SELECT do not count, since either may be meant."""
    found = [table for table in call.tables if entity in table.entities]
    if len(found) == 1 and found[0].view:
        return found[0].alias
    why = f"has {entity} more than once" if len(found) > 1 else f"does not read the view {entity} itself"
    example = f"{found[0].alias or entity}.hull_id" if found else _ID_COLUMNS[entity]
    raise QueryError(
        f"{call.segment} is a segment of {entity}, and this SELECT {why}.",
        f"Say whom you mean by their hull_id, as in in_segment({literal(call.segment)}, {example}).",
        position,
    )


def _check_id(call: Call, id_: Node, entity: str, position: int) -> None:
    """Refuse a column that plainly holds other ids. Users, accounts and events all count from 1."""
    *qualifier, column = [name.lower() for name in id_.get("column_names", [""])]
    tables = [table for table in call.tables if qualifier in ([], [table.alias])]
    owners = {name: owner for owner, name in _ID_COLUMNS.items()} | dict.fromkeys(("external_id", "email"), "")
    if len(tables) == 1 and tables[0].view:
        owners["hull_id"] = tables[0].view
    if owners.get(column, entity) != entity:
        message = f"{call.segment} is a segment of {entity}, and this {column} is not the hull_id of one."
        raise QueryError(message, f"Other views have that as {_ID_COLUMNS[entity]}.", position)
