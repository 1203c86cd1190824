"""One pass over the segments and computations, each after what it builds on.

Each is evaluated by itself, so a bad one harms only those that build on it: they keep what they have, and fail too.
"""

import hashlib
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from hull_tui.errors import QueryError
from hull_tui.hub.bulk_merge.report import report_on
from hull_tui.hub.derived.computations import compile_query, run_query
from hull_tui.hub.derived.computed_values import remove_attributes, store_values
from hull_tui.hub.derived.dependencies import circle_in_words, dependencies_of
from hull_tui.hub.derived.ranges import ranges_of
from hull_tui.hub.derived.touched import Samples
from hull_tui.hub.segments import membership
from hull_tui.hub.segments.conditions import compile_condition
from hull_tui.hub.segments.sizes import forget_sizes
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.store import user_sql
from hull_tui.hub.store.commits import Commit, Origin, Outcome, head
from hull_tui.hub.store.schema import ENTITIES
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.states import State
from hull_tui.settings.model import Computation, Derived, Segment

Definitions = Mapping[str, tuple[int, Derived]]  # the current revision's number and settings, by name

CLOCK_SECONDS = 60  # how stale SQL on time may be
LIMIT_SECONDS = 25.0  # for evaluating one segment or computation
LIMIT_ROWS = 10_000_000  # profiles and events; a larger hub has more time in proportion
SHORT_SECONDS = 2.0  # for one whose first evaluation was cut short

_TOO_SLOW = "It is too slow. Most often a subquery compares every row with every other: join with = instead."


@dataclass
class Changes:
    """What a pass has changed, in the form of a run's report."""

    segments: dict[str, dict[str, int]] = field(default_factory=dict)  # entered and left, by name
    attributes: list[dict[str, Any]] = field(default_factory=list)
    types: list[dict[str, Any]] = field(default_factory=list)


class TimeLimit:
    """The time limit for one evaluation. It halves with each that is too slow, so that several still end soon."""

    def __init__(self) -> None:
        self.seconds = LIMIT_SECONDS

    def halve(self) -> None:
        self.seconds = max(self.seconds / 2, min(self.seconds, SHORT_SECONDS))


def seconds_for_everybody(session: Session, seconds: float) -> float:
    """A time limit for SQL that reads the whole hub."""
    counts = [f"(SELECT count(*) FROM {table})" for table in ("store.events", *(e.table for e in ENTITIES.values()))]
    return seconds * max(1.0, float(session.one(f"SELECT {' + '.join(counts)}")) / LIMIT_ROWS)


