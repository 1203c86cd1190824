"""One import: read everything into a spool, then merge it in one transaction."""

from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime
from itertools import chain
from pathlib import Path

from hull_tui.connectors.credentials import secret_of
from hull_tui.connectors.hub_change import change_hub
from hull_tui.connectors.run_advice import RECENT_RUNS
from hull_tui.connectors.runner import Job, Progress
from hull_tui.connectors.sources import row_filter
from hull_tui.connectors.sources.cleaner import Cleaner
from hull_tui.connectors.sources.row_filter import RowFilter
from hull_tui.connectors.sources.source import Bookmark, Extract, ReadRequest, Source
from hull_tui.connectors.sources.unselected_attributes import with_unselected
from hull_tui.errors import HeldError
from hull_tui.hub.access import Hub
from hull_tui.hub.bulk_merge.clean_pieces import ImportRules
from hull_tui.hub.bulk_merge.columns import check_columns, clean_name
from hull_tui.hub.bulk_merge.merge import load
from hull_tui.hub.bulk_merge.missing_profiles import Coverage
from hull_tui.hub.bulk_merge.staged_rows import Staged, latest, rejected_rows
from hull_tui.hub.bulk_merge.unchanged_rows import AllRowsNeededError
from hull_tui.hub.bulk_merge.worker_parts import insert_on_workers
from hull_tui.hub.store.attributes import Log
from hull_tui.hub.store.commits import Commit, Outcome
from hull_tui.hub.store.schema import ENTITIES
from hull_tui.hub.store.session import Session
from hull_tui.journal import Journal
from hull_tui.messages import Message
from hull_tui.settings.model import Incoming
from hull_tui.spool import Spool

_MOST_REJECTS_KEPT = 100_000
_NO_EVENT_ID = Message(
    "no_event_id",
    "The query has no event_id, so an event that changes at the source arrives as a second one. Select one.",
)


def rules_of(source: Source, journal: Journal, hub: Hub) -> ImportRules:
    extra = journal.revisions.limits().extra_placeholders
    return ImportRules(source.entity, source.overwrite, source.id_prefix, source.zone, extra, hub.is_in_lake)


def run_import(job: Job, source: Source) -> Outcome:
    name, journal = job.run.connector, job.journal
    last, rules = journal.runs.bookmark(name), rules_of(source, journal, job.hub)
    if job.scheduled and last.get("revision") == job.run.revision and (skipped := source.unchanged_files(last)):
        job.log("info", "Nothing is read, as no file has changed since the last successful run.")
        before = next((run.report for run in journal.runs.own(name, RECENT_RUNS, False) if run.status == "ok"), {})
        return Outcome({"skipped": skipped}, last, {"hints": before.get("hints", [])})
    with job.hub.spool_folder() as folder, closing(Cleaner(job.hub, rules, job.cancel, job.workers)) as cleaner:
        extract = _read(job, source, cleaner, folder, last)
        with job.hub_turn() as session:
            job.report(Progress("Merging", extract.spool.rows))
            return _Merge(job, source, session, cleaner, extract, rules, last).run()


def _read(job: Job, source: Source, cleaner: Cleaner, folder: Path, last: Bookmark) -> Extract:
    """All rows, cleaned or at least digested."""
    job.log("info", f"Importing {source.entity} with revision {job.run.revision}.")
    job.report(Progress("Connecting"))

    def on_rows(rows: int) -> None:
        job.report(Progress("Reading", rows, last.get("rows")))

    def on_columns(names: list[str]) -> None:
        check_columns(source.entity, names)
        on_rows(0)
        digests = source.entity in ENTITIES
        is_alike = sorted(map(clean_name, names)) == last.get("columns") and not request.everything
        cleaner.begin(digests, defers=digests and is_alike and last.get("mostly_unchanged", False))

    secret = secret_of(job.journal, job.run.connector, source, job.cancel)
    request = ReadRequest(folder, job.cancel, secret, last, job.run.started, job.run.mode == "everything")
    extract = source.read(replace(request, on_columns=on_columns, on_rows=on_rows, on_piece=cleaner.add, log=job.log))
    if extract.placeholders or not extract.is_whole or extract.spool.rows < max(row_filter.FEWEST_ROWS, 1):
        cleaner.digests = cleaner.defers = False
    cleaner.finish(extract.spool)
    return extract


