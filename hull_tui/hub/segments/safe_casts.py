"""Rewriting a condition so that a value which cannot be cast is NULL, and counting the rows that have one.

Only what depends on a row is forgiven. A constant that cannot be cast is a mistake in the condition, and stays one.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hull_tui.errors import QueryError
from hull_tui.hub.segments.in_segment import FUNCTION
from hull_tui.hub.segments.scopes import Node, from_items
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.store import user_sql
from hull_tui.hub.store.session import Session

_PARSERS = ("strptime", "->>", "json_", "from_json", "make_date", "make_time")  # how their names start
_TESTS = ("where_clause", "having", "qualify", "condition", "when_expr")
_IN = ("COMPARE_IN", "COMPARE_NOT_IN")
_CONNECTIVES = ("CONJUNCTION_AND", "CONJUNCTION_OR", "OPERATOR_NOT")

# The functions that TRY refuses, with the macros that call them.
_UNTRIABLE = r"""
    WITH RECURSIVE functions AS MATERIALIZED (FROM duckdb_functions()), refused(name) AS (
        SELECT function_name FROM functions WHERE function_type = 'aggregate' OR stability = 'VOLATILE'
        UNION SELECT function_name FROM refused JOIN (
            SELECT function_name, unnest(regexp_extract_all(macro_definition, '(\w+)\(', 1)) AS name FROM functions
        ) USING (name))
    SELECT list(name) FROM refused"""


@dataclass(frozen=True)
class _Scope:
    """What an expression may read."""

    tables: list[Node]  # those of the subqueries around it, the nearest first
    ctes: list[Node]
    aliases: frozenset[str] = frozenset()  # in the nearest subquery, of what TRY refuses


class NullOnBadCast:
    """Rewrites a checked condition into `text`, in which a value that cannot be cast is NULL."""

    def __init__(self, session: Session, text: str) -> None:
        self._session = session
        self._select = self._parse("SELECT NULL")
        self._as_boolean = self._parse("SELECT NULL::BOOLEAN")["select_list"][0]
        self._untriable = {*session.one(_UNTRIABLE), FUNCTION}
        self._casts: list[tuple[Node, _Scope]] = []
        condition = self._parse(f"SELECT 1 WHERE {text}")["where_clause"]
        self.text = self._sql(self._rewrite(condition, _Scope([], []), is_test=True)).removeprefix("SELECT ")

    def count_uncast(self, rows: str) -> int:
        """Count the rows with such a value, in `rows` and the subqueries' tables. Not for use in a transaction."""
        failures: dict[str, list[str]] = {}
        for cast, scope in self._casts:
            failed = f"TRY(({self._sql(cast).removeprefix('SELECT ')}) IS NULL) IS NULL"
            selects = [self._sql(None, table, scope.ctes) for table in scope.tables]
            # The first that has the cast's columns is the one that it reads.
            for select in (*selects, f"SELECT NULL FROM {rows}"):
                with suppress(QueryError), user_sql.as_query_errors(""):
                    self._session.run(f"{select} WHERE {failed} LIMIT 0")
                    failures.setdefault(select, []).append(failed)
                    break
        count = 0
        for select, each in failures.items():
            # A subquery that fails on a cast of its own has had its rows counted there.
            with suppress(user_sql.CastError), user_sql.as_query_errors(""):
                count += self._session.one(f"SELECT count(*) FROM ({select} WHERE {' OR '.join(each)})")
        return count

    def _rewrite(self, node: Any, scope: _Scope, is_test: bool = False) -> Any:
        if isinstance(node, list):
            return [self._rewrite(each, scope, is_test) for each in node]
        if not isinstance(node, dict) or node.get("type") == "OPERATOR_TRY":
            return node
        if node.get("type") == "SELECT_NODE":
            tables, ctes = from_items(node["from_table"]) + scope.tables, scope.ctes + node["cte_map"]["map"]
            scope = _Scope(tables, ctes, self._untriable_aliases(node))
        if node.get("function_name") == "if" and node.get("children"):
            test, *values = node["children"]
            return node | {"children": [self._rewrite(test, scope, True), *self._rewrite(values, scope)]}
        if is_test and (node.get("class") == "COLUMN_REF" or _parses_text(node)):
            node = self._as_boolean | {"child": node}
        joins_tests = node.get("type") in _CONNECTIVES
        node = {key: self._rewrite(each, scope, joins_tests or key in _TESTS) for key, each in node.items()}
        if node.get("class") == "CAST" and not node["try_cast"]:
            if _is_constant(node):
                self._session.run(self._sql(node))  # or a TRY around it would hide the mistake
                return node
            self._casts.append((node, scope))
            return node | {"try_cast": True}
        may_fail = _parses_text(node) or _may_cast_operands(node, scope)
        if may_fail and not _is_constant(node) and self._can_try(node, scope.aliases):
            self._casts.append((node, scope))
            return {"class": "OPERATOR", "type": "OPERATOR_TRY", "alias": node["alias"], "children": [node]}
        return node

    def _untriable_aliases(self, select: Node) -> frozenset[str]:
        aliases: frozenset[str] = frozenset()
        for column in select["select_list"]:
            if column["alias"] and not self._can_try(column, aliases):
                aliases |= {column["alias"].lower()}
        return aliases

    def _can_try(self, node: Node, aliases: frozenset[str]) -> bool:
        return not any(
            each.get("class") in ("SUBQUERY", "WINDOW")
            or each.get("function_name", "").lower() in self._untriable
            or ".".join(each.get("column_names", ())).lower() in aliases
            for each in user_sql.nodes_of(node)
        )

    def _parse(self, sql: str) -> Node:
        tree = json.loads(self._session.one(f"SELECT json_serialize_sql({literal(sql)})"))
        return dict(tree["statements"][0]["node"])

    def _sql(self, expression: Node | None, table: Node | None = None, ctes: list[Node] | None = None) -> str:
        """A SELECT of the expression, or of NULL."""
        select = self._select | {"cte_map": {"map": ctes or []}, "from_table": table or self._select["from_table"]}
        select |= {"select_list": [expression]} if expression else {}
        tree = json.dumps({"error": False, "statements": [{"node": select}]})
        return str(self._session.one(f"SELECT json_deserialize_sql({literal(tree)})"))


