"""Why a profile is as it is: who set each value, what it was before, and who was merged into it."""

from dataclasses import dataclass
from datetime import datetime

from hull_tui.hub.sql.times import from_epoch
from hull_tui.hub.store.commits import seq_of
from hull_tui.hub.store.history import spelled
from hull_tui.hub.store.lookup import former_ids
from hull_tui.hub.store.schema import Attribute, Entity, field_names, parts_of
from hull_tui.hub.store.session import Session

_MOST_EARLIER = 20


@dataclass(frozen=True)
class Source:
    """The commit that did something."""

    connector: str
    revision: int | None
    run: int | None  # None for the Firehose
    time: datetime


@dataclass(frozen=True)
class Version:
    value: str | None  # None when it was cleared
    source: Source


@dataclass(frozen=True)
class Merge:
    hull_id: int
    known_as: str  # empty once history no longer reaches back
    source: Source


Stored = dict[str, tuple[str | None, int]]  # by column: the value as text, and the commit that set it


def stored_values(session: Session, entity: Entity, attributes: dict[str, Attribute], hull_id: int) -> Stored:
    """From each part by itself: the view joins them all, which takes several times as long."""
    found: Stored = {}
    for part in parts_of(entity, attributes):
        cells = [f"{spelled(each, each, kind)}, {seq_of(f'{each}_stamp')}" for each, kind in part.columns.items()]
        for row in session.run(f"SELECT {', '.join(cells)} FROM {part.table} WHERE hull_id = {hull_id}"):
            found.update(zip(part.columns, zip(row[::2], row[1::2], strict=True), strict=True))
    return found


def versions(
    session: Session, entity: Entity, attributes: dict[str, Attribute], hull_id: int, stored: Stored
) -> dict[str, list[Version]]:
    """For each attribute, identifier and the account link: the current value, then earlier ones."""
    found = {column: [pair] for column, pair in stored.items()}
    for field, old, seq in session.run(f"""
        SELECT field, old, {seq_of("old_stamp")} FROM store.history
        WHERE entity = '{entity.name}' AND hull_id = {hull_id} AND old_stamp IS NOT NULL
        QUALIFY row_number() OVER (PARTITION BY field ORDER BY seq DESC, step DESC) <= {_MOST_EARLIER}
        ORDER BY seq DESC, step DESC"""):
        found.setdefault(field, []).append((old, seq))
    sources = _sources(session, {seq for pairs in found.values() for _, seq in pairs if seq})
    names = field_names(entity, attributes)
    explained = {}
    for field, [(value, seq), *earlier] in found.items():
        if seq or earlier:
            # Only an undo leaves a value without a stamp. That undo is then its source.
            current = Version(value, sources[seq] if seq else _last_change(session, entity, hull_id, field))
            explained[names[field]] = [current, *(Version(old, sources[seq]) for old, seq in earlier)]
    return explained


def merges(session: Session, entity: Entity, hull_id: int) -> list[Merge]:
    if not (ids := former_ids(session, entity, hull_id)):
        return []
    rows = session.run(f"""
        SELECT hull_id, seq, coalesce(string_agg(old, ' ' ORDER BY field DESC), '') FROM store.tombstones
        LEFT JOIN (FROM store.history WHERE hull_id IN {ids} AND field IN ('contact', 'anonymous_ids'))
            USING (entity, seq, hull_id)
        WHERE entity = '{entity.name}' AND hull_id IN {ids} GROUP BY ALL ORDER BY seq DESC, hull_id""")
    sources = _sources(session, {seq for _, seq, _ in rows})
    return [Merge(former, known_as, sources[seq]) for former, seq, known_as in rows]


def _last_change(session: Session, entity: Entity, hull_id: int, field: str) -> Source:
    scope = f"entity = '{entity.name}' AND hull_id = {hull_id} AND field = '{field}'"
    seq = session.one(f"SELECT max(seq) FROM store.history WHERE {scope}")
    return _sources(session, {seq})[seq]


def _sources(session: Session, seqs: set[int]) -> dict[int, Source]:
    rows = session.run(
        f"SELECT seq, connector, revision, run, epoch(time) FROM store.commits WHERE seq IN {[0, *seqs]}"
    )
    return {seq: Source(connector, revision, run, from_epoch(at)) for seq, connector, revision, run, at in rows}
