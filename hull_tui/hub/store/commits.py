"""Commits: the numbered transactions that change the hub."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from typing import Any

from hull_tui.hub.sql.quoting import literal
from hull_tui.hub.store.schema import ENTITIES
from hull_tui.hub.store.session import Session

# A stamp is seq * _WRITERS + writer, so that "did this connector set it?" needs no join for each column.
_WRITERS = 65536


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
        name = literal(origin.connector)
        if not session.any(f"store.writers WHERE connector = {name}"):
            session.run(f"INSERT INTO store.writers SELECT count(*), {name} FROM store.writers")
        self._writer: int = session.one(f"SELECT id FROM store.writers WHERE connector = {name}")
        self.stamp = self.seq * _WRITERS + self._writer

    def wrote(self, column: str) -> str:
        """SQL: whether this commit's connector set the column's value."""
        return f"{writer_of(f'{column}_stamp')} = {self._writer}"

    def others_who_wrote(self, column: str, source: str) -> list[str]:
        writers = f"SELECT {writer_of(f'{column}_stamp')} FROM {source} WHERE {column} IS NOT NULL"
        select = f"SELECT connector FROM store.writers WHERE id != {self._writer} AND id IN ({writers}) ORDER BY 1"
        return [name for (name,) in self.session.run(select)]

    def record(self, outcome: Outcome) -> None:
        values: tuple[int | str | None, ...] = (self.seq, self.origin.run, self.origin.connector, self.origin.revision)
        kept = json.dumps({"counts": outcome.counts, "bookmark": outcome.bookmark})
        listed = ", ".join([*map(literal, values), self.now, literal(kept)])
        self.session.run(f"INSERT INTO store.commits VALUES ({listed})")


def head(session: Session) -> int:
    return int(session.one("SELECT coalesce(max(seq), 0) FROM store.commits"))


def highest_id(session: Session, entity: str) -> int:
    """New ids count on from here, so a lower id is an older profile or event, and none is used twice."""
    table = ENTITIES[entity].table if entity in ENTITIES else "store.events"
    buried = f"SELECT max(hull_id) FROM store.tombstones WHERE entity = '{entity}'"
    return int(session.one(f"SELECT greatest(0, max(hull_id), ({buried})) FROM {table}"))


def seq_of(stamp: str) -> str:
    return f"({stamp} // {_WRITERS})"


def writer_of(stamp: str) -> str:
    return f"({stamp} % {_WRITERS})"


def outcome_of(session: Session, run: int) -> Outcome | None:
    rows = session.run(f"SELECT outcome FROM store.commits WHERE run = {run}")
    return Outcome(**json.loads(rows[0][0])) if rows else None
