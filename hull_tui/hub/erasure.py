"""Removing a person, or an attribute, from everything that the hub keeps."""

from dataclasses import dataclass

from hull_tui.errors import UsageError
from hull_tui.hub.derived.traces import erase_traces
from hull_tui.hub.identity.identifier_lists import sync_identifiers
from hull_tui.hub.sql.literals import literal, text_tuple
from hull_tui.hub.store import claims, digests
from hull_tui.hub.store.attributes import remove_attribute
from hull_tui.hub.store.claims import IDENTIFIERS, SEQ
from hull_tui.hub.store.commits import UNDONE, UNDOS, Commit, add_tombstones, seq_of, writer_of
from hull_tui.hub.store.erased import digest, event_key
from hull_tui.hub.store.history import purge
from hull_tui.hub.store.lookup import former_ids, identifiers_sql, parse_key
from hull_tui.hub.store.schema import USERS, Entity, attributes_of
from hull_tui.hub.store.session import Session
from hull_tui.settings.parser import suggestion

# They quote values. Segments and computations are evaluated afresh, since the hub has changed.
_FORGET_ERRORS = "UPDATE store.derived SET error = '', cause = '', seq = 0 WHERE error != ''"
_REMOVED_CLAIMS = f"(FROM store.claims ANTI JOIN {USERS.table} USING (hull_id) WHERE entity = 'users')"


@dataclass(frozen=True)
class Person:
    hull_ids: list[int]  # theirs, then those of profiles that were merged into it or removed with their identifiers
    once_merged_with: list[int]  # others, whom they were part of until an undo or a split
    identifiers: list[tuple[str, str]]  # (external_id, contact or anonymous_id; its value), past ones too
    shared: list[str]  # emails and anonymous ids that are somebody else's now, and so are not blocked
    events: int
    others_with_email: list[str]  # the profiles that have one of their emails now, each by a key that finds it


def find_removed(session: Session, key: str) -> int | None:
    """Find a user whom an import has removed, and whose history is still kept for an undo."""
    tests = [
        f"(field = '{field}' AND value = {literal(value)})" for field, value in parse_key(session, USERS, key).items()
    ]
    found: int | None = session.one(f"SELECT max(hull_id) FROM {_REMOVED_CLAIMS} WHERE {' OR '.join(tests) or 'false'}")
    return found


def person(session: Session, hull_id: int) -> Person:
    """Gather all that erasing this user covers. An identifier that someone else has now is left out."""
    ids = [hull_id, *former_ids(session, USERS, hull_id)]
    _gather_identifiers(session, ids)
    if not session.any("theirs"):
        raise UsageError(f"There is no user {hull_id} any more.")
    # A profile with nothing better than an address that only they have had is a duplicate that is yet to join them.
    named = f"(FROM {USERS.table} WHERE external_id IS NOT NULL AND hull_id != {hull_id})"
    apart = "SELECT id FROM store.writers WHERE apart"
    theirs = claims.held(USERS, "contact", f"(SELECT {hull_id} AS hull_id)")
    is_apart = session.any(f"{theirs} WHERE writer IN ({apart})")
    for lead in session.column(f"""
        SELECT hull_id FROM {USERS.table} ANTI JOIN {named} USING (contact)
        WHERE external_id IS NULL AND contact IN (SELECT value FROM theirs WHERE field = 'contact')
          AND hull_id != {hull_id} AND NOT {is_apart} AND {writer_of("contact_stamp")} NOT IN ({apart})
        ORDER BY 1"""):
        ids += [lead, *former_ids(session, USERS, lead)]
    strong = "(FROM theirs ANTI JOIN others USING (field, value) WHERE field != 'anonymous_id')"
    for removed in session.column(
        f"SELECT DISTINCT hull_id FROM {_REMOVED_CLAIMS} SEMI JOIN {strong} USING (field, value) ORDER BY 1"
    ):
        ids += [] if removed in ids else [removed, *former_ids(session, USERS, removed)]
    _gather_identifiers(session, ids)
    identifiers = session.run("SELECT field, value FROM theirs EXCEPT FROM others ORDER BY field DESC, value")
    shared = session.column("SELECT DISTINCT value FROM others WHERE field != 'external_id'")
    once_merged_with = session.column(rf"""
        SELECT old::BIGINT FROM store.history WHERE entity = 'users' AND hull_id IN {ids} AND field = 'merged_into'
        UNION SELECT unnest(regexp_extract_all(trail, ':(\d+)', 1))::BIGINT FROM store.claims
              WHERE entity = 'users' AND hull_id IN {ids}""")
    events = session.one(f"SELECT count(*) FROM store.events WHERE user_id IN {ids}")
    with_email = session.column(f"""
        SELECT coalesce(external_id, 'users/' || hull_id) FROM {USERS.table}
        WHERE hull_id NOT IN {ids} AND contact IN (SELECT value FROM others WHERE field = 'contact')
        ORDER BY hull_id""")
    once_merged_with = sorted(each for each in once_merged_with if each not in ids)
    return Person(ids, once_merged_with, identifiers, shared, events, with_email)


