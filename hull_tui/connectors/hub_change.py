"""A run's change to the hub: one transaction, its report, and the segments and computations that follow it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hull_tui.connectors.runner import Job
from hull_tui.errors import HullError
from hull_tui.hub.bulk_merge.report import report_on
from hull_tui.hub.derived.evaluation import Changes, Definitions, Evaluation, TimeLimit
from hull_tui.hub.derived.refresh import is_due, refresh
from hull_tui.hub.segments.safe_casts import uncast_in_words
from hull_tui.hub.store import history
from hull_tui.hub.store.commits import Commit, Origin, Outcome, outcome_of
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.states import State, states


def change_hub(job: Job, session: Session, change: Callable[[Commit], Outcome]) -> Outcome:
    _check_number(job, session)
    defined = job.journal.revisions.derived()
    # So that the report has only the changes that this run causes.
    if is_due(session, defined):
        refresh(session, defined)
    perform = _dry_run if job.run.dry else _real_run
    job.hub.is_merging = True
    try:
        outcome, derived = session.with_enough_memory(lambda: perform(job, session, change, defined))
    finally:
        job.hub.is_merging = False
    report: dict[str, Any] = outcome.report | {"segments": dict(sorted(derived.segments.items()))}
    report |= {"attributes": report["attributes"] + derived.attributes, "types": report["types"] + derived.types}
    return replace(outcome, report=report)


def _check_number(job: Job, session: Session) -> None:
    """Refuse a run whose number the hub has seen, since an undo and a mend find a run's commit by it."""
    if outcome_of(session, job.run.id):
        job.journal.runs.number_after(session.one("SELECT max(run) FROM store.commits"))
        raise HullError(
            f"The journal is older than the hub, which has a run {job.run.id} already.",
            "Check that your latest settings are there, then run it again.",
        )


def _apply(job: Job, session: Session, change: Callable[[Commit], Outcome]) -> Outcome:
    commit = Commit(session, Origin(job.run.connector, job.run.revision, job.run.id))
    outcome = change(commit)
    commit.record(outcome)
    return replace(outcome, report=outcome.report | report_on(commit))


def _real_run(
    job: Job, session: Session, change: Callable[[Commit], Outcome], defined: Definitions
) -> tuple[Outcome, Changes]:
    import duckdb

    with session.transaction():
        outcome = _apply(job, session, change)
    # The run has committed, so nothing may fail it now. What is left undone is due for the hub's next user.
    try:
        changes = refresh(session, defined)
        for state in states(session).values():
            if state.error:
                _warn_of_failure(job, state)
            elif state.uncast:
                job.log("warning", f"The segment {state.name}: {uncast_in_words(state.uncast)}")
        history.forget(session, job.journal.revisions.limits().history_days)
    except (HullError, duckdb.Error) as error:
        reason = str(error).splitlines()[0]
        job.log("warning", f"The changes are saved, and segments will catch up when the hub is next used. {reason}")
        return outcome, Changes()
    return outcome, changes


def _dry_run(
    job: Job, session: Session, change: Callable[[Commit], Outcome], defined: Definitions
) -> tuple[Outcome, Changes]:
    known, time_limit = states(session), TimeLimit()
    failed: dict[str, State] = {}
    while True:
        # A failure ends the transaction, so the dry run starts again: leniently after a cast, else without that one.
        with session.transaction(keep=False):
            outcome = _apply(job, session, change)
            evaluation = Evaluation(session, defined, time_limit)
            failure = evaluation.run(known, failed)
        if not failure:
            break
        (known if failure.uncast else failed)[failure.name] = failure
    for state in evaluation.states.values():
        if state.error:
            _warn_of_failure(job, state)
    return outcome, evaluation.changes


def _warn_of_failure(job: Job, state: State) -> None:
    keeps = f"{'would keep' if job.run.dry else 'keeps'} its {'members' if state.is_segment else 'values'}"
    job.log("warning", f"The {state.noun} {state.name} {keeps}, as it fails: {state.error}")
