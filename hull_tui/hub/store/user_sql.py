"""Confining users' own SQL to reading the views.

Settings alone do not: `WITH d AS (COPY users TO 'x') FROM d` counts as a SELECT. So the parsed tree is checked.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hull_tui.errors import QueryError, is_damaged_block
from hull_tui.hub.sql.quoting import literal
from hull_tui.hub.store.session import Session
from hull_tui.settings.parsing import nearest

_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_TABLE_FUNCTIONS = {"range", "generate_series", "unnest", "json_each", "json_tree"}
_WITH_EFFECTS = {"nextval", "setval", "setseed", "write_log", "sleep_ms", "json_serialize_plan"}
_UNKNOWN_COLUMN = re.compile(r'Referenced column "(.+?)" .*?not found.*? Candidate bindings: "(.+?)"')
_HINT = "Use one SELECT on the views users, accounts and events."


def check(session: Session, sql: str, before: str = "", after: str = "") -> list[dict[str, Any]]:
    """The nodes of the parsed statement, which is `sql` between `before` and `after`."""
    try:
        tree = json.loads(session.one(f"SELECT json_serialize_sql({literal(before + sql + after)})"))
    except RecursionError:
        raise QueryError("The query is nested too deeply.") from None
    if tree["error"] and tree["error_type"] == "parser":
        position = tree.get("position")
        raise QueryError(
            tree["error_message"], position=min(max(int(position) - len(before), 0), len(sql)) if position else None
        )
    if tree["error"] or len(tree["statements"]) != 1:
        raise QueryError("The hub can only be read.", _HINT)
    nodes = list(_nodes(tree))
    for node in nodes:
        if refused := _refusal(node):
            raise QueryError(f"{refused} is not available here.", _HINT)
    return nodes


@contextmanager
def reading(session: Session, typed: str) -> Iterator[None]:
    with session.transaction(keep=False, read_only=True), own_faults(typed):
        yield


@contextmanager
def own_faults(typed: str) -> Iterator[None]:
    """Report errors as those of the SQL that the user typed, not of the hub."""
    import duckdb

    try:
        yield
    except (duckdb.InterruptException, duckdb.FatalException, duckdb.IOException, duckdb.OutOfMemoryException):
        raise
    except duckdb.Error as error:
        if is_damaged_block(error):
            raise
        # What follows a blank line quotes our wrapping of the query, not what was typed.
        message = " ".join(str(error).partition("\n\n")[0].split())
        if not (unknown := _UNKNOWN_COLUMN.search(message)):
            raise QueryError(message) from None
        name, candidate = unknown.groups()
        place = re.search(rf"(?<![\w.']){re.escape(name)}(?!\w)", typed)
        hint = f"Did you mean {candidate}? " * bool(nearest(name, [candidate], 0.5)) + "Text goes in single quotes."
        raise QueryError(f"There is no attribute {name}.", hint, place.start() if place else None) from None


def _refusal(node: dict[str, Any]) -> str:
    kind = node.get("type")
    if isinstance(kind, str) and kind.endswith("_NODE") and kind not in _NODES:
        return kind.partition("_")[0]
    if kind == "BASE_TABLE":
        name = ".".join(filter(None, (node["catalog_name"], node["schema_name"], node["table_name"])))
        return "" if name.replace("_", "a").replace(" ", "a").isalnum() else f"The table {name}"
    if kind == "TABLE_FUNCTION" and (name := node["function"].get("function_name", "")).lower() not in _TABLE_FUNCTIONS:
        return f"The function {name}"
    if kind == "FUNCTION" and node["function_name"].lower() in _WITH_EFFECTS:
        return f"The function {node['function_name']}"
    return ""


def _nodes(tree: object) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        each = waiting.pop()
        if isinstance(each, dict):
            yield each
            waiting += each.values()
        elif isinstance(each, list):
            waiting += each