def uncast_in_words(rows: int) -> str:
    """Tell of the rows that a condition cannot cast. It is empty for none."""
    have = "1 row has" if rows == 1 else f"{rows:,} rows have"
    return f"{have} a value that the condition cannot cast, and takes as NULL." if rows else ""


def _is_constant(node: Node) -> bool:
    """Whether it reads no row. The parser takes current_date for a column, and zip in zip.trim() for a schema."""
    return not any(
        each.get("class") in ("SUBQUERY", "WINDOW")
        or each.get("function_name", "").startswith("count")
        or each.get("schema", "") not in ("", "main")
        or each.get("column_names", ["current_date"])[-1].lower() not in ("current_date", "current_timestamp")
        for each in user_sql.nodes_of(node)
    )


def _parses_text(node: Node) -> bool:
    is_arrow = node.get("syntax_type") == "SINGLE_ARROW" and node["expr"]["class"] == "CONSTANT"
    return is_arrow or (node.get("class") == "FUNCTION" and node["function_name"].lower().startswith(_PARSERS))


def _may_cast_operands(node: Node, scope: _Scope) -> bool:
    """Whether it is a comparison such as zip = 75001, for which DuckDB casts the row's text."""
    if node.get("class") in ("COMPARISON", "BETWEEN"):
        operands = [node[key] for key in ("left", "right", "input", "lower", "upper") if key in node]
    elif "children" in node and (node.get("type") in _IN or node.get("function_name") == "nullif"):
        operands = node["children"]
    else:
        return False
    # In a subquery two columns are mostly a join, which a TRY would turn into a comparison of all with all.
    if scope.tables and sum(not _is_constant(each) for each in operands) > 1:
        return False
    return not any(each["class"] == "CONSTANT" and each["value"]["type"]["id"] == "VARCHAR" for each in operands)
