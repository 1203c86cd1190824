"""Proving from its parse tree that SQL keeps to one profile at a time, so that it can be evaluated for a few.

A user's result may follow from their row, their events and their account. An account's may follow from its row, its
users and their events. The proof is that every table is tied to the profile by equal ids, and that no group, window or
limit spans profiles. Whatever is not known here to be safe is refused, and so is evaluated for everybody.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count, takewhile
from typing import Any

from hull_tui.hub.bulk_merge.columns import clean_name
from hull_tui.hub.derived.id_columns import IDS, Columns, Id, Scope, Table, outside_subqueries, selected
from hull_tui.hub.segments.in_segment import FUNCTION, Entities
from hull_tui.hub.segments.scopes import Node
from hull_tui.hub.store.user_sql import nodes_of

_MOST_SELECTS = 200  # a CTE is looked at for each use, so a chain of them could take very long
_Ctes = Mapping[str, tuple[Node, "_Ctes"]]  # each with those that it can see
_TESTS = ("where_clause", "having", "qualify")


class _NotLocalError(Exception):
    pass


def views_read(select: Node, entity: str, segments: Entities) -> frozenset[str] | None:
    """The views that a query reads, if its rows for each hull_id follow from that profile alone. Otherwise None."""
    proof = _Proof(segments)
    with suppress(_NotLocalError, RecursionError):
        columns = proof.query(select, entity, {})
        if any(id_ and id_.entity == entity for name, id_ in columns if clean_name(name) == "hull_id"):
            return frozenset(proof.views)
    return None


class _Proof:
    def __init__(self, segments: Entities) -> None:
        self.views: set[str] = set()
        self._segments, self._selects = segments, count()

    def query(self, node: Node, entity: str, ctes: _Ctes, outer: Scope | None = None) -> Columns:
        """Check a query, and give its columns. Those with an id of the entity say whose each row is.

        With `outer`, it must instead be tied to that row, and may then do anything with the rows that it finds.
        """
        _require(next(self._selects) < _MOST_SELECTS and node["type"] in ("SELECT_NODE", "SET_OPERATION_NODE"))
        for cte in node["cte_map"]["map"]:
            ctes = {**ctes, cte["key"].lower(): (cte["value"], ctes)}
        if node["type"] == "SET_OPERATION_NODE":
            _require(not node["modifiers"] and node["setop_type"] in ("UNION", "EXCEPT", "INTERSECT"))
            parts = [self.query(each, entity, ctes, outer) for each in node.get("children") or _sides(node)]
            in_order = zip(*(takewhile(lambda column: column[0] != "*", each) for each in parts), strict=False)
            return [(each[0][0], _common([id_ for _, id_ in each])) for each in in_order]
        renamed = (each for each in node["select_list"] if each.get("column_names") != [each["alias"]])
        scope = Scope(outer, {each["alias"].lower() for each in renamed})
        self._add_tables(node["from_table"], node["where_clause"], entity, ctes, scope)
        _require(not node["sample"])
        own = {key: each for key, each in node.items() if key not in ("from_table", "cte_map")}
        for key, each in own.items():
            self._expression(each, entity, ctes, scope, key in _TESTS)
        spans = [window["partitions"] for window in outside_subqueries(own) if window.get("class") == "WINDOW"]
        for modifier in node["modifiers"]:
            if modifier["type"] != "ORDER_MODIFIER" and modifier.get("distinct_on_targets") != []:
                spans.append(modifier.get("distinct_on_targets", []))  # a LIMIT spans all rows
        spans += [[]] * (len(node["group_sets"]) > 1)
        # A plain column of a grouped query is among its groups, or DuckDB refuses the query.
        return [
            (name, id_ if id_ and id_.entity == entity and all(id_ in map(scope.id_in, s) for s in spans) else None)
            for name, id_ in selected(node["select_list"], scope)
        ]

    def _add_tables(self, source: Node, where: Node | None, entity: str, ctes: _Ctes, scope: Scope) -> None:
        """Add the tables of a FROM clause to the scope. Each must be tied to one before it, or to the outer row."""
        joins: list[Node] = []
        while source["type"] == "JOIN":
            _require(source["ref_type"] in ("REGULAR", "CROSS") and not (source["alias"] or source["sample"]))
            _require(source["join_type"] in ("INNER", "LEFT", "SEMI", "ANTI"))
            joins.insert(0, source)
            source = source["left"]
        first: Node = {"right": source, "join_type": "INNER", "condition": None, "using_columns": []}
        tests = []
        for join in [first, *joins]:
            item, kind, before = join["right"], join["join_type"], replace(scope, tables=[*scope.tables])
            table = self._table(item, entity, ctes, kind == "LEFT")
            scope.tables.append(table)
            # A struct column named like an outer table would hide it.
            scope.aliases |= _column_aliases(item, ctes) - {table.alias, *table.columns}
            on = replace(scope, tables=[*scope.tables])
            self._expression(join["condition"], entity, ctes, on, is_test=True)
            pairs = [(on.id_in(one), on.id_in(other)) for one, other in _equalities(join["condition"])]
            for name in join["using_columns"]:
                pairs.append((table.columns.get(name.lower()), before.id_in({"column_names": [name]})))
            if kind in ("SEMI", "ANTI"):
                scope.tables.pop()
            if _reads_hub(item) and (join is not first or scope.outer):
                tests.append((table, pairs, kind == "INNER"))
        in_where = [(scope.id_in(one), scope.id_in(other)) for one, other in _equalities(where)]
        for table, pairs, is_inner in tests:
            place = next((number for number, each in enumerate(scope.tables) if each is table), len(scope.tables))
            later = [id_ for each in [table, *scope.tables[place:]] for id_ in each.columns.values()]
            # A user's account is theirs, but not its other users.
            is_shared = entity == "users" and table.view == "users"
            entries = [id_ for id_ in table.columns.values() if id_ and not (is_shared and id_.entity == "accounts")]
            _require(
                any(
                    one in entries and other and other not in later and one and one.entity == other.entity
                    for pair in pairs + in_where * is_inner
                    for one, other in (pair, pair[::-1])
                )
            )

    def _table(self, item: Node, entity: str, ctes: _Ctes, may_be_null: bool) -> Table:
        name = item.get("table_name", "").lower()
        alias, view = item["alias"].lower() or name, ""
        columns: Mapping[str, Id | None] = {}
        _require(item["type"] != "JOIN")
        if _reads_hub(item):
            _require(not (item["sample"] or item.get("column_name_alias") or item.get("at_clause")))
            if name in ctes:
                cte, visible = ctes[name]
                _require(not cte["aliases"])
                columns = self._ids_of(cte["query"]["node"], entity, visible)
            elif name in IDS:
                self.views.add(view := name)
                columns = IDS[name]
            else:
                _require(item["type"] == "SUBQUERY")
                columns = self._ids_of(item["subquery"]["node"], entity, ctes)
        own = {key: id_ and Id(id_.entity, id_.may_be_null or may_be_null) for key, id_ in columns.items()}
        return Table(alias, own, view or "none" * (item["type"] == "EMPTY"))

    def _ids_of(self, query: Node, entity: str, ctes: _Ctes) -> dict[str, Id | None]:
        """The ids by which a subquery's rows can be tied to a profile of the entity."""
        found: dict[str, Id | None] = {}
        for owner in ("users", "accounts"):
            columns = self._by(owner, query, entity, ctes)
            found |= {name: id_ for name, id_ in dict(reversed(columns)).items() if id_}  # the first of a name counts
        _require(bool(found))
        return found

    def _by(self, owner: str, query: Node, entity: str, ctes: _Ctes) -> Columns:
        """A subquery's columns, if it keeps to one `owner` at a time and all that it reads is the entity's to read."""
        known, self.views = self.views, set()
        try:
            columns = self.query(query, owner, ctes)
            _require((entity, owner) != ("users", "accounts") or self.views == {"accounts"})
            known |= self.views
            return columns
        except _NotLocalError:
            return []
        finally:
            self.views = known

    def _expression(self, node: Any, entity: str, ctes: _Ctes, scope: Scope, is_test: bool = False) -> None:
        """Check an expression's subqueries. In a test, NULL counts as false."""
        if isinstance(node, dict) and node.get("class") == "SUBQUERY":
            self._expression(node["child"], entity, ctes, scope)
            query = node["subquery"]["node"]
            if _reads_hub(query) and not self._is_among_own(node, entity, ctes, scope, is_test):
                self.query(query, entity, ctes, scope)
        elif isinstance(node, dict):
            if _asks_by_id(node):
                id_, segment = scope.id_in(node["children"][1]), node["children"][0]["value"]["value"]
                _require(id_ is not None and id_.entity == self._segments.get(segment))
                self.views.add(self._segments[segment])
            if node.get("class") == "LAMBDA":  # its parameter could hide an id
                _require(not _reads_hub(node))
            self._expression([*node.values()], entity, ctes, scope, is_test and node.get("class") == "CONJUNCTION")
        elif isinstance(node, list):
            for each in node:
                self._expression(each, entity, ctes, scope, is_test)

    def _is_among_own(self, node: Node, entity: str, ctes: _Ctes, scope: Scope, is_test: bool) -> bool:
        """Whether it is `id IN (SELECT id ...)`, on which other profiles' rows have no bearing."""
        if (node["subquery_type"], node["comparison_type"]) != ("ANY", "COMPARE_EQUAL"):
            return False
        if not (wanted := scope.id_in(node["child"])):
            return False
        found = next((id_ for _, id_ in self._by(wanted.entity, node["subquery"]["node"], entity, ctes)), None)
        # With a NULL on either side, others' rows decide between false and NULL.
        return found is not None and (is_test or not (wanted.may_be_null or found.may_be_null))