def _gather_identifiers(session: Session, ids: list[int]) -> None:
    """Make the tables `theirs` and `others`, the latter with those that another profile has now."""
    # What an undo took away was a mistake, and may well be someone else's.
    history = f"""store.history WHERE entity = 'users' AND hull_id IN {ids}
               AND seq NOT IN ({UNDOS}) AND {seq_of("old_stamp")} NOT IN ({UNDONE}) AND field"""
    held = " UNION ALL ".join(
        f"SELECT hull_id, '{field}' AS field, {field} AS value, is_current FROM {identifiers_sql(USERS, field)}"
        for field in IDENTIFIERS
    )
    session.table(
        "theirs",
        f"""SELECT field, value FROM ({held}) WHERE hull_id IN {ids}
            UNION SELECT field, value FROM store.claims
                  WHERE entity = 'users' AND hull_id IN {ids} AND field IN {IDENTIFIERS} AND {SEQ} NOT IN ({UNDONE})
            UNION SELECT field, old FROM {history} IN ('external_id', 'contact') AND old IS NOT NULL
            UNION SELECT 'anonymous_id', unnest(old::JSON::VARCHAR[]) FROM {history} = 'anonymous_ids'""",
    )
    session.table(
        "others",
        f"""SELECT DISTINCT field, value FROM ({held}) SEMI JOIN theirs USING (field, value)
            WHERE hull_id NOT IN {ids} AND (is_current OR field = 'external_id')""",
    )


def erase(commit: Commit, subject: Person) -> None:
    session, ids, once_merged_with = commit.session, subject.hull_ids, [0, *subject.once_merged_with]
    _block(commit, subject)
    erase_traces(commit, ids, [value for _, value in subject.identifiers])
    # A split leaves these, with their email, on the other profile.
    notes = [f"merge:{each}" for each in once_merged_with]
    session.table(
        "their_events",
        f"SELECT hull_id FROM store.events WHERE user_id IN {ids} OR (writer IS NULL AND event_id IN {notes})",
    )
    theirs = f"""FROM store.history t WHERE t.entity = 'users' AND t.hull_id IN {ids}
                 AND t.field = h.field AND t.old = h.old AND t.old_stamp = h.old_stamp"""
    # Up to a split, or the undo of a merge, the other profile's past is theirs too.
    own = f"entity = 'users' AND hull_id IN {ids}"
    last_split = f"""SELECT max(seq) FROM (SELECT {SEQ} AS seq FROM store.claims WHERE {own} AND field = 'split'
                                       UNION SELECT seq FROM store.history WHERE {own} AND seq IN ({UNDOS}))"""
    add_tombstones(commit, "users", f"SELECT hull_id FROM {USERS.table} WHERE hull_id IN {ids}")
    add_tombstones(commit, "events", "FROM their_events")
    session.run(f"""
        UPDATE store.history h SET old = NULL WHERE entity = 'users' AND hull_id IN {once_merged_with}
            AND (field = 'anonymous_ids' OR EXISTS ({theirs})) AND field NOT IN ('created_seq', 'created_at');
        DELETE FROM store.history WHERE entity = 'users' AND hull_id IN {once_merged_with} AND seq <= ({last_split});
        UPDATE store.history SET old = NULL
        WHERE entity = 'users' AND seq IN ({UNDOS}) AND {seq_of("old_stamp")} IN ({UNDONE});
        {_FORGET_ERRORS};
        INSERT INTO their_events SELECT hull_id FROM store.event_history WHERE user_id IN {ids}
            AND hull_id NOT IN (SELECT hull_id FROM store.events);
        DELETE FROM store.event_history WHERE user_id IN {ids}""")
    purge(commit, "events", "(FROM their_events)")
    purge(commit, "users", str(ids))
    _take_from_others(commit, [value for field, value in subject.identifiers if field == "contact"])