class _Merge:
    """The part of an import that holds the hub."""

    def __init__(
        self,
        job: Job,
        source: Source,
        session: Session,
        cleaner: Cleaner,
        extract: Extract,
        rules: ImportRules,
        last: Bookmark,
    ) -> None:
        self._job, self._source, self._session = job, source, session
        self._extract, self._rules, self._last = extract, rules, last
        name, revisions = job.run.connector, job.journal.revisions
        self._connectors = revisions.current(Incoming) | {name: source}
        self._creation = job.run.revision and revisions.creation(name).number  # 0 for settings that are not saved
        importer = name, self._creation, source.missing_rows
        self._filter = RowFilter(session, cleaner, extract.spool, rules, importer, self._connectors)
        self._has_reported_faults = False

    def run(self) -> Outcome:
        lines: list[tuple[str, str]] = []
        # Whether a run is held depends on all of its rows, so they get the last word.
        with suppress(AllRowsNeededError, HeldError):
            outcome = self._merge(self._filter.stage_changed(), lambda *line: lines.append(line))
            for line in lines:
                self._job.log(*line)
            return outcome
        return self._merge(self._filter.stage_all(), self._job.log)

    def _merge(self, staged: Staged, log: Log) -> Outcome:
        job, source, extract = self._job, self._source, self._extract
        name, spool, stored = job.run.connector, extract.spool, self._filter.stored
        if not self._has_reported_faults:  # a faulty row is never skipped
            _report_faults(job, self._session, staged, spool)
            self._has_reported_faults = True
        kept = self._bookmark(staged)
        removes, skipped = source.missing_rows == "remove", stored.count_skipped() if stored else 0
        coverage = Coverage(extract.is_whole, removes, staged.deleted > 0, "unskipped" if stored else "")
        on_workers = None if job.run.dry else insert_on_workers(self._session, staged)

        def merge(commit: Commit) -> Outcome:
            if on_workers:
                commit.insert_elsewhere = on_workers
            if self._creation > 1 and commit.is_first_since(self._creation):
                commit.writers.retire(name)
            commit = commit.as_writer(commit.writers.configured(name, source.entity, self._connectors))
            counts, rows = load(commit, staged, self._rules, coverage, job.force, log)
            counts["unchanged"] += skipped
            joined = counts.pop("joined", 0)
            # Only a whole read can tell, so its count stands until the next.
            missing = counts["missing"] * (not removes) if extract.is_whole else self._last.get("missing", 0)
            bookmark = kept | {"missing": missing}
            if self._filter.record(commit, rows, staged, counts["updated"] - joined):
                bookmark["mostly_unchanged"] = True
            counts |= {"rejected": staged.rejected + spool.rejected, "blocked": staged.blocked}
            return Outcome(
                {"read": spool.rows + spool.rejected, **counts, "placeholders": staged.placeholders},
                with_unselected(job.journal, commit, bookmark),
                {"hints": _hints(name, source, staged, missing), "joined": joined},
            )

        return change_hub(job, self._session, merge)

    def _bookmark(self, staged: Staged) -> Bookmark:
        run, extract = self._job.run, self._extract

        def latest_in(column: str) -> datetime | None:
            if self._filter.stored:
                raise AllRowsNeededError
            return latest(self._session, staged.values[column], self._rules.zone, run.started)

        return extract.bookmark(latest_in) | {
            "started": run.started.isoformat(),  # by which an undo finds the earlier of two bookmarks
            "rows": None if extract.placeholders else extract.spool.rows,  # for the next run's progress bar
            "revision": run.revision,
            "entity": self._source.entity,
            "columns": sorted(clean_name(column.name) for column in extract.spool.columns),
        }


def _hints(name: str, source: Source, staged: Staged, missing: int) -> list[Message]:
    hints = [_NO_EVENT_ID] if source.entity == "events" and "event_id" not in staged.special else []
    if missing:
        text = f"Rows that it supplied before and no longer does: {missing:,}. They are kept."
        hints.append(Message("rows_missing", text, "remove_missing", {"name": name}))
    return hints


def _report_faults(job: Job, session: Session, staged: Staged, spool: Spool) -> None:
    """Log what could not be imported."""
    for name, count in staged.impossible.items():
        job.log("warning", f"{name}: {count:,} impossible dates, such as 0000-00-00, became NULL.")
    if rejected := staged.rejected + spool.rejected:
        job.journal.runs.add_rejects(job.run.id, chain(rejected_rows(session, _MOST_REJECTS_KEPT), spool.rejects))
        kept = min(staged.rejected, _MOST_REJECTS_KEPT) + len(spool.rejects)
        text = f"Rejected rows: {rejected:,}.{f' The first {kept:,} are kept.' * (kept < rejected)}"
        job.log("warning", Message("rows_rejected", text, "list_rejects", {"run": job.run.id}))
