"""The protocol of sources. A source gives rows; identity, dry runs, history, undo and schedules come from here."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from hull_tui.cancel import Cancel
from hull_tui.connectors.kind import Advice, ConnectorSettings
from hull_tui.connectors.runner import Job
from hull_tui.errors import HullError
from hull_tui.hub.store.commits import Outcome
from hull_tui.journal import Journal
from hull_tui.settings.declaration import GENERAL, IDENTITY, setting
from hull_tui.settings.diff import shown
from hull_tui.settings.model import PROFILE_ENTITIES, Incoming
from hull_tui.settings.readers import Choice, Flag, Whole
from hull_tui.spool import Column, Piece, Spool

Bookmark = dict[str, Any]  # what a successful run leaves for the next, as JSON
Latest = Callable[[str], datetime | None]  # the newest time among the imported values of a column

_ENTITY = Choice(PROFILE_ENTITIES | {"events": "Events"})
_MISSING = Choice({"keep": "Keep", "remove": "Remove"})


@dataclass(frozen=True)
class ReadRequest:
    """One reading of a source, for a run or a preview."""

    folder: Path  # for the spool
    cancel: Cancel
    secret: str = field(repr=False)
    bookmark: Bookmark = field(default_factory=dict)
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    everything: bool = False  # not only what is new since the bookmark
    limit: int | None = None  # of rows, in a preview
    timeout: float | None = None  # in seconds, likewise
    on_columns: Callable[[list[str]], None] = lambda names: None  # before the first row, and at each new attempt
    on_rows: Callable[[int], None] = lambda count: None
    on_piece: Callable[[Piece, list[Column]], None] = lambda piece, columns: None
    log: Callable[[str, str], None] = lambda level, text: None


@dataclass(frozen=True)
class Extract:
    """What a reading gave."""

    spool: Spool
    is_whole: bool = True  # only then do the rows that it lacks count as missing
    placeholders: dict[str, datetime] = field(default_factory=dict)  # the values that a query was given
    bookmark: Callable[[Latest], Bookmark] = lambda latest: {}


class CatalogName(NamedTuple):
    """A schema, table or column that a query can name."""

    text: str
    sql: str  # quoted, if it has to be
    kind: str  # such as "table", or a column's type


@dataclass(frozen=True, kw_only=True)
class Source(Incoming, ConnectorSettings):
    """A kind that is read. Write `rows`, or `read` where an engine can fill the spool faster than Python."""

    features = frozenset({"import", "preview"})

    entity: str = setting("Entity type", _ENTITY, "users", GENERAL, "What each row becomes.", role="analyst")
    overwrite: bool = setting(
        "Overwrite", Flag(), True, GENERAL, "Use its value in case of conflict. Off only fills gaps.", role="analyst"
    )
    sync_enabled: bool = setting(
        "Sync enabled", Flag(), False, GENERAL, "Run by itself. Off: only when asked.", role="analyst"
    )
    sync_interval_minutes: int = setting(
        "Sync interval (minutes)", Whole(1, 527040), 180, GENERAL, "How often it should run.", role="analyst"
    )
    missing_rows: str = setting(
        "Missing rows", _MISSING, "keep", IDENTITY, "What becomes of rows that it no longer gives.", role="analyst"
    )

    def rows(self, request: ReadRequest) -> Iterable[Mapping[str, object]]:
        """Every row that the source has, each by column name."""
        raise NotImplementedError

    def read(self, request: ReadRequest) -> Extract:
        from hull_tui.connectors.sources.row_spool import spool_rows

        if_empty = [
            "external_id",
            *["event", "timestamp"] * (self.entity == "events"),
        ]  # the least that an import takes
        return Extract(spool_rows(self.rows, request, if_empty))

    def unchanged_files(self, bookmark: Bookmark) -> int:
        """How many files it reads, if all are as the run that left the bookmark found them. Otherwise 0."""
        return 0

    def catalog(self, path: tuple[str, ...], request: ReadRequest) -> list[CatalogName]:
        """For the feature query: the schemas, a schema's tables or a table's columns, by the length of `path`."""
        raise HullError("This kind of connector has no tables.")

    @property
    def catalog_source(self) -> object:
        """The settings that decide what `catalog` finds, or None while they are empty."""
        return None

    @property
    def dialect(self) -> str:
        """The database engine whose rules for quotes and comments its query follows."""
        return "postgres"

    @property
    def zone(self) -> str:
        """The time zone of values that carry none."""
        return "UTC"

    @property
    def purpose(self) -> str:
        return self.entity

    @property
    def facts(self) -> dict[str, str]:
        minutes = self.sync_interval_minutes
        return {
            "Imports": f"{self.entity}, overwrite {shown(self.overwrite)}",
            "Sync": f"every {minutes:,} minute{'s' * (minutes != 1)}" if self.sync_enabled else "off",
            **identity_facts(self),
            "Missing rows": "removed" if self.missing_rows == "remove" else "",
        }

    @property
    def is_scheduled(self) -> bool:
        return self.sync_enabled

    @property
    def interval(self) -> timedelta:
        return timedelta(minutes=self.sync_interval_minutes)

    def run(self, job: Job) -> Outcome:
        from hull_tui.connectors.sources.import_run import run_import

        return run_import(job, self)

    def advise(self, advice: Advice, journal: Journal, name: str) -> None:
        from hull_tui.connectors.sources.import_advice import advise_on_imports

        advise_on_imports(advice, journal, name)


def identity_facts(settings: Incoming) -> dict[str, str]:
    """The identity settings by label, empty where they have their defaults."""
    apart = "" if settings.match_by_email else "off"
    return {"ID prefix": settings.id_prefix, "Priority": str(settings.priority or ""), "Match by email": apart}
