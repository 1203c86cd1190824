"""Which of the views each expression of a parsed query can see."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from hull_tui.hub.store.schema import ENTITIES
from hull_tui.hub.store.user_sql import nodes_of

Node = dict[str, Any]  # of DuckDB's parse tree


@dataclass(frozen=True)
class Table:
    """An item of a FROM clause."""

    alias: str
    view: str  # empty for a subquery or a CTE
    entities: frozenset[str]  # whose attributes it may have: a view's own, or those that a * passes on


Scope = tuple[list[Table], ...]  # the FROM clauses around a node, the nearest first
_Ctes = Mapping[str, frozenset[str]]  # the entities of each


def scoped_nodes(tree: Node) -> Iterator[tuple[Node, Scope]]:
    """Every node of a parsed statement, with the tables that it may refer to."""
    waiting: list[tuple[Any, Scope, _Ctes]] = [(tree, (), {})]
    while waiting:
        node, scope, ctes = waiting.pop()
        if isinstance(node, list):
            waiting += [(each, scope, ctes) for each in node]
        elif isinstance(node, dict):
            for cte in node.get("cte_map", {}).get("map", []):
                waiting.append((cte["value"], scope, ctes))
                ctes = {**ctes, cte["key"].lower(): _passed_on(cte["value"], ctes)}
            if source := node.get("from_table") or (node.get("type") == "PIVOT" and node["source"]):
                scope = ([_table(each, ctes) for each in from_items(source)], *scope)
            yield node, scope
            waiting += [(each, scope, ctes) for key, each in node.items() if key != "cte_map"]


def from_items(source: Node) -> list[Node]:
    if source["type"] == "JOIN":
        return from_items(source["left"]) + from_items(source["right"])
    return [] if source["type"] == "EMPTY" else [source]


def attributes_read(tree: Node) -> set[tuple[str, str]]:
    """The entity and name of each attribute that a parsed statement may read."""
    return {column for node, scope in scoped_nodes(tree) for column in columns_read(node, scope)}


def columns_read(node: Node, scope: Scope) -> set[tuple[str, str]]:
    """The entity and name of each attribute that the node itself may read. The name * stands for any."""
    visible = [table for tables in scope for table in tables]
    if node.get("class") == "STAR" and node["columns"]:
        paths = [["*"]]
    elif node.get("class") == "FUNCTION":  # the parser takes u.name in u.name.trim() for a catalog and a schema
        paths = [[each for each in (node["catalog"], node["schema"]) if each]]
    else:
        paths = [node.get("column_names", []), *([name] for name in node.get("using_columns", []))]
    found: set[tuple[str, str]] = set()
    for first, *rest in ([name.lower() for name in path] for path in paths if path):
        if not rest:  # a table's name alone is its whole row, as in to_json(users)
            found |= {(entity, "*") for table in visible if table.alias == first for entity in table.entities}
        named = [table for table in visible if rest and table.alias == first][:1]
        found |= {(entity, rest[0] if named else first) for table in named or visible for entity in table.entities}
        if rest and not named and first == "account":
            found.add(("accounts", rest[0]))
    return found


def _table(item: Node, ctes: _Ctes) -> Table:
    name = item.get("table_name", "").lower()
    alias = item["alias"].lower() or name
    if not name:
        return Table(alias, "", _passed_on(item, ctes))
    return Table(alias, "" if name in ctes else name, _entities_of(name, ctes))


def _passed_on(query: Node, ctes: _Ctes) -> frozenset[str]:
    nodes = list(nodes_of(query))
    if not any(each.get("type") in ("STAR", "PIVOT") for each in nodes):
        return frozenset()
    names = [each["table_name"].lower() for each in nodes if each.get("type") == "BASE_TABLE"]
    return frozenset(entity for name in names for entity in _entities_of(name, ctes))


def _entities_of(name: str, ctes: _Ctes) -> frozenset[str]:
    return ctes.get(name, frozenset(ENTITIES.keys() & {name}))
