"""The hub's tables, and the views that users see.

Tables live in the schema `store`. Beside each value stands its stamp, which says who wrote it and in which
commit. Attributes are typed columns; past the first few dozen they go to further tables, called parts,
because DuckDB needs too much memory to alter one very wide table.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hull_tui.errors import NewerFormatError
from hull_tui.hub.sql.casts import TypedColumn
from hull_tui.hub.sql.literals import literal, quoted
from hull_tui.hub.sql.values import ValueType
from hull_tui.hub.store import digests
from hull_tui.hub.store.session import Session
from hull_tui.spellings import PLAIN_DOMAIN, PLAIN_EMAIL, clean_domain, clean_email
from hull_tui.spool import Kind

FORMAT = 2
ATTRIBUTES_IN_A_PART = 50
FIRST_COMPUTED = 1_000_000  # computed attributes are numbered from here on, and so have parts of their own
LAKE_ROW_GROUP = 30_720  # rows; reading one row of a Parquet file takes unpacking its whole group
STAMP = "BIGINT USING COMPRESSION rle"  # stamps come in long runs, and naming the method spares trying the others
_PLAIN_TEXT = "VARCHAR USING COMPRESSION uncompressed"

# Neither can occur in JSON text or a segment's name, so lists of those split exactly.
BETWEEN_ITEMS, AFTER_NAME = "chr(31)", "chr(30)"
BETWEEN_IDENTIFIERS = "chr(0)"  # no identifier or prefix holds one
EVENT_PROPERTIES = f"'{{' || replace(replace(properties, {BETWEEN_ITEMS}, ','), {AFTER_NAME}, ':') || '}}'"


@dataclass(frozen=True)
class Entity:
    name: str
    contact: str  # what users call the identifier that is stored as `contact`
    fields: dict[str, str]  # the built-in ones, with their SQL types
    plain_contact: str  # a pattern for contacts that need no cleaning
    clean_contact: Callable[[str], str | None]

    @property
    def table(self) -> str:
        return self.part(0)

    @property
    def former(self) -> str:
        """The view's column for former and other contacts."""
        return f"hull_former_{self.contact}s"

    def part(self, number: int) -> str:
        return f"store.{self.name}_{number}"

    def values_of(self, attribute: "Attribute") -> TypedColumn:
        return TypedColumn(self.part(attribute.part), attribute.column, attribute.type)


_FIELD_KINDS = {"VARCHAR": Kind.TEXT, "BIGINT": Kind.INTEGER, "VARCHAR[]": Kind.JSON}
_IDENTIFIERS = {"external_id": "VARCHAR", "contact": "VARCHAR"}
_OF_USERS = {"anonymous_ids": "VARCHAR[]", "account_id": "BIGINT"}
USERS = Entity("users", "email", _IDENTIFIERS | _OF_USERS, PLAIN_EMAIL, clean_email)
ACCOUNTS = Entity("accounts", "domain", _IDENTIFIERS, PLAIN_DOMAIN, clean_domain)
IDENTIFIER_COLUMNS = ["external_id", "contact", "anonymous_ids"]
# Lists that follow from a profile's claims. They stand in its row, so that finding and showing it takes no join.
LIST_COLUMNS = ("systems", "other_ids", "former_contacts")
ENTITIES = {entity.name: entity for entity in (USERS, ACCOUNTS)}


@dataclass(frozen=True)
class Attribute:
    number: int
    name: str
    type: ValueType
    computed_by: str = ""

    @property
    def column(self) -> str:
        return f"a{self.number}"

    @property
    def part(self) -> int:
        return self.number // ATTRIBUTES_IN_A_PART


Attributes = dict[str, Attribute]  # by name

