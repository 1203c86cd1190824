"""Keeping segments and computed attributes current. Whoever opens the hub next finishes what a crash has left."""

import time
from collections.abc import Collection, Mapping
from dataclasses import replace

from hull_tui.hub.derived.evaluation import CLOCK_SECONDS, Changes, Definitions, Evaluation, TimeLimit
from hull_tui.hub.segments.sizes import record_sizes
from hull_tui.hub.store.commits import head
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.states import State, save_states, states
from hull_tui.settings.model import Segment


def is_due(session: Session, defined: Definitions, condition_seconds: float = CLOCK_SECONDS) -> bool:
    """Whether an edit, a commit or the clock calls for a refresh. A condition on time may be that many seconds old."""
    known, now = states(session), time.time()
    return (
        is_edited(known, defined)
        or lags_behind(known, head(session))
        or any(
            each.clock and each.clock < now - (condition_seconds if each.is_segment else CLOCK_SECONDS)
            for each in known.values()
        )
    )


def is_edited(known: Mapping[str, State], defined: Definitions) -> bool:
    return {name: (each.entity, each.sql, isinstance(each, Segment)) for name, (_, each) in defined.items()} != {
        name: (each.entity, each.sql, each.is_segment) for name, each in known.items()
    }


def lags_behind(known: Mapping[str, State], newest: int) -> bool:
    """Whether any of them has yet to be evaluated on the profiles as they are at that commit."""
    return any(each.seq < newest or each.stage == "begun" for each in known.values())


def refresh(session: Session, defined: Definitions, quick: bool = False) -> Changes:
    """Evaluate what is due, in a writing session. `quick` leaves SQL on events, other rows or time for later."""
    known = states(session)
    if not defined and not known:
        return Changes()
    evaluation = Evaluation(session, defined, TimeLimit(), quick)
    evaluation.remove_outdated(known)
    # New SQL is noted before its evaluation, so that one which people interrupt cannot keep them waiting.
    if new := [name for name, (_, each) in defined.items() if name not in known or known[name].sql != each.sql]:
        with session.transaction():
            save_states(session, [replace(evaluation.fresh_state(name), stage="begun") for name in new])
            if not known:  # no refresh has noted the profiles that destinations may have seen so far
                _note_seen(session)
    evaluation.run(known, {})
    evaluated = list(evaluation.states.values())
    with session.transaction():
        save_states(session, evaluated)
        _note_seen(session)
        segments = [each.name for each in evaluated if each.is_segment and not each.error]
        if segments and (evaluation.changes.segments or not quick):
            record_sizes(session, segments)
    return evaluation.changes


def _note_seen(session: Session) -> None:
    session.run(f"UPDATE store.hub SET segmented_seq = {head(session)}")


def retry(session: Session, names: Collection[str]) -> None:
    """Have the next refresh evaluate these again, or what they build on, if that was too slow."""
    with session.transaction():
        slow = too_slow_among(session, names)
        save_states(session, [replace(each, stage="", error="", attributes="", seq=-1) for each in slow])


def too_slow_among(session: Session, names: Collection[str]) -> list[State]:
    """Those that were too slow, of these and of what they wait for."""
    known = states(session)
    causes = {each.cause for name, each in known.items() if name in names}
    return [each for name, each in known.items() if each.stage == "too slow" and (name in names or name in causes)]
