"""A computation's query: checking it, and running it into the table `computed_rows`."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from hull_tui.errors import QueryError
from hull_tui.hub.bulk_merge.columns import clean_name, roles
from hull_tui.hub.segments.conditions import reads_clock
from hull_tui.hub.segments.in_segment import Entities, define_macro, with_segments
from hull_tui.hub.segments.sample import Sample
from hull_tui.hub.segments.scopes import Node
from hull_tui.hub.sql.casts import TypedColumn
from hull_tui.hub.sql.literals import literal, text_list, text_tuple
from hull_tui.hub.sql.values import TEXT, ValueType, as_text, with_kind
from hull_tui.hub.store import user_sql
from hull_tui.hub.store.schema import ENTITIES, Entity, attributes_of, supplied_attributes
from hull_tui.hub.store.session import Session
from hull_tui.settings.model import Computation
from hull_tui.spool import Kind

ROWS = "computed_rows"
MOST_ATTRIBUTES = 200  # of one computation
_EXAMPLE = "For example: SELECT hull_user_id AS hull_id, count(*) AS orders FROM events GROUP BY 1."


@dataclass(frozen=True)
class CompiledQuery:
    entity: Entity
    typed: str
    sql: str
    columns: list[str]  # hull_id and the attributes, in the query's order
    reads_clock: bool


def output_names(session: Session, computation: Computation) -> list[str]:
    """The attributes that the query gives. They follow from its text, so it need not work yet."""
    return [name for name in _columns(computation, _parsed(session, computation)) if name != "hull_id"]


def compile_query(session: Session, computation: Computation, segments: Entities | None = None) -> CompiledQuery:
    nodes = _parsed(session, computation)
    return CompiledQuery(
        ENTITIES[computation.entity],
        computation.query,
        with_segments(session, computation.query, segments),
        _columns(computation, nodes),
        reads_clock(nodes),
    )


def check_not_imported(entity: str, names: list[str], imported: Collection[str]) -> None:
    for name in names:
        if name in imported:
            message = f"{entity.title()} have an imported attribute {name} already."
            raise QueryError(message, "Rename the column with AS, or drop that attribute.")


def run_query(
    session: Session, query: CompiledQuery, visible: Collection[str], sample: Sample | None = None
) -> dict[str, TypedColumn]:
    """Make the table ROWS, and return its attributes by name."""
    select, values = select_rows(session, query, visible, sample)
    with user_sql.as_query_errors(query.typed):
        session.table(ROWS, select)
    check_one_row_each(session, query.entity)
    return values


def select_rows(
    session: Session, query: CompiledQuery, visible: Collection[str], sample: Sample | None = None
) -> tuple[str, dict[str, TypedColumn]]:
    """SQL for the table ROWS, and its attributes by name. Rows for nobody are left out.

    Of the computed attributes and segments, the query sees only the `visible` ones. So its own last result
    can neither feed the next one nor hide an alias. With a sample, it is run for those profiles alone.
    """
    entity, tables = query.entity, {name: f"main.{name}" for name in ENTITIES} | dict(sample.views if sample else {})
    views = [f"events AS NOT MATERIALIZED (FROM {tables['events']})"] if "events" in tables else []
    define_macro(session, query.sql, sample)
    check_not_imported(entity.name, query.columns, supplied_attributes(session, entity))
    for each in ENTITIES.values():
        computed = [a for a in attributes_of(session, each).values() if a.computed_by]
        hidden = [a.name for a in computed if a.computed_by not in visible]
        shown = f"COLUMNS(lambda name: name NOT IN {text_tuple(['hull_updated_at', 'hull_segments', *hidden])})"
        if query.sql != query.typed:  # in_segment reads the list
            shown += f", list_filter(hull_segments, lambda s: list_contains({text_list(visible)}, s)) AS hull_segments"
        views.append(f"{each.name} AS NOT MATERIALIZED (SELECT {shown} FROM {tables[each.name]})")
    select = f"WITH {', '.join(views)} FROM query({literal(query.sql)})"
    with user_sql.as_query_errors(query.typed):
        types = [sql_type for _, sql_type, *_ in session.run(f"DESCRIBE {select}")]
        if len(types) != len(query.columns):
            raise QueryError("One of the query's columns expands into several.", "Select and name each by itself.")
        cells, values = [], {}
        for number, (name, sql_type) in enumerate(zip(query.columns, types, strict=True), 1):
            cell, value_type = _as_attribute(f"#{number}", sql_type)
            if name != "hull_id":
                values[name] = TypedColumn(ROWS, f"c{number}", value_type)
            elif value_type.kind is not Kind.INTEGER:
                raise QueryError(f"hull_id is {value_type.kind} here, not the hub's own number of a profile.", _EXAMPLE)
            cells.append(f"{cell} AS {values[name].column if name in values else name}")
    rows = f"(SELECT {', '.join(cells)} FROM ({select}))"
    return f"FROM {rows} SEMI JOIN {profiles_in(entity, sample)} USING (hull_id)", values


def profiles_in(entity: Entity, sample: Sample | None) -> str:
    """A table with the hull_id of each living profile that is evaluated."""
    return sample.views[entity.name] if sample else entity.table


def check_one_row_each(session: Session, entity: Entity) -> None:
    repeated = f"SELECT hull_id, count(*) AS n FROM {ROWS} GROUP BY 1 HAVING n > 1 ORDER BY 1 LIMIT 1"
    for hull_id, count in session.run(repeated):
        known_as = session.one(f"SELECT coalesce(external_id, contact) FROM {entity.table} WHERE hull_id = {hull_id}")
        whom = f"{entity.name}/{hull_id}" + (f" ({literal(known_as[:80])})" if known_as else "")
        raise QueryError(f"The query gives {count:,} rows for {whom}.", "Give each profile one, as GROUP BY does.")


def _as_attribute(value: str, sql_type: str) -> tuple[str, ValueType]:
    """SQL for a value as an attribute holds it, and that attribute's type. No value has a say in the type."""
    if sql_type in ("TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"):
        sql_type = "TIMESTAMP WITH TIME ZONE"
    value, kind = with_kind(value, sql_type)
    found = ValueType(kind)
    if kind is Kind.DECIMAL:
        width, scale = map(int, sql_type.removeprefix("DECIMAL(").removesuffix(")").split(","))
        found = ValueType(kind, width - scale, scale)
    if found == TEXT or sql_type == "FLOAT":  # through its text, a FLOAT's 0.1 stays 0.1
        value = as_text(value, Kind.TEXT)
    return f"CAST({value} AS {found.sql})", found


