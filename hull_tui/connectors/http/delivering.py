"""One delivery: spool what is due while holding the hub, then send it without."""

from collections import Counter
from contextlib import closing, suppress

from hull_tui.connectors.http.dialect import Dialect
from hull_tui.connectors.http.firehose_items import FirehoseItems
from hull_tui.connectors.http.notifications import Notifications
from hull_tui.connectors.http.place import END, Place, find_place, keep_place
from hull_tui.connectors.http.posting import Poster
from hull_tui.connectors.http.receiver import PausedError, Receiver
from hull_tui.connectors.http.selection import Selection
from hull_tui.connectors.http.sending import OutdatedError, Sender
from hull_tui.connectors.http.spooling import spool, subjects
from hull_tui.connectors.logins import secret_for
from hull_tui.connectors.outgoing import settled_hub
from hull_tui.connectors.runner import Job, Progress
from hull_tui.hub.reading.feed import Feed, Replay
from hull_tui.hub.store.commits import Outcome, head
from hull_tui.hub.store.session import Session
from hull_tui.journal import Journal
from hull_tui.settings.model import HttpOutgoing, Webhook

_RUNS_NAMED = 3


def deliver(job: Job, settings: HttpOutgoing, replay: Replay | None) -> Outcome:
    if job.run.dry:
        with settled_hub(job, settings) as session:
            selection = _selection(job, session, settings, replay, job.run.mode == "everything")
            due = selection.count()
            return Outcome(due.counts, selection.place.bookmark, {"removals": due.gone})

    dialect, tally = _dialect(job, settings), Counter[str]()
    everything, place, warnings = job.run.mode == "everything", None, list[str]()
    try:
        while not place:
            with suppress(OutdatedError):
                place, warnings = _attempt(job, settings, replay, everything, dialect, tally)
            everything = False  # the stored place says how much of it remains
    finally:
        _log(job, settings, tally)
    counts = {name: tally[name] for name in ("users", "accounts", "events")}
    removals = tally["gone"] if isinstance(settings, Webhook) else 0
    return Outcome(counts, place.bookmark, {"warnings": warnings + _set_aside(job), "removals": removals})


def backlog(journal: Journal, session: Session, name: str, settings: HttpOutgoing) -> Feed:
    """What is waiting, with a batch that was sent and not acknowledged. Segments must be current."""
    return Selection(journal, session, name, settings, find_place(journal, session, name, settings)).count()


def drop_backlog(journal: Journal, session: Session, name: str, settings: HttpOutgoing) -> None:
    """Skip the waiting updates and events, but no deletion or segment exit."""
    place = find_place(journal, session, name, settings)
    place.skip(head(session))
    keep_place(journal, name, place)


def _dialect(job: Job, settings: HttpOutgoing) -> Dialect:
    secret = secret_for(job.journal, job.run.connector, settings, job.cancel)
    if isinstance(settings, Webhook):
        return Notifications(settings, job.journal.revisions.connector_id(job.run.connector), secret)
    return FirehoseItems(settings, secret)


def _selection(
    job: Job, session: Session, settings: HttpOutgoing, replay: Replay | None, everything: bool
) -> Selection:
    place = find_place(job.journal, session, job.run.connector, settings)
    if everything:
        place.export(job.run.id)
    return Selection(job.journal, session, job.run.connector, settings, place, replay, job.run.id)


def _attempt(
    job: Job, settings: HttpOutgoing, replay: Replay | None, everything: bool, dialect: Dialect, tally: Counter[str]
) -> tuple[Place, list[str]]:
    """Where it got to, and why if that is short of the end."""
    journal, name = job.journal, job.run.connector
    with job.hub.spool_folder() as folder, closing(Poster(settings.url, job.cancel)) as poster:
        with settled_hub(job, settings) as session:
            job.report(Progress("Building messages"))
            selection = _selection(job, session, settings, replay, everything)
            place, newest = selection.place, head(session)
            keep_place(journal, name, place)
            receiver = Receiver(job, place, poster)
            sender = Sender(job, dialect, receiver, place, tally)  # made now, so that it notices any later erasure
            spooled = spool(selection, dialect, folder)
        try:
            sender.send(subjects(spooled), newest, sum(each.count for each in spooled))
            if not replay:
                place.advance(END, newest)
        except PausedError as pause:
            # Were a rate limit a failure, the back-off would grow from run to run although each got further.
            if replay or not sender.done:
                raise
            job.log("warning", str(pause))
            return place, [str(pause)]
        finally:
            with journal.transaction():
                keep_place(journal, name, place)  # with any delay that the receiver asked for
                journal.traffic.add(name, calls=receiver.calls)
        if not replay:
            journal.outbox.settle_all(name)
    return place, []


def _log(job: Job, settings: HttpOutgoing, tally: Counter[str]) -> None:
    if tally["gone"] and isinstance(settings, Webhook):
        job.log("info", f"Deletions and exits from the filter sent: {tally['gone']:,}.")
    elif tally["gone"]:
        gone = f"Profiles that were merged or deleted here, or left the filter: {tally['gone']:,}."
        job.log("warning", f"{gone} The Firehose protocol cannot delete, so the other hub may still have them.")
    if tally["aside"]:
        job.log("warning", f"Messages set aside: {tally['aside']:,}. `hull rejects {job.run.id}` lists them.")


def _set_aside(job: Job) -> list[str]:
    name = job.run.connector
    if not (by_run := job.journal.outbox.aside_by_run(name)):
        return []
    count, runs = sum(by_run.values()), [f"`hull rejects {run}`" for run in by_run]
    where = ", ".join(runs[:_RUNS_NAMED]) + (" and earlier runs" if len(runs) > _RUNS_NAMED else "")
    return [
        f"The receiver refused messages about {count:,} profile{'s' if count > 1 else ''}, which were set aside:"
        f" see {where}. `hull replay {name}` sends them again, and with --user or --account only those named."
    ]