CLAIMS = """
CREATE TABLE store.claims (
    entity VARCHAR, hull_id BIGINT, field VARCHAR, value VARCHAR USING COMPRESSION uncompressed, stamp BIGINT,
    system VARCHAR,  -- of an external id
    beside BOOLEAN,  -- true while it only adds to the claim that a stamp implies
    until BIGINT,  -- the commit that ended it
    trail VARCHAR  -- ' SEQ:HULL_ID' for each merge or split that took it from another profile
)"""
SEGMENT_SIZES = "CREATE TABLE store.segment_sizes (name VARCHAR, day DATE, members BIGINT)"
_TABLES = f"""
CREATE SCHEMA store;
CREATE TABLE store.hub AS SELECT
    {FORMAT} AS format, uuid()::VARCHAR AS id, {{erasure_key}} AS erasure_key,
    0::BIGINT AS forgotten_seq,  -- history up to this commit is past its retention
    0::BIGINT AS segmented_seq,  -- the last commit that segments have caught up with
    0::BIGINT AS migrated_seq,  -- the last commit of format 1, which kept no claims
    0::BIGINT AS erased_seq;  -- the last erasure that computed text may have to follow
CREATE TABLE store.writers (
    id INTEGER, connector VARCHAR, entity VARCHAR, duplicate INTEGER, system VARCHAR, priority INTEGER, apart BOOLEAN,
    retired BOOLEAN
);
{CLAIMS};
CREATE TABLE store.commits (
    seq BIGINT, run BIGINT, connector VARCHAR, revision INTEGER, time TIMESTAMPTZ, outcome VARCHAR
);
CREATE TABLE store.attributes (
    entity VARCHAR, number INTEGER, name VARCHAR, kind VARCHAR, digits INTEGER, scale INTEGER, computed_by VARCHAR
);
CREATE TABLE store.tombstones (entity VARCHAR, seq BIGINT, hull_id BIGINT, merged_into BIGINT, reason VARCHAR);
CREATE TABLE store.events (
    hull_id BIGINT, user_id BIGINT, event_id VARCHAR, event VARCHAR, timestamp TIMESTAMPTZ, source VARCHAR,
    properties VARCHAR, context VARCHAR, created_seq BIGINT, changed_seq BIGINT,
    written_seq BIGINT,  -- like changed_seq, but an undo puts it back
    writer INTEGER,  -- who supplies it; NULL for the hub's own
    address VARCHAR  -- the email by which it came, if it came without an id
);
CREATE TABLE store.event_history AS SELECT NULL::BIGINT AS seq, NULL::INTEGER AS step, * FROM store.events;
CREATE TABLE store.history (
    entity VARCHAR, seq BIGINT, step INTEGER, hull_id BIGINT, field VARCHAR, old VARCHAR, old_stamp BIGINT,
    new_stamp BIGINT, action VARCHAR  -- set, replaced or cleared; NULL when the profile went, or for segments
);
CREATE TABLE store.retypings (entity VARCHAR, seq BIGINT, name VARCHAR, kind VARCHAR);  -- the old kind; NULL if new
CREATE TABLE store.derived (
    name VARCHAR, entity VARCHAR, condition VARCHAR, attributes VARCHAR, seq BIGINT, clock DOUBLE, error VARCHAR,
    uncast BIGINT, stage VARCHAR, is_segment BOOLEAN, outputs VARCHAR, cause VARCHAR
);
{SEGMENT_SIZES};
{digests.TABLES};
CREATE TABLE store.erased (digest VARCHAR, person BIGINT, system VARCHAR);
CREATE VIEW events AS SELECT
    hull_id, user_id AS hull_user_id, event_id, event, timestamp, source,
    CAST({EVENT_PROPERTIES} AS JSON) AS properties,
    CAST(coalesce(context, '{{}}') AS JSON) AS context
FROM store.events
"""


def ensure(session: Session, file: Path) -> int:
    """Create the tables if there are none. Returns the format that the hub has."""
    import duckdb

    try:
        found = session.one("SELECT format FROM store.hub")
    except duckdb.CatalogException:
        with session.transaction():
            create(session)
        return FORMAT
    if found > FORMAT:
        raise NewerFormatError(file, found, FORMAT)
    return int(found)


def items_of(column: str) -> str:
    """SQL for one of the LIST_COLUMNS as a list, which is NULL when empty."""
    return f"string_split({column}, {BETWEEN_IDENTIFIERS})"