def _parsed(session: Session, computation: Computation) -> list[Node]:
    if not computation.query.strip():
        raise QueryError("The computation has no query.", _EXAMPLE)
    nodes = user_sql.check(session, computation.query)
    names = {name.lower() for node in nodes for name in node.get("column_names", [])}
    if "hull_segments" in names:
        raise QueryError("A computation cannot refer to hull_segments.", "Use in_segment('name') instead.")
    if "hull_updated_at" in names:
        raise QueryError("A computation cannot refer to hull_updated_at, which its own values would move.")
    return nodes


def _columns(computation: Computation, nodes: list[Node]) -> list[str]:
    select = nodes[0]["statements"][0]["node"]
    while "select_list" not in select:  # the first part of a UNION names its columns
        select = select.get("left") or select["children"][0]
    names = [_column_name(computation, select, number) for number in range(len(select["select_list"]))]
    for name, count in Counter(names).items():
        if count > 1:
            raise QueryError(f"{count} columns are named {name}.", "Letter case does not count. Rename one with AS.")
    if "hull_id" not in names or len(names) < 2:
        raise QueryError("The query needs a column named hull_id, and one for each attribute.", _EXAMPLE)
    if len(names) - 1 > MOST_ATTRIBUTES:
        raise QueryError(f"A computation can have {MOST_ATTRIBUTES} attributes, and this has {len(names) - 1:,}.")
    return names


def _column_name(computation: Computation, select: Node, number: int) -> str:
    item, entity = select["select_list"][number], computation.entity
    if item["class"] == "STAR":
        raise QueryError("The outermost SELECT must name its columns, without *.", _EXAMPLE)
    if not (name := clean_name(item["alias"] or item.get("column_names", [""])[-1])):
        raise QueryError(f"Column {number + 1} has no name.", "Give it one with AS.")
    source = select["from_table"].get("table_name", "").lower() if not select["cte_map"]["map"] else ""
    if name == "hull_id":
        # Users, accounts and events all count from 1, so this slip would put values on strangers.
        column = item.get("column_names", [""])[-1].lower()
        whose = {"hull_user_id": "users", "hull_account_id": "accounts", "hull_id": source}.get(column)
        if whose in (*ENTITIES, "events") and whose != entity:
            hint = f"Select hull_{entity.removesuffix('s')}_id AS hull_id, or change the entity type."
            raise QueryError(f"This hull_id is that of {whose}, and the computation is for {entity}.", hint)
    elif name.startswith("hull_") or name in (*roles(entity), "anonymous_ids"):
        raise QueryError(f"The name {name} is reserved.", "Leave the column out, or rename it with AS.")
    elif source == entity and _is_made_of(item, name):
        message = f"The attribute {name} would be computed from itself, which is a circle."
        raise QueryError(message, "Leave the column out, or rename it with AS.")
    return name


def _is_made_of(item: Node, name: str) -> bool:
    nodes = list(user_sql.nodes_of(item))
    names = {node["column_names"][-1].lower() for node in nodes if "column_names" in node}
    return name in names and not any(node.get("class") in ("SUBQUERY", "LAMBDA") for node in nodes)
