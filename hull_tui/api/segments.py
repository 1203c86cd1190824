"""Operations on segments: their sizes and problems, and previews of conditions."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from hull_tui.api.calls import OnWait, ignore
from hull_tui.api.current_hub import CurrentHub
from hull_tui.api.operations import operation
from hull_tui.cancel import Cancel
from hull_tui.connectors.destinations.destination import Destination
from hull_tui.connectors.health import Connector
from hull_tui.hub import Hub
from hull_tui.hub.derived import evaluation
from hull_tui.hub.derived.dependencies import dependencies_of
from hull_tui.hub.derived.outdated_values import outdated_values
from hull_tui.hub.derived.refresh import too_slow_among
from hull_tui.hub.queries.profiles import ProfilePage, matching
from hull_tui.hub.segments.conditions import compile_condition
from hull_tui.hub.segments.safe_casts import NullOnBadCast, uncast_in_words
from hull_tui.hub.segments.sizes import earlier_sizes, member_counts
from hull_tui.hub.store import user_sql
from hull_tui.hub.store.schema import ENTITIES
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.states import State, states
from hull_tui.journal import Journal
from hull_tui.messages import Message
from hull_tui.settings.model import Computation, Derived, Outgoing, Segment

TREND_DAYS = 30
_BARS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class SegmentStatus:
    name: str
    revision: int
    settings: Segment
    members: int
    error: str  # why it cannot be evaluated; it then keeps its members
    used_by: list[str]  # the connectors that filter on it
    uncast: int  # rows with a value that its condition cannot cast
    too_slow: bool  # it, or something that it builds on
    waits_for: str  # what it builds on, if only that one's failure makes it fail
    needed_by: list[str]  # the segments and computations that build on it
    sizes: list[int]  # at the end of each day in UTC, oldest first; the last is today's

    @property
    def trend(self) -> str:
        """The sizes of the last days as bars, from the smallest to the largest of them. Empty on its first day."""
        sizes = self.sizes[-TREND_DAYS:]
        low, high = min(sizes), max(sizes)
        bars = "".join(_BARS[(size - low) * (len(_BARS) - 1) // max(high - low, 1)] for size in sizes)
        return bars if len(bars) > 1 else ""

    @property
    def warning(self) -> str:
        return uncast_in_words(self.uncast)

    @property
    def problem(self) -> Message | None:
        """Its error or warning, if any."""
        facts = {"segment": self.name}
        if self.error:
            text = f"The segment {self.name} cannot be evaluated{'' if self.too_slow else ' yet'}: {self.error}"
            return Message("segment_failed", text, "retry_segment" if self.too_slow else None, facts)
        return Message("uncast", f"The segment {self.name}: {self.warning}", facts=facts) if self.uncast else None


@dataclass(frozen=True)
class SegmentPreview(ProfilePage):
    warning: str


class Segments:
    def __init__(self, journal: Journal, hub: Hub, current: CurrentHub) -> None:
        self._revisions = journal.revisions
        self._hub = hub
        self._current = current

    @operation("analyst", "change")
    def retry(self, names: list[str], cancel: Cancel, on_wait: OnWait = ignore) -> None:
        """Evaluate again those of these segments and computations that were too slow, or what they wait for."""
        self._current.retry(names, cancel, on_wait)

    @operation("viewer")
    def statuses(self, cancel: Cancel, on_wait: OnWait = ignore) -> list[SegmentStatus]:
        with self._current.session(cancel, on_wait) as session:
            counts, known, earlier = member_counts(session), states(session), earlier_sizes(session)
            slow = {name for name, each in known.items() if each.error and too_slow_among(session, [name])}
            users = dependencies_of(session, self._revisions.current(Derived)).users_of
        filters = self._revisions.current(Outgoing)
        return [
            SegmentStatus(
                name,
                revision.number,
                segment,
                counts.get(name, 0),
                state.error,
                [user for user, each in filters.items() if any(name in names for names in each.segments.values())],
                state.uncast,
                name in slow,
                state.cause,
                users(name),
                [*earlier.get(name, []), counts.get(name, 0)],
            )
            for revision, segment in self._revisions.newest_of(Segment)
            for name in [revision.name]
            for state in [known.get(name) or State(name, "", "")]
        ]

    @operation("viewer")
    def with_problems(self, connector: Connector, cancel: Cancel, on_wait: OnWait = ignore) -> Connector:
        """The connector, with messages on failing computations, and on the problems of its filter's segments."""
        if self._revisions.current(Computation) and connector.name in self._revisions.current(Destination):
            with self._current.session(cancel, on_wait) as session:
                others = [each for each in connector.messages if each.code != "outdated_values"]
                connector = replace(connector, messages=[*others, *outdated_values(session)])
        if not connector.settings.segments:
            return connector
        used = [each for each in self.statuses(cancel, on_wait) if connector.name in each.used_by]
        problems = {each.name: each.problem for each in used if each.problem}
        # What the last delivery counted is outdated by these.
        kept = [each for each in connector.messages if each.facts.get("segment") not in problems]
        return replace(connector, messages=[*kept, *problems.values()])

    @operation("viewer", "query")
    def preview(self, segment: Segment, cancel: Cancel, limit: int = 100, on_wait: OnWait = ignore) -> SegmentPreview:
        """How many meet a condition, saved or not, and the first of them."""
        with self._hub.session(cancel, on_wait=on_wait) as session, preview_time_limit(session, segment):
            condition = compile_condition(session, ENTITIES[segment.entity], segment.where)
            try:
                page, uncast = matching(session, segment.entity, condition, segment.where, limit), 0
            except user_sql.CastError:
                with user_sql.as_query_errors(segment.where):
                    lenient = NullOnBadCast(session, condition.text)
                    uncast = max(lenient.count_uncast(condition.rows), 1)
                page = matching(session, segment.entity, replace(condition, text=lenient.text), lenient.text, limit)
        return SegmentPreview(page.total, page.rows, uncast_in_words(uncast))


def preview_time_limit(session: Session, settings: Derived) -> AbstractContextManager[None]:
    # Or merely looking at what was too slow would keep everyone from the hub again.
    for state in states(session).values():
        if state.stage == "too slow" and (state.entity, state.sql) == (settings.entity, settings.sql):
            raise user_sql.TooSlowError("It is too slow to count as it is.")
    return user_sql.time_limit(session, evaluation.seconds_for_everybody(session, evaluation.LIMIT_SECONDS))