def _column_aliases(item: Node, ctes: _Ctes) -> set[str]:
    """The names that a table of a FROM clause may give its columns, itself or through the CTEs that it reads."""
    found: set[str] = set()
    for node in nodes_of(item):
        found.update(each.lower() for each in node.get("column_name_alias", ()))
        if "class" in node:
            found.add(node.get("alias", "").lower())
        if cte := ctes.get(node.get("table_name", "").lower()):
            found |= _column_aliases(*cte)
    return found - {""}


def _equalities(test: Node | None) -> Iterator[tuple[Node, Node]]:
    """The pairs that are equal wherever the test holds."""
    if test and test["type"] == "CONJUNCTION_AND":
        for each in test["children"]:
            yield from _equalities(each)
    elif test and test["type"] == "COMPARE_EQUAL":
        yield test["left"], test["right"]


def _reads_hub(node: Node) -> bool:
    return any(each.get("type") == "BASE_TABLE" or _asks_by_id(each) for each in nodes_of(node))


def _asks_by_id(node: Node) -> bool:
    return node.get("function_name", "").lower() == FUNCTION and len(node["children"]) > 1


def _common(ids: list[Id | None]) -> Id | None:
    known = [each for each in ids if each]
    return Id(known[0].entity, any(each.may_be_null for each in known)) if known == ids else None


def _sides(node: Node) -> list[Node]:
    return [node["left"], node["right"]]


def _require(condition: bool) -> None:
    if not condition:
        raise _NotLocalError