class Evaluation:
    """Outside a transaction it commits as it goes. `quick` leaves SQL on events, other rows or time for later."""

    def __init__(self, session: Session, defined: Definitions, limit: TimeLimit, quick: bool = False) -> None:
        self._session, self._defined, self._limit, self._quick = session, defined, limit, quick
        self._dependencies = dependencies_of(session, {name: each for name, (_, each) in defined.items()})
        self._order, self._circles = self._dependencies.in_order()
        self._without_updates = self._dependencies.following_updated_at(self._order)
        self._catalog: list[tuple[str, str, str, str, int, int]] = []
        self._unsaved: set[str] = set()  # the segments whose moves are only in the table `moves`
        self._postponed: set[str] = set()
        self._newest = 0  # the head, or 0 if a commit may have moved it
        self._began = time.time()
        self.states: dict[str, State] = {}
        self.changes = Changes()

    def fresh_state(self, name: str) -> State:
        settings, outputs = self._defined[name][1], json.dumps(self._dependencies.outputs(name))
        return State(name, settings.entity, settings.sql, is_segment=isinstance(settings, Segment), outputs=outputs)

    def remove_outdated(self, known: Mapping[str, State]) -> None:
        """Take away the members and attributes of what was removed, or is now of another entity or kind."""
        for name, old in known.items():
            new = self.fresh_state(name) if name in self._defined else None
            if not new or (new.entity, new.is_segment) != (old.entity, old.is_segment):
                self._atomically(partial(self._remove, old))

    def run(self, known: Mapping[str, State], failed: Mapping[str, State]) -> State | None:
        """Evaluate all but the `failed`. In a transaction, stop at a failure and return it: it has ended that."""
        membership.start_moves(self._session)
        self._samples = Samples(self._session, known, self._dependencies.entities, self._began)
        for name in self._order:
            state = _carried_over(self.fresh_state(name), self._digest(name), known.get(name))
            needs = self._dependencies.needs[name]
            if circle := next((each for each in self._circles if name in each), None):
                state = self._failed(state, circle_in_words(circle))
            elif broken := next((self.states[each] for each in needs if self.states[each].error), None):
                why = broken.error if broken.cause else f"It builds on {broken.name}, which fails: {broken.error}"
                state = replace(self._failed(state, why), stage=state.stage if state.stage == "too slow" else "")
                state = replace(state, cause=broken.cause or broken.name)
            elif name in failed or state.stage == "too slow":
                state = failed.get(name) or replace(self._failed(state, _TOO_SLOW), stage="too slow")
            elif state.seq and self._postponed.intersection(needs):
                self._postponed.add(name)
            else:
                if self._unsaved.intersection(needs):
                    self._save_moves()
                state = self._attempt(state)
                if state.error and self._session.in_transaction:
                    return state
            self.states[name] = state
        self._save_moves(only_count=self._session.in_transaction)
        # Nothing that was written after an evaluation is anything that it can see.
        newest = head(self._session)
        self.states |= {name: replace(self.states[name], seq=newest) for name in self.states.keys() - self._postponed}
        return None

    def _attempt(self, state: State) -> State:
        """Evaluate one. A failure is its error, not an exception."""
        import duckdb

        settings, too_slow = self._defined[state.name][1], replace(self._failed(state, _TOO_SLOW), stage="too slow")
        seconds = SHORT_SECONDS if state.stage == "begun" else self._limit.seconds
        try:
            if isinstance(settings, Computation):
                return self._compute(state, settings, seconds)
            return self._find_members(state, seconds)
        except user_sql.TooSlowError:
            self._limit.halve()
            return too_slow
        except duckdb.OutOfMemoryException:
            if self._session.in_transaction:  # which is started again with more
                raise
            return too_slow
        except QueryError as error:
            # The caller can start the transaction again, and be lenient with a condition at once.
            is_cast = self._session.in_transaction and state.is_segment and isinstance(error, user_sql.CastError)
            return replace(too_slow, error=str(error), stage="", uncast=int(is_cast and not state.uncast))

    def _find_members(self, state: State, seconds: float) -> State:
        session = self._session
        condition = compile_condition(session, ENTITIES[state.entity], state.sql, self._dependencies.entities)
        if self._can_wait(state, condition.reads_clock, is_stale=condition.reads_clock):
            return state
        if state.name in self._without_updates:
            condition = replace(condition, reads_updated_at=True)
        # Values that it cannot cast are counted among all.
        sample, uncast = None if state.uncast else self._samples.of(state, self._head()), 0
        ranges = None if sample or state.uncast else ranges_of(session, state, self._dependencies.entities, seconds)
        if not (sample and sample.is_empty) and not (ranges and ranges.find_moves(condition)):
            with user_sql.time_limit(session, seconds if sample else seconds_for_everybody(session, seconds)):
                uncast = membership.find_moves(session, state, condition, sample)
        self._unsaved.add(state.name)
        return replace(state, clock=self._began if condition.reads_clock else None, uncast=uncast, stage="")

    def _compute(self, state: State, settings: Computation, seconds: float) -> State:
        session, name = self._session, state.name
        query = compile_query(session, settings, self._dependencies.entities)
        # Not before each delivery, as a condition is: values such as now() would make the next one due, without end.
        if self._can_wait(state, query.reads_clock, bool(state.clock and state.clock < time.time() - CLOCK_SECONDS)):
            return state
        sample = self._samples.of(state, self._head())
        needs = self._dependencies.needs[name]
        ranges = None if sample else ranges_of(session, state, self._dependencies.entities, seconds)
        if not (values := ranges.run_query(query, needs) if ranges else None):
            with user_sql.time_limit(session, seconds if sample else seconds_for_everybody(session, seconds)):
                values = run_query(session, query, needs, sample)

        def store() -> dict[str, Any]:
            commit = Commit(session, Origin(name, self._defined[name][0]))
            if name in self._without_updates:
                commit.profile_changed = f"{commit.seq} AS changed_seq"
            if not store_values(commit, query.entity, values, sample):
                return {}
            commit.record(Outcome())
            return {} if self._quick else report_on(commit)

        report = self._atomically(store)
        self.changes.attributes += [line | {"computed_by": name} for line in report.get("attributes", [])]
        self.changes.types += report.get("types", [])
        self._catalog = []
        return replace(state, clock=self._began if query.reads_clock else None, stage="")

    def _can_wait(self, state: State, reads_clock: bool, is_stale: bool) -> bool:
        if state.seq == self._head() > 0 and not is_stale:
            return True
        if self._quick and state.seq and (reads_clock or not self._samples.is_quick(state)):
            self._postponed.add(state.name)
        return state.name in self._postponed

    def _save_moves(self, only_count: bool = False) -> None:
        if moves := membership.count_moves(self._session):
            self.changes.segments |= moves
            if not only_count:
                self._atomically(lambda: membership.save_moves(self._session))
                membership.start_moves(self._session)
        self._unsaved.clear()

    def _remove(self, old: State) -> None:
        if old.is_segment:
            membership.remove_members(self._session, old)
            forget_sizes(self._session, old.name)
        else:
            commit = Commit(self._session, Origin(old.name))
            remove_attributes(commit, ENTITIES[old.entity])
            commit.record(Outcome())
        self._session.run(f"DELETE FROM store.derived WHERE name = {literal(old.name)}")

    def _atomically(self, work: Callable[[], Any]) -> Any:
        def committed() -> Any:
            with self._session.transaction():
                return work()

        self._newest = 0
        return work() if self._session.in_transaction else self._session.with_enough_memory(committed)

    def _head(self) -> int:
        self._newest = self._newest or head(self._session)
        return self._newest

    def _digest(self, name: str) -> str:
        # A decimal's size counts too: it decides how the value is spelled, and the type of what is made of it.
        catalog = "SELECT entity, name, kind, computed_by, scale, digits FROM store.attributes ORDER BY ALL"
        self._catalog = self._catalog or self._session.run(catalog)
        owners = ("", *self._dependencies.needs[name])
        return hashlib.sha256(repr([row for row in self._catalog if row[3] in owners]).encode()).hexdigest()

    def _failed(self, state: State, error: str) -> State:
        return replace(state, clock=None, error=error, uncast=0, stage="")


def _carried_over(new: State, attributes: str, old: State | None) -> State:
    """The new state, with what still holds of the last evaluation."""
    new = replace(new, attributes=attributes)
    if not old or (old.entity, old.sql, old.is_segment) != (new.entity, new.sql, new.is_segment):
        return new
    return old if old.attributes == attributes and not old.error else replace(new, uncast=old.uncast, stage=old.stage)