def _block(commit: Commit, subject: Person) -> None:
    session = commit.session
    theirs = claims.held(USERS, "external_id", f"(SELECT unnest({subject.hull_ids}) AS hull_id)")
    system_of = dict(session.run(f"SELECT value, system FROM {theirs}"))
    for field, value in subject.identifiers:
        system = literal(system_of.get(value) if field == "external_id" else None)
        session.run(f"INSERT INTO store.erased SELECT {digest(session, field, literal(value))}, {commit.seq}, {system}")
    for value in subject.shared:
        session.run(f"""INSERT INTO store.erased
                        SELECT DISTINCT {digest(session, "event_key", event_key(literal(value)))}, {commit.seq}, NULL
                        FROM store.events WHERE user_id IN {subject.hull_ids}""")


def _take_from_others(commit: Commit, emails: list[str]) -> None:
    """Remove the blocked addresses from the profiles, history and events of others, who may have had one once."""
    session, among = commit.session, text_tuple(["", *emails])
    theirs = f"entity = 'users' AND field = 'contact' AND value IN {among}"
    if session.table("former_owners", f"SELECT DISTINCT hull_id FROM store.claims WHERE {theirs}"):
        session.run(f"DELETE FROM store.claims WHERE {theirs}")
        claims.make_explicit(commit, USERS, "former_owners", ["contact"])
        sync_identifiers(commit, USERS, "former_owners", ["contact"])
    session.run(f"UPDATE store.history SET old = NULL WHERE entity = 'users' AND field = 'contact' AND old IN {among}")
    for table in ("events", "event_history"):
        session.run(f"UPDATE store.{table} SET address = NULL WHERE address IN {among}")


def unblock(session: Session, key: str) -> bool:
    """Lift the block of whoever had this identifier. False if format 1 did not record which others were theirs."""
    hashes = [digest(session, field, literal(value)) for field, value in parse_key(session, USERS, key).items()]
    named = f"digest IN ({', '.join(['NULL', *hashes, digest(session, 'contact', literal(key.strip().lower()))])})"
    is_whole = not session.any(f"store.erased WHERE {named} AND person IS NULL")
    freed = session.one(
        f"DELETE FROM store.erased WHERE {named} OR person IN (SELECT person FROM store.erased WHERE {named})"
    )
    if not freed:
        raise UsageError(f"Nobody with the identifier {key} is blocked.", "Give an id, with its prefix, or an email.")
    return is_whole


def removed_among(session: Session, hull_ids: set[int]) -> set[int]:
    """Those of the users that an undo or an erasure has removed."""
    removed = f"entity = 'users' AND merged_into IS NULL AND hull_id IN {[0, *hull_ids]}"
    return set(session.column(f"SELECT hull_id FROM store.tombstones WHERE {removed}"))


def drop_attribute(commit: Commit, entity: Entity, name: str) -> list[str]:
    """Delete an attribute with its history and claims. Returns the connectors that had written it."""
    session = commit.session
    attributes = attributes_of(session, entity)
    if name not in attributes:
        message, hint = f"{entity.name.title()} have no attribute {name}.", suggestion(name, attributes)
        raise UsageError(message, hint, remedy=None if hint else "list_attributes", entity=entity.name)
    attribute = attributes[name]
    if owner := attribute.computed_by:
        raise UsageError(f"{name} is computed by {owner}.", f"Take it out of that query, or remove {owner}.")
    writers = commit.others_who_wrote(attribute.column, entity.part(attribute.part))
    session.run(_FORGET_ERRORS)
    digests.discard(session)
    remove_attribute(session, entity, name)
    return writers
