"""Evaluating a segment or computation for everybody on workers, each for a range of hull_ids.

That takes the same proof as evaluating it for the touched profiles does. The writer runs all other SQL whole, and also
any that fails on a worker, so errors are the same with workers and without.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hull_tui.hub.derived.computations import ROWS, CompiledQuery, check_one_row_each, select_rows
from hull_tui.hub.derived.locality import views_read
from hull_tui.hub.derived.reach import statement_of
from hull_tui.hub.segments.conditions import Condition, reads_clock
from hull_tui.hub.segments.in_segment import Entities
from hull_tui.hub.segments.membership import select_moves
from hull_tui.hub.segments.sample import Sample
from hull_tui.hub.sql.casts import TypedColumn
from hull_tui.hub.store import user_sql
from hull_tui.hub.store.schema import ENTITIES
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.states import State
from hull_tui.hub.workers.lake_parts import LakeWorkers, Query, Save, workers_of

_Select = Callable[[Session, Sample], str]

# All parts take the writer's time. SQL that has any other way to the clock, or to chance, is not split.
_CLOCKS = {"now": "", "get_current_timestamp": "", "current_date": "::DATE", "today": "::DATE"}
_STEADY = {*_CLOCKS, "current_timestamp", "ago", "hull_updated_at"}


@dataclass(frozen=True)
class Ranges:
    """The parts of one evaluation. `seconds` is the time limit of each."""

    session: Session
    workers: LakeWorkers
    state: State
    samples: list[Sample]
    profiles: int
    seconds: float

    def find_moves(self, condition: Condition) -> bool:
        """Add the segment's moves, and say whether that worked."""
        return self._fill("moves", partial(_moves, self.state, condition))

    def run_query(self, query: CompiledQuery, visible: Collection[str]) -> dict[str, TypedColumn] | None:
        """Make the computation's table ROWS and return its attributes, or None if that did not work."""
        with user_sql.time_limit(self.session, self.seconds), user_sql.as_query_errors(query.typed):
            select, values = select_rows(self.session, query, visible)
            self.session.table(ROWS, f"{select} LIMIT 0")
        if not self._fill(ROWS, partial(_rows, query, visible)):
            return None
        check_one_row_each(self.session, query.entity)
        return values

    def _fill(self, table: str, select: _Select) -> bool:
        now = self.session.one("SELECT now()::VARCHAR")
        queries = [Query(partial(_evaluate, select, each, now, self.seconds)) for each in self.samples]
        return self.workers.fill(self.session, table, queries, f"Evaluating {self.state.name}", self.profiles)


def ranges_of(session: Session, state: State, segments: Entities, seconds: float) -> Ranges | None:
    """None if the writer is to run it whole."""
    if not (workers := workers_of(session)):
        return None
    nodes = user_sql.check(session, statement_of(state))
    views = views_read(nodes[0]["statements"][0]["node"], state.entity, segments)
    if views is None or reads_clock([node for node in nodes if user_sql.name_of(node) not in _STEADY]):
        return None
    rows = {view: session.one(f"SELECT count(*) FROM {_table_of(view)}") for view in {*views, state.entity}}
    if not (parts := workers.count_parts(sum(rows.values()))):
        return None
    samples = [_sample(state.entity, *each) for each in session.id_ranges(_table_of(state.entity), parts)]
    return Ranges(session, workers, state, samples, rows[state.entity], seconds)


def _sample(entity: str, start: int, end: int) -> Sample:
    def within(column: str) -> str:
        return f"{column} >= {start} AND {column} < {end}"

    tests = {"users": within("hull_id"), "accounts": "true", "events": within("hull_user_id")}
    if entity == "accounts":
        members = f"SELECT hull_id FROM main.users WHERE {within('hull_account_id')}"
        tests = {"users": within("hull_account_id"), "accounts": within("hull_id")}
        tests["events"] = f"hull_user_id IN ({members})"
    views = {view: f"(FROM main.{view} WHERE {test})" for view, test in tests.items()}
    return Sample(f"(SELECT hull_id FROM {views[entity]})", views, since=0, is_empty=False)


def _evaluate(
    select: _Select, sample: Sample, now: str, seconds: float, session: Session, folder: Path, save: Save
) -> None:
    """What a worker does."""
    for name, cast in _CLOCKS.items():
        session.run(f"""CREATE TEMP MACRO "{name}"() AS TIMESTAMPTZ '{now}'{cast}""")
    with user_sql.time_limit(session, seconds), user_sql.as_query_errors(""):
        save(select(session, sample))


def _moves(state: State, condition: Condition, session: Session, sample: Sample) -> str:
    return select_moves(session, state.name, condition, state.entity, sample)


def _rows(query: CompiledQuery, visible: Collection[str], session: Session, sample: Sample) -> str:
    return select_rows(session, query, visible, sample)[0]


def _table_of(view: str) -> str:
    return ENTITIES[view].table if view in ENTITIES else "store.events"
