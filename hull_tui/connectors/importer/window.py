"""The instants that :import_start_date and :last_updated_at stand for."""

import hashlib
from datetime import UTC, datetime, timedelta
from typing import Any

from hull_tui.databases import placeholders_in
from hull_tui.journal.runs import Run
from hull_tui.settings.model import SqlImporter

Bookmark = dict[str, Any]

_BEGINNING = datetime(1900, 1, 1, tzinfo=UTC)
_OVERLAP = timedelta(hours=1)  # for clocks that differ, and transactions that commit late


def placeholders(settings: SqlImporter, last: Bookmark, now: datetime, everything: bool) -> dict[str, datetime]:
    """`last` is what the last successful run left."""
    start, updated = now - timedelta(days=settings.incremental_days), _BEGINNING
    if "started" in last:
        started = datetime.fromisoformat(last["started"])
        start = min(start, started - _OVERLAP)
        if highest := _highest_read(settings, last):
            updated = min(highest, started) - _OVERLAP
    if everything:
        start = updated = _BEGINNING
    return {"import_start_date": start.replace(microsecond=0), "last_updated_at": updated.replace(microsecond=0)}


def bookmark(settings: SqlImporter, last: Bookmark, run: Run, highest: datetime | None, rows: int) -> Bookmark:
    """What a successful run leaves for the next. `highest` is the latest updated_at that it read."""
    known = [time for time in (highest, _highest_read(settings, last)) if time]
    windowed = "import_start_date" in placeholders_in(settings.query, settings.database.type)
    return {
        "started": run.started.isoformat(),
        "source": _fingerprint(settings),
        "highest": max(known).isoformat() if known else None,
        "rows": rows,
        "whole": run.mode == "everything" or not windowed or last.get("whole", False),
    }


def _highest_read(settings: SqlImporter, last: Bookmark) -> datetime | None:
    same_source = last.get("source") == _fingerprint(settings)
    return datetime.fromisoformat(last["highest"]) if same_source and last["highest"] else None


def _fingerprint(settings: SqlImporter) -> str:
    database = settings.database
    place = (database.type, database.ssh.host, database.host, database.port, database.name, database.user)
    reading = (settings.query, settings.entity, settings.id_prefix, database.timezone)
    return hashlib.sha256(repr((place, reading)).encode()).hexdigest()
