"""One import: read everything into a spool, then merge it in one transaction."""

from contextlib import closing
from datetime import datetime
from pathlib import Path

from hull_tui import databases
from hull_tui.connectors.changing import change_hub
from hull_tui.connectors.importer import window
from hull_tui.connectors.importer.cleaner import Cleaner
from hull_tui.connectors.logins import password_for
from hull_tui.connectors.runner import Job, Progress
from hull_tui.hub.importing.cleaning import Rules
from hull_tui.hub.importing.columns import check_columns
from hull_tui.hub.importing.loading import load
from hull_tui.hub.importing.staging import Staged, latest, rejected_rows, stage
from hull_tui.hub.store.commits import Commit, Outcome
from hull_tui.hub.store.session import Session
from hull_tui.settings.model import SqlImporter
from hull_tui.spool import Spool

_MOST_REJECTS_KEPT = 100_000
_NO_EVENT_ID = "The query has no event_id, so an event that changes at the source arrives as a second one. Select one."


def rules_of(settings: SqlImporter) -> Rules:
    return Rules(settings.entity, settings.overwrite, settings.id_prefix, settings.database.timezone)


def run(job: Job, settings: SqlImporter, force: bool) -> Outcome:
    last = job.journal.runs.bookmark(job.run.connector)
    instants = window.placeholders(settings, last, job.run.started, job.run.mode == "everything")
    used = databases.placeholders_in(settings.query, settings.database.type)
    given = "".join(f", :{name} = {instants[name]:%Y-%m-%d %H:%M:%S} UTC" for name in instants if name in used)
    job.log("info", f"Importing {settings.entity} with revision {job.run.revision}{given}.")

    with job.hub.spool_folder() as folder:
        spool = _read(job, settings, instants, folder, None if used else last.get("rows"))
        with job.hub_turn() as session:
            job.report(Progress("Merging", spool.rows))
            staged = stage(session, spool, rules_of(settings))
            _report_faults(job, session, staged)
            highest: datetime | None = job.run.started
            if "last_updated_at" in used and "updated_at" in staged.values:
                highest = latest(session, staged.values["updated_at"], settings.database.timezone)

            hints = [_NO_EVENT_ID] if settings.entity == "events" and "event_id" not in staged.special else []

            def merge(commit: Commit) -> Outcome:
                counts = load(commit, staged, rules_of(settings), force, job.log)
                counts = {"read": spool.rows, **counts, "rejected": staged.rejected}
                return Outcome(counts, window.bookmark(settings, last, job.run, highest, spool.rows), {"hints": hints})

            return change_hub(job, session, merge)


def _read(job: Job, settings: SqlImporter, instants: dict[str, datetime], folder: Path, expected: int | None) -> Spool:
    """All rows, cleaned and ready to stage."""
    job.report(Progress("Connecting"))
    cleaner = Cleaner(job.hub, rules_of(settings), job.cancel)

    def on_columns(names: list[str]) -> None:
        check_columns(settings.entity, names)
        job.report(Progress("Reading", 0, expected))
        cleaner.begin()

    with closing(cleaner):
        spool = databases.extract(
            settings.database,
            password_for(job.journal, settings.database, job.cancel),
            settings.query,
            placeholders=instants,
            folder=folder,
            cancel=job.cancel,
            on_columns=on_columns,
            on_rows=lambda rows: job.report(Progress("Reading", rows, expected)),
            on_piece=cleaner.add,
            on_warning=lambda message: job.log("warning", message),
        )
        cleaner.finish(spool)
    return spool


def _report_faults(job: Job, session: Session, staged: Staged) -> None:
    for name, count in staged.impossible.items():
        job.log("warning", f"{name}: {count:,} impossible dates, such as 0000-00-00, became NULL.")
    if staged.rejected:
        job.journal.runs.add_rejects(job.run.id, rejected_rows(session, _MOST_REJECTS_KEPT))
        which = f"the first {_MOST_REJECTS_KEPT:,}" if staged.rejected > _MOST_REJECTS_KEPT else "them"
        job.log("warning", f"Rejected rows: {staged.rejected:,}. `hull rejects {job.run.id}` lists {which}.")
