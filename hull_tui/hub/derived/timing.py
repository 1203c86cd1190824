"""Whose result the passing of time can change, for the usual ways in which SQL reads the clock."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from hull_tui.hub.segments.conditions import reads_clock
from hull_tui.hub.segments.scopes import Node
from hull_tui.hub.sql.literals import literal, quoted
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.user_sql import name_of, nodes_of

TimeColumns = Collection[tuple[str, str, bool]]  # each view and column, and whether that is a time or a date

_TIME_TYPES = ("DATE", "TIMESTAMP WITH TIME ZONE")
_NOW = ("now", "current_timestamp", "get_current_timestamp", "transaction_timestamp")
_TODAY = ("current_date", "today")
_UNITS = {f"to_{each}" for each in ("seconds", "minutes", "hours", "days", "weeks", "months", "years")}


@dataclass(frozen=True)
class Threshold:
    """A column that is compared with the present moment, or with a fixed time before or after it."""

    view: str
    column: str
    offset: str  # SQL for an interval

    def passed(self, start: float, end: float) -> str:
        """SQL: whether the comparison may have come out differently at some time between the two."""
        # Months are not all alike, so a later moment can be an earlier time of the day a month ago.
        has_months = f"datepart('year', {self.offset}) != 0 OR datepart('month', {self.offset}) != 0"
        slack = f"if({has_months}, INTERVAL 1 DAY, INTERVAL 30 SECOND)"
        first, last = (f"{literal(datetime.fromtimestamp(each, UTC))} + {self.offset}" for each in (start, end))
        # An interval that is out of range is for the evaluation to report.
        return f"{quoted(self.column)} BETWEEN TRY({first} - {slack}) AND TRY({last} + {slack})"


def time_columns(session: Session, views: Collection[str]) -> TimeColumns:
    return [
        (view, name.lower(), sql_type in _TIME_TYPES)
        for view in views
        for name, sql_type, *_ in session.run(f"DESCRIBE main.{view}")
    ]


def thresholds(nodes: list[Node], columns: TimeColumns, start: float, end: float) -> frozenset[Threshold] | None:
    """The thresholds whose passing is all that time did to a statement between two moments. None if there is more."""
    tables = {(each["alias"] or each["table_name"]).lower() for each in nodes if each.get("type") == "BASE_TABLE"}
    found: set[Threshold] = set()
    explained = [each for each in nodes if name_of(each) in _TODAY and start // 86400 == end // 86400]
    for value, bound in _comparisons(nodes) if _names_are_the_views(nodes) else ():
        *qualifier, name = _column_behind(value)
        if qualifier and (len(qualifier) > 1 or qualifier[0] not in {*tables, "account"}):  # a member of JSON
            continue
        having = [(view, is_time) for view, each, is_time in columns if each == name]
        is_plain = having and all(is_time for _, is_time in having) and name not in _new_names(nodes)
        if is_plain and (offset := _offset(bound)):
            found |= {Threshold(view, name, offset) for view, _ in having}
            explained += nodes_of(bound)
    known = set(map(id, explained))
    others = [node for node in nodes if id(node) not in known]
    return None if end < start or reads_clock(others) else frozenset(found)


def _comparisons(nodes: list[Node]) -> Iterator[tuple[Node, Node]]:
    for node in nodes:
        if node.get("class") == "COMPARISON":
            yield from ((node["left"], node["right"]), (node["right"], node["left"]))
        elif node.get("class") == "BETWEEN":
            yield from ((node["input"], node["lower"]), (node["input"], node["upper"]))


def _column_behind(node: Node) -> list[str]:
    """The path of the column of which the expression is one value."""
    if node["class"] == "FUNCTION" and name_of(node) in ("min", "max") and len(node["children"]) == 1:
        return _column_behind(node["children"][0])
    if node.get("subquery_type") == "SCALAR":
        return _column_behind(node["subquery"]["node"].get("select_list", [{"class": ""}])[0])
    return [each.lower() for each in node.get("column_names", [""])]


def _offset(node: Node) -> str:
    """SQL for how far the expression is from now, if it is as in now() - INTERVAL 30 DAY."""
    name, operands = name_of(node), node.get("children", [])
    if name in _NOW:
        return "INTERVAL 0 DAY"
    is_shift = name in ("+", "-") and len(operands) == 2 and name_of(operands[0]) in _NOW
    if (is_shift or (name == "ago" and len(operands) == 1)) and (interval := _interval(operands[-1])):
        return interval if name == "+" else f"(-{interval})"
    return ""


def _interval(node: Node) -> str:
    if node["class"] == "CAST" and node["child"]["class"] == "CONSTANT":
        text = node["child"]["value"].get("value")
        return f"TRY_CAST({literal(text)} AS INTERVAL)" if isinstance(text, str) else ""
    if (unit := name_of(node)) not in _UNITS or not node.get("children"):
        return ""
    [amount, *_] = node["children"]
    while amount["class"] == "CAST" or (name_of(amount) == "trunc" and len(amount.get("children", [])) == 1):
        amount = amount.get("child") or amount["children"][0]
    is_whole = amount["class"] == "CONSTANT" and amount["value"]["type"]["id"] in ("INTEGER", "VARCHAR")
    number = str(amount["value"].get("value")) if is_whole else ""
    return f"{unit}({number})" if number.isascii() and number.isdigit() else ""


def _names_are_the_views(nodes: list[Node]) -> bool:
    """Whether every table is a view, so that no subquery can give a column's name to something else."""
    return not any(
        "column_name_alias" in node and (node["type"] != "BASE_TABLE" or node["column_name_alias"]) for node in nodes
    ) and not any(node.get("cte_map", {}).get("map") or node.get("type") == "EXPRESSION_LIST" for node in nodes)


def _new_names(nodes: list[Node]) -> set[str]:
    parameters = [each for node in nodes if node.get("class") == "LAMBDA" for each in nodes_of(node["lhs"])]
    return {node.get("alias", "").lower() for node in nodes} | {name_of(each) for each in parameters}
