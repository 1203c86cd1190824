"""What each segment and computation reads, and so for whom it has to be evaluated again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from hull_tui.errors import QueryError
from hull_tui.hub.derived.locality import views_read
from hull_tui.hub.derived.timing import Threshold, TimeColumns, thresholds, time_columns
from hull_tui.hub.segments.conditions import bare_condition, reads_clock
from hull_tui.hub.segments.in_segment import Entities
from hull_tui.hub.segments.scopes import Node
from hull_tui.hub.store import user_sql
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.states import State


@dataclass(frozen=True)
class Reach:
    """What SQL that keeps to one profile at a time reads, and the commit that it has caught up with."""

    entity: str
    views: frozenset[str]  # the entity's own too
    since: int
    whole_rows: bool  # it may read columns without naming them

    @property
    def reads_many(self) -> bool:
        """Whether a profile's result follows from rows that come and go: its events, or an account's users."""
        return "events" in self.views or (self.entity == "accounts" and "users" in self.views)


@dataclass
class Demand:
    """What all segments and computations of one reach need, so that they can share a sample."""

    text: str = ""  # their SQL, in lower case
    thresholds: set[tuple[Threshold, float]] = field(default_factory=set)  # each with when it was last looked at


class Reaches:
    """The reach of each that has been evaluated, and need not be again for everybody at the time `now`."""

    def __init__(self, session: Session, known: Mapping[str, State], segments: Entities, now: float) -> None:
        self._session, self._segments, self._now = session, segments, now
        self.by_name: dict[str, Reach] = {}
        self.demands: dict[Reach, Demand] = {}
        for state in known.values():
            if state.seq > 0 and not state.error:
                self._add(state)

    def _add(self, state: State) -> None:
        try:
            nodes = user_sql.check(self._session, statement_of(state))
        except QueryError:
            return
        if (views := views_read(nodes[0]["statements"][0]["node"], state.entity, self._segments)) is None:
            return
        paths = [[name.lower() for name in node["column_names"]] for node in nodes if "column_names" in node]
        reads_account = state.is_segment and any(path[0] == "account" for path in paths)
        views |= {state.entity, *["accounts"] * reads_account}
        passed: set[tuple[Threshold, float]] = set()
        if reads_clock(nodes):
            columns = [each for each in self._time_columns if each[0] in views]
            if not state.clock or (found := thresholds(nodes, columns, state.clock, self._now)) is None:
                return
            passed = {(each, state.clock) for each in found}
        reach = self.by_name[state.name] = Reach(state.entity, views, state.seq, _reads_whole_rows(nodes))
        demand = self.demands.setdefault(reach, Demand())
        demand.text += f" {state.sql.lower()}"
        demand.thresholds |= passed

    @cached_property
    def _time_columns(self) -> TimeColumns:
        return time_columns(self._session, ("users", "accounts", "events"))


def statement_of(state: State) -> str:
    return f"SELECT hull_id FROM {state.entity} WHERE {bare_condition(state.sql)}" if state.is_segment else state.sql


def _reads_whole_rows(nodes: list[Node]) -> bool:
    """Whether it has a star, or a table's name as a value, as in to_json(users) and users.to_json()."""
    tables = {(node["alias"] or node["table_name"]).lower() for node in nodes if node.get("type") == "BASE_TABLE"}
    values = {(node.get("schema") or node.get("column_names", [""])[-1]).lower() for node in nodes}
    return bool(tables & values) or any(node.get("class") in ("STAR", "POSITIONAL_REFERENCE") for node in nodes)
