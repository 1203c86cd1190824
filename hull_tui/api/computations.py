"""Operations on computations: their attributes and problems, and previews of queries."""

from dataclasses import dataclass

from hull_tui.api.calls import OnWait, ignore
from hull_tui.api.current_hub import CurrentHub
from hull_tui.api.operations import operation
from hull_tui.api.segments import preview_time_limit
from hull_tui.cancel import Cancel
from hull_tui.errors import SettingsError
from hull_tui.hub import Hub
from hull_tui.hub.derived.computations import ROWS, compile_query, run_query
from hull_tui.hub.derived.dependencies import dependencies_of
from hull_tui.hub.derived.refresh import too_slow_among
from hull_tui.hub.sql.values import as_text
from hull_tui.hub.store.schema import ENTITIES, all_parts, attributes_of
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.states import State, states
from hull_tui.journal import Journal
from hull_tui.messages import Message
from hull_tui.settings.model import Computation, Derived


@dataclass(frozen=True)
class ComputationStatus:
    name: str
    revision: int
    settings: Computation
    attributes: dict[str, str]  # those that it has in the hub, with their types
    profiles: int  # that have a value in any of them
    error: str  # why it cannot be evaluated; it then keeps its values
    too_slow: bool  # it, or something that it builds on
    waits_for: str  # what it builds on, if only that one's failure makes it fail
    needed_by: list[str]  # the segments and computations that build on it

    @property
    def problem(self) -> Message | None:
        text = f"The computation {self.name} cannot be evaluated: {self.error}"
        return Message("computation_failed", text, "retry_segment" if self.too_slow else None) if self.error else None


@dataclass(frozen=True)
class ComputationPreview:
    names: list[str]  # of the column that names the profile, then of the attributes
    types: list[str]
    ids: list[int]  # each row's hull_id
    rows: list[tuple[str | None, ...]]
    total: int  # profiles that get a row
    problem: str  # why it could not be saved as it is, if so


class Computations:
    def __init__(self, journal: Journal, hub: Hub, current: CurrentHub) -> None:
        self._revisions = journal.revisions
        self._hub = hub
        self._current = current

    @operation("viewer")
    def statuses(self, cancel: Cancel, on_wait: OnWait = ignore) -> list[ComputationStatus]:
        if not (saved := self._revisions.newest_of(Computation)):
            return []
        with self._current.session(cancel, on_wait) as session, session.transaction(keep=False):
            known, dependencies = states(session), dependencies_of(session, self._revisions.current(Derived))
            return [
                ComputationStatus(
                    name,
                    revision.number,
                    settings,
                    *_stored(session, name, settings.entity),
                    state.error,
                    bool(too_slow_among(session, [name])),
                    state.cause,
                    dependencies.users_of(name),
                )
                for revision, settings in saved
                for name in [revision.name]
                for state in [known.get(name) or State(name, "", "")]
            ]

    @operation("viewer", "query")
    def preview(
        self, name: str, computation: Computation, cancel: Cancel, limit: int = 100, on_wait: OnWait = ignore
    ) -> ComputationPreview:
        """The first rows that a query gives, saved under that name or not."""
        entity, defined = ENTITIES[computation.entity], self._revisions.current(Derived) | {name: computation}
        with self._hub.session(cancel, on_wait=on_wait) as session, preview_time_limit(session, computation):
            query = compile_query(session, computation)
            values = run_query(session, query, dependencies_of(session, defined).needs[name])
            known_as = f"coalesce(contact, external_id, '{entity.name}/' || hull_id)"
            cells = [known_as, *(as_text(each.column, each.type.kind) for each in values.values())]
            first = f"(FROM {ROWS} ORDER BY hull_id LIMIT {limit}) JOIN {entity.table} USING (hull_id)"
            rows = session.run(f"SELECT hull_id, {', '.join(cells)} FROM {first} ORDER BY hull_id")
            total = session.one(f"SELECT count(*) FROM {ROWS}")
        problem = ""
        try:
            self._current.check_edits({name: computation})
        except SettingsError as error:
            problem = str(error)
        names, types = [entity.name.removesuffix("s"), *values], ["", *(str(v.type.kind) for v in values.values())]
        return ComputationPreview(names, types, [row[0] for row in rows], [row[1:] for row in rows], total, problem)


def _stored(session: Session, name: str, entity: str) -> tuple[dict[str, str], int]:
    own = {key: each for key, each in attributes_of(session, ENTITIES[entity]).items() if each.computed_by == name}
    filled = " OR ".join(f"{each.column} IS NOT NULL" for each in own.values()) or "false"
    count = session.one(f"SELECT count(*) FROM {all_parts(ENTITIES[entity], own)} WHERE {filled}")
    return {key: str(each.type.kind) for key, each in own.items()}, count
