"""How a connector is doing, from the journal alone."""

from dataclasses import dataclass
from typing import Literal

from hull_tui.journal import Journal
from hull_tui.journal.revisions import Revision
from hull_tui.journal.runs import Run
from hull_tui.settings.model import Settings

Status = Literal["ok", "warning", "error", "setup_required"]


@dataclass(frozen=True)
class Connector:
    name: str
    id: str
    revision: int
    settings: Settings
    active: bool
    status: Status
    messages: list[str]
    last_run: Run | None  # its status is "running" while any process runs it

    @property
    def counted(self) -> tuple[str, ...]:
        """What its runs count."""
        return ("read", "created", "updated", "unchanged", "merged", "rejected")


def examine(journal: Journal, revision: Revision) -> Connector:
    assert revision.settings
    name = revision.name
    runs = journal.runs.recent(name, 10)
    finished = next((run for run in runs if run.finished and not run.dry), None)
    status, messages = _judge(revision.settings, finished)
    identifier = journal.revisions.connector_id(name)
    return Connector(
        name, identifier, revision.number, revision.settings, True, status, messages, next(iter(runs), None)
    )


def _judge(settings: Settings, run: Run | None) -> tuple[Status, list[str]]:
    gaps = {"Name its database.": settings.database.name, "Write its query.": settings.query}
    if missing := [remedy for remedy, value in gaps.items() if not value]:
        return "setup_required", missing
    if run is None:
        return "ok", ["It has not run yet."]
    if run.status in ("failed", "held", "interrupted"):
        return "error", [f"Run {run.id}: {run.error}"]
    if run.status == "cancelled":
        return "warning", [f"Run {run.id} was cancelled, and changed nothing."]
    if rejected := run.counts.get("rejected"):
        return "warning", [f"Run {run.id} rejected {rejected:,} of its rows. `hull rejects {run.id}` says why."]
    return "ok", []
