"""Removing a person, or an attribute, from everything that the hub keeps."""

from dataclasses import dataclass

from hull_tui.errors import UsageError
from hull_tui.hub.sql.quoting import literal
from hull_tui.hub.store.attributes import save_catalog
from hull_tui.hub.store.commits import Commit
from hull_tui.hub.store.erased import digest
from hull_tui.hub.store.lookup import former_ids
from hull_tui.hub.store.schema import USERS, Entity, attributes_of, parts_of
from hull_tui.hub.store.session import Session
from hull_tui.settings.parsing import suggestion

# They quote values. The segments are evaluated afresh, since the hub has changed.
_FORGET_SEGMENT_ERRORS = "UPDATE store.segments SET error = '', seq = 0 WHERE error != ''"


@dataclass(frozen=True)
class Person:
    hull_ids: list[int]  # theirs, then those of profiles that were merged into it
    hosts: list[int]  # others, whom they were merged into until an undo
    identifiers: list[tuple[str, str]]  # (external_id, contact or anonymous_id; its value), past ones too
    events: int


def person(session: Session, hull_id: int) -> Person:
    """An identifier that someone else has too is left out, since it is not theirs alone."""
    ids = [hull_id, *former_ids(session, USERS, hull_id)]
    held = f"""SELECT hull_id, 'external_id' AS field, external_id AS value FROM {USERS.table}
               UNION ALL SELECT hull_id, 'contact', contact FROM {USERS.table}
               UNION ALL SELECT hull_id, 'anonymous_id', unnest(anonymous_ids) FROM {USERS.table}"""
    # What an undo took away was a mistake, and may well be someone else's.
    undos = "SELECT seq FROM store.commits WHERE outcome ->> '$.bookmark.undid' IS NOT NULL"
    recorded = f"store.history WHERE entity = 'users' AND hull_id IN {ids}"
    past = f"{recorded} AND seq NOT IN ({undos}) AND field"
    hosts = [int(old) for (old,) in session.run(f"SELECT DISTINCT old FROM {recorded} AND field = 'merged_into'")]
    session.table(
        "theirs",
        f"""SELECT field, value FROM ({held}) WHERE hull_id = {hull_id}
            UNION SELECT field, old FROM {past} IN ('external_id', 'contact')
            UNION SELECT 'anonymous_id', unnest(old::JSON::VARCHAR[]) FROM {past} = 'anonymous_ids'""",
    )
    identifiers = session.run(f"""
        FROM theirs WHERE value IS NOT NULL
        EXCEPT SELECT field, value FROM ({held}) SEMI JOIN theirs USING (field, value) WHERE hull_id != {hull_id}
        ORDER BY field DESC, value""")
    events = session.one(f"SELECT count(*) FROM store.events WHERE user_id = {hull_id}")
    return Person(ids, [each for each in hosts if each not in ids], identifiers, events)


def erase(commit: Commit, whom: Person) -> None:
    session, ids = commit.session, whom.hull_ids
    for identifier, value in whom.identifiers:
        session.run(f"INSERT INTO store.erased SELECT {digest(session, identifier, literal(value))}")
    events = f"SELECT hull_id FROM store.events WHERE user_id = {ids[0]}"
    theirs = f"""FROM store.history t WHERE t.entity = 'users' AND t.hull_id IN {ids}
                 AND t.field = h.field AND t.old = h.old AND t.old_stamp = h.old_stamp"""
    session.run(f"""
        UPDATE store.history h SET old = NULL WHERE entity = 'users' AND hull_id IN {[0, *whom.hosts]}
            AND (field = 'anonymous_ids' OR EXISTS ({theirs}));
        {_FORGET_SEGMENT_ERRORS};
        INSERT INTO store.tombstones VALUES ('users', {commit.seq}, {ids[0]}, NULL);
        INSERT INTO store.tombstones SELECT 'events', {commit.seq}, hull_id, NULL FROM ({events});
        DELETE FROM store.event_history WHERE user_id IN {ids} OR hull_id IN ({events});
        DELETE FROM store.events WHERE user_id = {ids[0]};
        DELETE FROM store.history WHERE entity = 'users' AND hull_id IN {ids}""")
    for part in parts_of(USERS, attributes_of(session, USERS)):
        session.run(f"DELETE FROM {part.table} WHERE hull_id = {ids[0]}")


def removed_among(session: Session, hull_ids: set[int]) -> set[int]:
    """Those that an undo or an erasure has removed."""
    removed = f"entity = 'users' AND merged_into IS NULL AND hull_id IN {[0, *hull_ids]}"
    return {hull_id for (hull_id,) in session.run(f"SELECT hull_id FROM store.tombstones WHERE {removed}")}


def drop_attribute(commit: Commit, entity: Entity, name: str) -> list[str]:
    """Returns the connectors that had written it."""
    session = commit.session
    attributes = attributes_of(session, entity)
    if name not in attributes:
        hint = suggestion(name, attributes) or f"`hull attributes {entity.name}` lists those that can be dropped."
        raise UsageError(f"{entity.name.title()} have no attribute {name}.", hint)
    attribute = attributes.pop(name)
    table, column = entity.part(attribute.part), attribute.column
    writers = commit.others_who_wrote(column, table)
    session.run(f"""
        {_FORGET_SEGMENT_ERRORS};
        ALTER TABLE {table} DROP COLUMN {column};
        ALTER TABLE {table} DROP COLUMN {column}_stamp;
        DELETE FROM store.history WHERE entity = '{entity.name}' AND field = '{column}';
        DELETE FROM store.retypings WHERE entity = '{entity.name}' AND name = {literal(name)}""")
    save_catalog(session, entity, attributes)
    return writers
