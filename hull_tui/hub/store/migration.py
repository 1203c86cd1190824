"""Migrating from format 1 to format 2, in one transaction, so that a kill leaves one or the other.

No profile or event counts as changed by it, so every cursor stays where it is.
"""

from collections.abc import Mapping

from hull_tui.hub.sql.literals import listed, literal
from hull_tui.hub.sql.placeholders import is_placeholder_id
from hull_tui.hub.store import claims, digests
from hull_tui.hub.store.commits import UNDOS, Commit, Origin, seq_of
from hull_tui.hub.store.schema import (
    BETWEEN_IDENTIFIERS,
    CLAIMS,
    ENTITIES,
    FORMAT,
    LIST_COLUMNS,
    SEGMENT_SIZES,
    Entity,
    create_view,
)
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.writers import LOWEST_PRIORITY
from hull_tui.spool import Kind

Importers = Mapping[tuple[str, int], tuple[str, str]]  # the entity and id prefix of each revision, by name and number

# A default is a plain constant, since DuckDB 1.5 would write any other, and could then not alter that table again.
_NEW_COLUMNS = {
    "store.writers": (
        *("entity VARCHAR DEFAULT ''", "duplicate INTEGER DEFAULT 0", "system VARCHAR DEFAULT ''"),
        *(f"priority INTEGER DEFAULT {LOWEST_PRIORITY}", "apart BOOLEAN DEFAULT 'false'"),
        "retired BOOLEAN DEFAULT 'false'",
    ),
    "store.derived": (
        *("uncast BIGINT DEFAULT 0", "stage VARCHAR DEFAULT ''", "is_segment BOOLEAN DEFAULT 'true'"),
        *("outputs VARCHAR DEFAULT '[]'", "cause VARCHAR DEFAULT ''"),
    ),
    "store.attributes": ("computed_by VARCHAR DEFAULT ''",),
    "store.tombstones": ("reason VARCHAR",),
    "store.hub": ("migrated_seq BIGINT", "erased_seq BIGINT DEFAULT 0"),
    "store.events": ("writer INTEGER", "address VARCHAR"),
    "store.event_history": ("writer INTEGER", "address VARCHAR"),
    "store.erased": ("person BIGINT", "system VARCHAR"),
    **{entity.table: tuple(f"{name} VARCHAR" for name in LIST_COLUMNS) for entity in ENTITIES.values()},
}


def migrate(session: Session, importers: Importers) -> None:
    with session.transaction():
        session.run(f"ALTER TABLE store.segments RENAME TO derived; {SEGMENT_SIZES}")
        for table, columns in _NEW_COLUMNS.items():
            for column in columns:
                session.run(f"ALTER TABLE {table} ADD COLUMN {column}")
        session.run(f"{CLAIMS}; {digests.TABLES}")
        _name_writers(session, importers)
        commit = Commit(session, Origin())
        for entity in ENTITIES.values():
            system = f"SELECT system FROM importing WHERE seq = {seq_of('external_id_stamp')}"
            session.run(f"UPDATE {entity.table} SET systems = coalesce(({system}), '') WHERE external_id IS NOT NULL")
            _recall_contacts(commit, entity)
            create_view(session, entity)
        session.run(f"UPDATE store.hub SET format = {FORMAT}, migrated_seq = {commit.seq - 1}")
        session.run("UPDATE store.derived SET seq = -1 WHERE error != ''")  # a failed cast no longer breaks one


def _name_writers(session: Session, importers: Importers) -> None:
    """Give writers and events their origins. Leaves the table `importing`: each import's entity and system."""
    rows = [("", 0, "", ""), *((*key, *each) for key, each in importers.items())]
    revisions = listed(rows, connector="VARCHAR", revision="INTEGER", entity="VARCHAR", system="VARCHAR")
    session.table(
        "importing", f"FROM store.commits JOIN ({revisions}) USING (connector, revision) WHERE seq NOT IN ({UNDOS})"
    )
    session.run("""
        UPDATE store.writers w SET entity = last.entity, system = last.system
        FROM (SELECT DISTINCT ON (connector) * FROM importing ORDER BY seq DESC) last
        WHERE w.connector = last.connector""")
    for table in ("events", "event_history"):
        session.run(f"""
            UPDATE store.{table} e SET writer = id FROM store.commits c JOIN store.writers USING (connector)
            WHERE c.seq = e.created_seq AND (event != 'User merged' OR starts_with(event_id, 'merge:') IS NOT TRUE)""")


def _recall_contacts(commit: Commit, entity: Entity) -> None:
    """Rebuild former addresses from the history. An odd spelling gains its clean one, under which rows now arrive."""
    session = commit.session
    is_plain = f"regexp_full_match(contact, '{entity.plain_contact}')"
    odd = session.column(f"SELECT DISTINCT contact FROM {entity.table} WHERE NOT {is_plain}")
    pairs = [("", ""), *((text, clean) for text in odd if (clean := entity.clean_contact(text)) and clean != text)]
    session.table(
        "respelled",
        f"""SELECT hull_id, clean AS value, contact_stamp AS stamp
            FROM {entity.table} JOIN ({listed(pairs, contact="VARCHAR", clean="VARCHAR")}) USING (contact)""",
    )
    # The emails that a placeholder id has had are those of strangers.
    people = f"(FROM {entity.table} WHERE {is_placeholder_id('external_id', Kind.TEXT)} IS NOT TRUE)"
    session.table(
        "earlier",
        f"""SELECT hull_id, old AS value, old_stamp AS stamp, seq AS until
            FROM store.history SEMI JOIN {people} USING (hull_id)
            WHERE entity = '{entity.name}' AND field = 'contact' AND action = 'replaced' AND old IS NOT NULL
              AND seq NOT IN ({UNDOS}) AND {commit.not_undone("seq")}""",
    )
    both = "(SELECT hull_id FROM respelled UNION SELECT hull_id FROM earlier)"
    claims.make_explicit(commit, entity, both, ["contact"])
    session.run(
        f"""UPDATE store.claims SET until = 0
            WHERE entity = {literal(entity.name)} AND hull_id IN (SELECT hull_id FROM respelled)"""
    )
    for select in ("FROM respelled", "FROM earlier"):
        claims.add(commit, entity.name, "contact", select)
    session.run(f"""
        UPDATE {entity.table} p SET former_contacts = former FROM (
            SELECT hull_id, array_to_string(list_sort(list(DISTINCT value)), {BETWEEN_IDENTIFIERS}) AS former
            FROM {claims.written(entity, "contact")} JOIN {entity.table} USING (hull_id)
            WHERE value IS DISTINCT FROM contact AND {commit.not_undone(claims.SEQ)} GROUP BY hull_id) f
        WHERE p.hull_id = f.hull_id""")
