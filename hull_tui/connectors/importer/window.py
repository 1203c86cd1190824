"""The instants that :import_start_date and :last_updated_at stand for."""

import hashlib
from datetime import UTC, datetime, timedelta

from hull_tui.journal.runs import Run
from hull_tui.settings.model import SqlImporter

_BEGINNING = datetime(1900, 1, 1, tzinfo=UTC)
_OVERLAP = timedelta(hours=1)  # for clocks that differ, and transactions that commit late


def placeholders(settings: SqlImporter, last: Run | None, now: datetime, everything: bool) -> dict[str, datetime]:
    """`last` is the last successful run."""
    start, updated = now - timedelta(days=settings.incremental_days), _BEGINNING
    if last:
        start = min(start, last.started - _OVERLAP)
        if highest := _highest_read(settings, last):
            updated = min(highest, last.started) - _OVERLAP
    if everything:
        start = updated = _BEGINNING
    return {"import_start_date": start.replace(microsecond=0), "last_updated_at": updated.replace(microsecond=0)}


def bookmark(settings: SqlImporter, last: Run | None, highest: datetime | None) -> dict[str, str]:
    """What a successful run leaves for the next. `highest` is the latest updated_at that it read."""
    known = [time for time in (highest, last and _highest_read(settings, last)) if time]
    return {"source": _fingerprint(settings), "highest": max(known).isoformat()} if known else {}


def _highest_read(settings: SqlImporter, last: Run) -> datetime | None:
    if last.bookmark.get("source") != _fingerprint(settings):
        return None
    return datetime.fromisoformat(last.bookmark["highest"])


def _fingerprint(settings: SqlImporter) -> str:
    database = settings.database
    place = (database.type, database.ssh.host, database.host, database.port, database.name, database.user)
    reading = (settings.query, settings.entity, settings.id_prefix, database.timezone)
    return hashlib.sha256(repr((place, reading)).encode()).hexdigest()
