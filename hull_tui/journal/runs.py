"""Runs, their outcomes, and the rows that they rejected."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from hull_tui.journal.revisions import CREATION
from hull_tui.journal.store import Store, columns_of, message_of, stamp
from hull_tui.messages import Message
from hull_tui.roles import current_member

RunStatus = Literal["running", "ok", "failed", "held", "cancelled", "interrupted"]
RunMode = Literal["sync", "everything", "replay", "undo", "merge", "split"]

SYNC_MODES = ("sync", "everything")  # a connector's regular work
RARE_COUNTS = ("missing", "removed", "blocked", "placeholders")  # an import's summary has them only above zero
_OWN = f"connector = ?1 AND revision >= {CREATION}"  # not the runs of a removed connector whose name it took


@dataclass(frozen=True)
class Run:
    id: int
    connector: str
    revision: int
    mode: RunMode
    dry: bool  # rolled back at the end
    started: datetime
    finished: datetime | None
    status: RunStatus
    counts: dict[str, int]
    bookmark: dict[str, Any]  # where the next run carries on from
    failure: Message | None
    report: dict[str, Any]  # what it changed, or would have
    author: str = ""  # empty for a run from before runs had one

    @property
    def error(self) -> str:
        return self.failure.text if self.failure else ""

    @property
    def seconds(self) -> float:
        return ((self.finished or datetime.now(UTC)) - self.started).total_seconds()

    @property
    def summary(self) -> str:
        hidden = RARE_COUNTS if "read" in self.counts else ()
        return self.error or in_words({name: n for name, n in self.counts.items() if n or name not in hidden})


def count_name(name: str, count: int) -> str:
    return name.removesuffix("s") if count == 1 else name


def in_words(counts: dict[str, int]) -> str:
    """Counts as text, such as "5 read, 1 created", or "1 user, 2 events"."""
    return ", ".join(f"{count:,} {count_name(name, count)}" for name, count in counts.items())


@dataclass(frozen=True)
class Reject:
    row: int  # its place in the query's result, from 1
    reason: str
    data: str  # JSON


class Runs:
    def __init__(self, store: Store) -> None:
        self._store = store

    def start(self, connector: str, revision: int, mode: RunMode, dry: bool) -> Run:
        insert = "INSERT INTO runs (connector, revision, mode, dry, started, author, status)"
        values = connector, revision, mode, dry, stamp(), current_member().name
        return _run(self._store.run(f"{insert} VALUES (?, ?, ?, ?, ?, ?, 'running') RETURNING *", *values)[0])

    def finish(
        self,
        run: int,
        status: RunStatus,
        counts: dict[str, int] | None = None,
        bookmark: dict[str, Any] | None = None,
        failure: Message | None = None,
        report: dict[str, Any] | None = None,
    ) -> Run:
        update = "UPDATE runs SET (finished, status, counts, bookmark, report, error, details) = (?, ?, ?, ?, ?, ?, ?)"
        outcome = [json.dumps(each or {}, default=asdict) for each in (counts, bookmark, report)]
        values = stamp(), status, *outcome, *columns_of(failure), run
        return _run(self._store.run(f"{update} WHERE id = ? RETURNING *", *values)[0])

    def get(self, run: int) -> Run | None:
        return next(iter(self._select("id = ?", run)), None)

    def recent(self, connector: str | None = None, limit: int = 50, dry_too: bool = True) -> list[Run]:
        """The latest runs, newest first."""
        if connector is None:
            return self._select("true ORDER BY id DESC LIMIT ?", limit)
        return self._select("connector = ? AND dry <= ? ORDER BY id DESC LIMIT ?", connector, dry_too, limit)

    def own(self, connector: str, limit: int, dry_too: bool = True) -> list[Run]:
        """The latest runs since the connector was created, newest first."""
        return self._select(f"{_OWN} AND dry <= ?2 ORDER BY id DESC LIMIT ?3", connector, dry_too, limit)

    def bookmark(self, connector: str, before: int = 2**62) -> dict[str, Any]:
        """What the last successful run left."""
        condition = f"{_OWN} AND id < ?2 AND status = 'ok' AND NOT dry ORDER BY id DESC LIMIT 1"
        return next((run.bookmark for run in self._select(condition, connector, before)), {})

    def last_success(self, connector: str) -> Run | None:
        """The last import or delivery that went well."""
        condition = f"{_OWN} AND status = 'ok' AND NOT dry AND mode IN {SYNC_MODES} ORDER BY id DESC LIMIT 1"
        return next(iter(self._select(condition, connector)), None)

    def first_import_after(self, time: datetime) -> Run | None:
        """The first import, of any connector, that began after the time and committed."""
        is_import = "status = 'ok' AND NOT dry AND json_extract(counts, '$.read') IS NOT NULL"
        condition = f"finished > ?1 AND started > ?1 AND {is_import} ORDER BY finished LIMIT 1"
        return next(iter(self._select(condition, stamp(time))), None)

    def any_succeeded(self) -> bool:
        return bool(self._store.run("SELECT 1 FROM runs WHERE status = 'ok' AND NOT dry LIMIT 1"))

    def number_after(self, run: int) -> None:
        """Give later runs higher numbers than this."""
        self._store.run("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = 'runs'", run)

    def unfinished(self) -> list[Run]:
        return self._select("status = 'running'")

    def add_rejects(self, run: int, rejects: Iterable[tuple[int, str, str]]) -> None:
        self._store.run_many("INSERT INTO rejects VALUES (?, ?, ?, ?)", ((run, *each) for each in rejects))

    def rejects(self, run: int, limit: int = -1) -> list[Reject]:
        rows = self._store.run("SELECT row, reason, data FROM rejects WHERE run = ? ORDER BY row LIMIT ?", run, limit)
        return [Reject(*row) for row in rows]

    def _select(self, condition: str, *parameters: object) -> list[Run]:
        return [_run(row) for row in self._store.run(f"SELECT * FROM runs WHERE {condition}", *parameters)]


def _run(row: tuple[Any, ...]) -> Run:
    number, connector, revision, mode, dry, started, finished, status, counts, bookmark, error, report, *rest = row
    details, author = rest
    times = datetime.fromisoformat(started), datetime.fromisoformat(finished) if finished else None
    counts, bookmark, report = map(json.loads, (counts, bookmark, report))
    failure = message_of(error, details) if error else None
    return Run(number, connector, revision, mode, bool(dry), *times, status, counts, bookmark, failure, report, author)
