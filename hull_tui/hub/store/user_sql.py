"""Confining users' own SQL to reading the views.

Settings alone do not: `WITH d AS (COPY users TO 'x') FROM d` counts as a SELECT. So the parsed tree is checked.
"""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hull_tui.errors import QueryError, is_damaged_block
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.store.lake_faults import is_catalog_fault
from hull_tui.hub.store.session import Session
from hull_tui.settings.parser import nearest

_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_TABLE_FUNCTIONS = {"range", "generate_series", "unnest", "json_each", "json_tree"}
_WITH_EFFECTS = {"nextval", "setval", "setseed", "write_log", "sleep_ms", "json_serialize_plan"}
# These tell of the machine: its folders, and settings that come from its environment, such as a proxy's login.
_MACHINE_FUNCTIONS = {"current_setting", "getenv"}
_MACHINE_VIEWS = {"duckdb_databases", "duckdb_logs", "pg_settings", "pragma_database_list"}
_UNKNOWN_COLUMN = re.compile(r'Referenced column "(.+?)" .*?not found.*? Candidate bindings: "(.+?)"')
_HINT = "Use one SELECT on the views users, accounts and events."
_UNREADABLE = re.compile(r"Conversion Error|Invalid Input Error: (Malformed JSON|Could not parse|Failed to cast)")
_REPEAT_SECONDS = 0.1
_MOST_KEPT, _MOST_NODES_KEPT = 500, 500

_checked: dict[str, list[dict[str, Any]]] = {}


class CastError(QueryError):
    """A value that cannot be given the type that the query asks for."""


class TooSlowError(QueryError):
    """A query that was stopped at its time limit."""


def check(session: Session, sql: str, before: str = "", after: str = "") -> list[dict[str, Any]]:
    """Refuse all but a read, and return the parsed nodes. The statement is `sql` between `before` and `after`.

    Conditions are parsed for every pass and every profile that is opened, so the nodes are kept. Never change them.
    """
    if nodes := _checked.get(before + sql + after):
        return nodes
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
    nodes = list(nodes_of(tree))
    for node in nodes:
        if refused := _refusal(node):
            raise QueryError(f"{refused} is not available here.", _HINT)
    if len(_checked) >= _MOST_KEPT:
        _checked.clear()
    if len(nodes) < _MOST_NODES_KEPT:
        _checked[before + sql + after] = nodes
    return nodes


@contextmanager
def reading(session: Session, typed: str) -> Iterator[None]:
    with session.transaction(keep=False, read_only=True), as_query_errors(typed):
        yield


@contextmanager
def as_query_errors(typed: str) -> Iterator[None]:
    """Report errors as those of the SQL that the user typed, not of the hub."""
    import duckdb

    try:
        yield
    except (duckdb.InterruptException, duckdb.FatalException, duckdb.IOException, duckdb.OutOfMemoryException):
        raise
    except duckdb.Error as error:
        if is_damaged_block(error) or is_catalog_fault(error):
            raise
        # What follows a blank line quotes our wrapping of the query, not what was typed.
        message = " ".join(str(error).partition("\n\n")[0].split())
        if not (unknown := _UNKNOWN_COLUMN.search(message)):
            raise (CastError if _UNREADABLE.match(message) else QueryError)(message) from None
        name, candidate = unknown.groups()
        place = re.search(rf"(?<![\w.']){re.escape(name)}(?!\w)", typed)
        hint = f"Did you mean {candidate}? " * bool(nearest(name, [candidate], 0.5)) + "Text goes in single quotes."
        raise QueryError(f"There is no attribute {name}.", hint, place.start() if place else None) from None


@contextmanager
def time_limit(session: Session, seconds: float) -> Iterator[None]:
    """Stop the block's statements with a TooSlowError once the time is up."""
    import duckdb

    left, expired = threading.Event(), threading.Event()

    def watch() -> None:
        # An interrupt that lands between two statements is lost, so it is repeated.
        while not left.wait(_REPEAT_SECONDS if expired.is_set() else seconds):
            expired.set()
            session.cursor.interrupt()

    watcher = threading.Thread(target=watch, name="hull-time-limit", daemon=True)
    watcher.start()
    try:
        yield
    except (duckdb.InterruptException, QueryError):
        session.cancel.check()
        if not expired.is_set():
            raise
        hint = "Most often a subquery compares every row with every other: join with = instead."
        raise TooSlowError(f"It is too slow, and was stopped after {seconds:.0f} s.", hint) from None
    finally:
        left.set()
        watcher.join()


def _refusal(node: dict[str, Any]) -> str:
    kind = node.get("type")
    if isinstance(kind, str) and kind.endswith("_NODE") and kind not in _NODES:
        return kind.partition("_")[0]
    if node.get("at_clause"):  # a lake's older snapshots
        return "AT"
    if kind == "SHOW_REF" and (node.get("catalog_name") or node.get("schema_name")):
        return "SHOW TABLES FROM"
    if kind == "BASE_TABLE":
        name = ".".join(filter(None, (node["catalog_name"], node["schema_name"], node["table_name"])))
        is_plain = name.replace("_", "a").replace(" ", "a").isalnum()
        return "" if is_plain and name.lower() not in _MACHINE_VIEWS else f"The table {name}"
    if kind == "TABLE_FUNCTION" and (name := node["function"].get("function_name", "")).lower() not in _TABLE_FUNCTIONS:
        return f"The function {name}"
    if kind == "FUNCTION" and node["function_name"].lower() in _WITH_EFFECTS | _MACHINE_FUNCTIONS:
        return f"The function {node['function_name']}"
    return ""


def name_of(node: dict[str, Any]) -> str:
    """The name of a function or column in lower case, or empty text for any other node."""
    return str(node.get("function_name") or node.get("column_names", [""])[-1]).lower()


def nodes_of(tree: object) -> Iterator[dict[str, Any]]:
    """Every node of a parsed statement, or of a part of one."""
    waiting = [tree]
    while waiting:
        each = waiting.pop()
        if isinstance(each, dict):
            yield each
            waiting += each.values()
        elif isinstance(each, list):
            waiting += each