def attributes_of(session: Session, entity: Entity) -> Attributes:
    rows = session.run(f"SELECT * EXCLUDE entity FROM store.attributes WHERE entity = '{entity.name}' ORDER BY number")
    return {name: Attribute(number, name, ValueType(Kind(kind), *size), by) for number, name, kind, *size, by in rows}


def supplied_attributes(session: Session, entity: Entity) -> Attributes:
    """The attributes that connectors write, without the computed ones."""
    return {name: each for name, each in attributes_of(session, entity).items() if not each.computed_by}


@dataclass(frozen=True)
class Part:
    entity: Entity
    number: int
    columns: dict[str, Kind]  # those that have a stamp

    @property
    def table(self) -> str:
        return self.entity.part(self.number)

    def has(self, column: str) -> bool:
        return column in self.columns or (column in LIST_COLUMNS and not self.number)


def parts_of(entity: Entity, attributes: Attributes) -> list[Part]:
    """The entity's tables. The first has the identifiers, and a row for every profile."""
    parts = {0: {name: _FIELD_KINDS[sql] for name, sql in entity.fields.items()}}
    for attribute in attributes.values():
        parts.setdefault(attribute.part, {})[attribute.column] = attribute.type.kind
    return [Part(entity, number, columns) for number, columns in parts.items()]


def field_names(entity: Entity, attributes: Attributes) -> dict[str, str]:
    """What users call each stamped column."""
    renamed = {"contact": entity.contact, "account_id": "hull_account_id"}
    built_in = {column: renamed.get(column, column) for column in entity.fields}
    return built_in | {attribute.column: name for name, attribute in attributes.items()}


def all_parts(entity: Entity, attributes: Attributes) -> str:
    joins = [f"LEFT JOIN {part.table} USING (hull_id)" for part in parts_of(entity, attributes)[1:]]
    return " ".join([entity.table, *joins])


def create_view(session: Session, entity: Entity) -> None:
    attributes = attributes_of(session, entity)
    columns = ["hull_id", "external_id", f"contact AS {entity.contact}"]
    if entity is USERS:
        columns += ["coalesce(anonymous_ids, []) AS anonymous_ids", "account_id AS hull_account_id"]
    columns += [f"coalesce(string_split(segments, {BETWEEN_ITEMS}), []) AS hull_segments"]
    columns += ["created_at AS hull_created_at", "updated_at AS hull_updated_at"]
    columns += [f"{each.column} AS {quoted(each.name)}" for each in attributes.values()]
    ids = f"list_concat([external_id], list_sort({items_of('other_ids')}))"
    columns += [f"CASE WHEN external_id IS NULL THEN [] ELSE {ids} END AS hull_external_ids"]
    columns += [f"coalesce({items_of('former_contacts')}, []) AS {entity.former}"]
    source = all_parts(entity, attributes)
    session.run(f"CREATE OR REPLACE VIEW {entity.name} AS SELECT {', '.join(columns)} FROM {source}")


def create(session: Session) -> None:
    session.define(_TABLES.replace("{erasure_key}", literal(secrets.token_hex(16))))
    for entity in ENTITIES.values():
        # Identifiers are all different, so compressing them costs much and saves little, and every import reads them.
        plain = dict.fromkeys(_IDENTIFIERS, _PLAIN_TEXT)
        fields = ", ".join(f"{name} {sql}, {name}_stamp {STAMP}" for name, sql in (entity.fields | plain).items())
        lists = ", ".join(f"{name} {_PLAIN_TEXT if name == 'other_ids' else 'VARCHAR'}" for name in LIST_COLUMNS)
        session.define(f"""CREATE TABLE {entity.table} (
            hull_id BIGINT, created_seq {STAMP}, changed_seq {STAMP},
            created_at TIMESTAMPTZ USING COMPRESSION rle, updated_at TIMESTAMPTZ USING COMPRESSION rle,
            segments VARCHAR, {fields}, {lists})""")
        create_view(session, entity)
