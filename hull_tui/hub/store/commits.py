"""Commits: the numbered transactions that change the hub."""

import json
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import count
from typing import Any, Self

from hull_tui.hub.sql.literals import literal
from hull_tui.hub.store.schema import ENTITIES, Entity, Part, parts_of, supplied_attributes
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.writers import Writer, Writers

# A stamp is seq * _WRITERS + writer, so that "did this connector set it?" needs no join for each column.
_WRITERS = 65536

# SQL for the commits that are undos, and for those that they took back.
_UNDID = "SELECT seq, (outcome ->> '$.bookmark.undid')::BIGINT AS undid FROM store.commits WHERE run IS NOT NULL"
UNDOS = f"SELECT seq FROM ({_UNDID}) WHERE undid IS NOT NULL"
UNDONE = f"SELECT seq FROM store.commits WHERE run IN (SELECT undid FROM ({_UNDID}))"

Insert = Callable[[Session, str, str], int | None]  # a SELECT into a table; it counts the rows, or declines


@dataclass(frozen=True)
class Origin:
    connector: str = ""  # none for the hub's own work, such as segments
    revision: int | None = None
    run: int | None = None


@dataclass(frozen=True)
class Outcome:
    counts: dict[str, int] = field(default_factory=dict)
    bookmark: dict[str, Any] = field(default_factory=dict)
    report: dict[str, Any] = field(default_factory=dict)  # it quotes people's values, so the hub keeps no copy


class Commit:
    """The transaction that a session has open."""

    def __init__(self, session: Session, origin: Origin) -> None:
        self.session = session
        self.origin = origin
        self.seq = head(session) + 1
        self.steps = count(1)  # a commit may change a value twice
        self.now = literal(datetime.now(UTC))
        self.profile_changed = f"{self.seq} AS changed_seq, {self.now} AS updated_at"
        self.event_written = f"{self.seq} AS changed_seq, {self.seq} AS written_seq"
        self.writers = Writers(session)
        self.writer = self.writers.named("", "")
        self.insert_elsewhere: Insert = lambda session, table, select: None

    def as_writer(self, writer: Writer) -> Self:
        """The same commit, for what this writer supplies."""
        same = copy(self)
        same.writer = writer
        return same

    def insert_new(self, table: str, select: str) -> int:
        """Insert new profiles or events, by column name, and count them."""
        count = self.insert_elsewhere(self.session, table, select)
        return int(self.session.one(f"INSERT INTO {table} BY NAME {select}")) if count is None else count

    def parts(self, entity: Entity) -> list[Part]:
        """The tables that connectors write."""
        return parts_of(entity, supplied_attributes(self.session, entity))

    @property
    def own_writers(self) -> list[int]:
        return self.writers.of(self.origin.connector)

    def is_first_since(self, revision: int) -> bool:
        """Whether the connector has imported nothing with that revision or a later one."""
        theirs = f"connector = {literal(self.origin.connector)} AND revision >= {revision}"
        return not self.session.any(f"store.commits WHERE {theirs} AND seq NOT IN ({UNDOS})")

    @property
    def stamp(self) -> int:
        return self.seq * _WRITERS + self.writer.id

    def stamp_for(self, writer: str) -> str:
        return f"({self.seq * _WRITERS}::BIGINT + {writer})"

    def wrote(self, column: str) -> str:
        """SQL: whether this commit's writer set the column's value."""
        return f"{writer_of(f'{column}_stamp')} = {self.writer.id}"

    def may_replace(self, column: str) -> str:
        """SQL: whether the column is empty, or its value is from nobody who outranks this commit's writer."""
        if not (higher := self.writers.above(self.writer)):
            return "true"
        return f"({column} IS NULL OR {writer_of(f'{column}_stamp')} NOT IN {higher})"

    @cached_property
    def undone(self) -> list[int]:
        """The commits that have been taken back."""
        return self.session.column(UNDONE)

    def not_undone(self, seq: str) -> str:
        """SQL: whether that commit has not been taken back."""
        return f"{seq} NOT IN {self.undone}" if self.undone else "true"

    def others_who_wrote(self, column: str, source: str) -> list[str]:
        writers = f"SELECT {writer_of(f'{column}_stamp')} FROM {source} WHERE {column} IS NOT NULL"
        others = f"connector != {literal(self.origin.connector)} AND id IN ({writers})"
        return self.session.column(f"SELECT DISTINCT connector FROM store.writers WHERE {others} ORDER BY 1")

    def record(self, outcome: Outcome) -> None:
        """Add this commit's row to `store.commits`. The session's transaction does the committing."""
        values: tuple[int | str | None, ...] = (self.seq, self.origin.run, self.origin.connector, self.origin.revision)
        kept = json.dumps({"counts": outcome.counts, "bookmark": outcome.bookmark})
        listed = ", ".join([*map(literal, values), self.now, literal(kept)])
        self.session.run(f"INSERT INTO store.commits VALUES ({listed})")


def head(session: Session) -> int:
    """The newest commit's number, or 0 if there is none."""
    return int(session.one("SELECT coalesce(max(seq), 0) FROM store.commits"))


def highest_id(session: Session, entity: str) -> int:
    """The highest hull_id ever used. New ones count on from it, so a lower id is older, and none is used twice."""
    table = ENTITIES[entity].table if entity in ENTITIES else "store.events"
    removed = f"SELECT max(hull_id) FROM store.tombstones WHERE entity = '{entity}'"
    return int(session.one(f"SELECT greatest(0, max(hull_id), ({removed})) FROM {table}"))


def seq_of(stamp: str) -> str:
    return f"({stamp} // {_WRITERS})"


def first_stamp(seq: int) -> int:
    """The lowest stamp of a commit. Unlike a test on `seq_of`, one against this lets a scan skip old rows."""
    return seq * _WRITERS


def writer_of(stamp: str) -> str:
    return f"({stamp} % {_WRITERS})"


def add_tombstones(commit: Commit, entity: str, select: str) -> None:
    """Leave a tombstone for each hull_id. A merge also selects merged_into and reason."""
    commit.session.run(
        f"INSERT INTO store.tombstones BY NAME SELECT '{entity}' AS entity, {commit.seq} AS seq, * FROM ({select})"
    )


def outcome_of(session: Session, run: int) -> Outcome | None:
    rows = session.run(f"SELECT outcome FROM store.commits WHERE run = {run}")
    return Outcome(**json.loads(rows[0][0])) if rows else None
