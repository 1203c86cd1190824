"""Looking at profiles: a page of them, or one with all that is known."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from hull_tui.cancel import Cancel
from hull_tui.hub import Hub
from hull_tui.hub.queries.memberships import Membership, memberships
from hull_tui.hub.queries.provenance import Identifier, Merge, Version, identifiers, merges, stored_values, versions
from hull_tui.hub.segments.conditions import Condition
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.sql.times import from_epoch
from hull_tui.hub.store import user_sql
from hull_tui.hub.store.lookup import parse_key
from hull_tui.hub.store.schema import ACCOUNTS, BETWEEN_ITEMS, ENTITIES, USERS, Entity, attributes_of
from hull_tui.hub.store.session import Session

_MOST_LISTED = 50


@dataclass(frozen=True)
class ProfileList:
    """The users or accounts that meet all of the rest."""

    entity: str
    search: str = ""  # each word must be in an identifier or the name
    segment: str | None = None
    account: int | None = None
    only: int | None = None  # a hull_id


@dataclass(frozen=True)
class ProfileRow:
    hull_id: int
    external_id: str | None
    contact: str | None  # the email or the domain
    name: str | None
    updated: datetime


@dataclass(frozen=True)
class ProfilePage:
    total: int
    rows: list[ProfileRow]


@dataclass(frozen=True)
class Event:
    time: datetime
    event: str
    source: str
    properties: str  # JSON


@dataclass(frozen=True)
class Profile:
    identifiers: list[tuple[str, str]]
    attributes: list[tuple[str, str]]  # those that have a value
    account: ProfileRow | None
    members: list[ProfileRow]
    member_count: int
    events: list[Event]  # the newest
    event_count: int
    segments: list[str]
    versions: dict[str, list[Version]]  # by attribute or identifier: the current value, then earlier ones
    merges: list[Merge]
    memberships: list[Membership]  # one for each segment of the entity
    all_identifiers: list[Identifier]


def find_profiles(session: Session, wanted: ProfileList, after: int, limit: int) -> ProfilePage:
    """A page of the list, oldest first, after that hull_id."""
    return _page(session, ENTITIES[wanted.entity], _listed_if(session, wanted), after, limit)


def select_profiles(session: Session, wanted: ProfileList) -> str:
    """A SELECT of all columns of the whole list, oldest first."""
    return f"FROM {ENTITIES[wanted.entity].name} WHERE {_listed_if(session, wanted)} ORDER BY hull_id"


def _listed_if(session: Session, wanted: ProfileList) -> str:
    tests = [
        _searching(session, ENTITIES[wanted.entity], wanted.search.strip()),
        wanted.segment and f"list_contains(hull_segments, {literal(wanted.segment)})",
        wanted.account and f"hull_account_id = {wanted.account:d}",
        wanted.only and f"hull_id = {wanted.only:d}",
    ]
    return " AND ".join(f"({test})" for test in tests if test) or "true"


def matching(session: Session, entity: str, condition: Condition, typed: str, limit: int) -> ProfilePage:
    """The first page of the profiles that meet a segment's condition."""
    with user_sql.reading(session, typed):
        return _page(session, ENTITIES[entity], condition.test, 0, limit, condition.rows)


def open_profile(
    hub: Hub,
    entity: str,
    hull_id: int,
    cancel: Cancel,
    on_wait: Callable[[], None] = lambda: None,
    most_events: int = _MOST_LISTED,
) -> Profile | None:
    with hub.session(cancel, on_wait=on_wait) as session, session.transaction(keep=False):
        return read_profile(session, entity, hull_id, most_events)


def read_profile(session: Session, entity: str, hull_id: int, most_events: int = _MOST_LISTED) -> Profile | None:
    kind = ENTITIES[entity]
    extras = "nullif(array_to_string(anonymous_ids, ', '), ''), account_id" if kind is USERS else "NULL, NULL"
    found = session.run(f"""
        SELECT external_id, contact, coalesce(string_split(segments, {BETWEEN_ITEMS}), []), {extras}
        FROM {kind.table} WHERE hull_id = {hull_id}""")
    if not found:
        return None
    [(external_id, contact, segments, anonymous_ids, link)] = found
    leading = {"hull_id": str(hull_id), "external_id": external_id, kind.contact: contact}
    named = [each for each in (leading | {"anonymous_ids": anonymous_ids}).items() if each[1] is not None]
    attributes = attributes_of(session, kind)
    session.make_room(len(attributes))
    stored = stored_values(session, kind, attributes, hull_id)
    values = {name: stored.get(attributes[name].column, (None,))[0] for name in sorted(attributes)}
    others = [(name, value) for name, value in values.items() if value is not None]
    # Finding a user's events among all is the dearest step, so it is taken once.
    theirs = f"user_id = {hull_id}" if kind is USERS else "false"
    session.table("own_events", f"SELECT hull_id, event, timestamp FROM store.events WHERE {theirs}")
    reasons = memberships(session, entity, hull_id, link, segments)
    earlier = versions(session, kind, attributes, hull_id, stored)
    background = (segments, earlier, merges(session, kind, hull_id), reasons, identifiers(session, kind, hull_id))
    if kind is ACCOUNTS:
        members = _page(session, USERS, f"hull_account_id = {hull_id}", 0, _MOST_LISTED)
        return Profile(named, others, None, members.rows, members.total, [], 0, *background)
    account = _page(session, ACCOUNTS, f"hull_id = {link}", 0, 2).rows[0] if link else None
    events, event_count = _events(session, most_events)
    return Profile(named, others, account, [], 0, events, event_count, *background)


def _searching(session: Session, entity: Entity, search: str) -> str:
    """SQL for a search. Joining the columns first, or folding case in vain, would take several times as long."""
    if not search:
        return ""
    cased = ["external_id", *_name_parts(session, entity)]
    tests, words = [], search.lower().split()
    for word in words:
        columns = [entity.contact, *(each if word == word.upper() else f"lower({each})" for each in cased)]
        tests.append(f"({' OR '.join(f'contains({each}, {literal(word)})' for each in columns)})")
    anonymous = f" OR list_contains(anonymous_ids, {literal(search)})" if entity is USERS else ""
    others = " AND ".join(
        f"contains(lower(concat(other_ids, ' ', former_contacts)), {literal(word)})" for word in words
    )
    if contact := parse_key(session, entity, search).get("contact"):
        others += f" OR contains(former_contacts, {literal(contact)}) OR contact = {literal(contact)}"
    return f"{' AND '.join(tests)}{anonymous} OR hull_id IN (SELECT hull_id FROM {entity.table} WHERE {others})"


def _page(session: Session, entity: Entity, condition: str, after: int, limit: int, source: str = "") -> ProfilePage:
    """Read a page of matching profiles. One pass counts and picks the ids, and only those rows are read whole."""
    if condition == "true":  # counting all and finding the next few both skip most of the table
        following = f"SELECT hull_id FROM {entity.table} WHERE hull_id > {after} ORDER BY 1 LIMIT {limit}"
        found = f"SELECT (SELECT count(*) FROM {entity.table}), list(hull_id ORDER BY hull_id) FROM ({following})"
    else:
        picked = f"min(hull_id, {limit}) FILTER (hull_id > {after})"
        found = f"SELECT count(*), {picked} FROM {source or entity.name} WHERE {condition}"
    [(total, ids)] = session.run(found)
    if not ids:
        return ProfilePage(total, [])
    parts = _name_parts(session, entity)
    name = f"nullif(concat_ws(' ', {', '.join(parts)}), '')" if parts else "NULL"
    rows = session.run(f"""
        SELECT hull_id, external_id, {entity.contact}, {name}, epoch(hull_updated_at) FROM {entity.name}
        WHERE hull_id BETWEEN {ids[0]} AND {ids[-1]} AND hull_id IN ({", ".join(map(str, ids))}) ORDER BY hull_id""")
    return ProfilePage(
        total, [ProfileRow(id_, key, contact, name, from_epoch(at)) for id_, key, contact, name, at in rows]
    )


def _name_parts(session: Session, entity: Entity) -> list[str]:
    attributes = attributes_of(session, entity)
    for names in (["name"], ["full_name"], ["first_name", "last_name"], ["username"]):
        if present := [f"CAST({name} AS VARCHAR)" for name in names if name in attributes]:
            return present
    return []


def _events(session: Session, limit: int) -> tuple[list[Event], int]:
    """The newest of `own_events`, and the count of all. Only those picked have their properties read."""
    [(total, ids)] = session.run(f"SELECT count(*), arg_max(hull_id, (timestamp, hull_id), {limit}) FROM own_events")
    if not ids:
        return [], total
    rows = session.run(f"""
        SELECT epoch(timestamp), event, source, properties FROM events
        WHERE hull_id BETWEEN {min(ids)} AND {max(ids)} AND hull_id IN {ids} ORDER BY timestamp DESC, hull_id DESC""")
    return [Event(from_epoch(at), event, source, properties) for at, event, source, properties in rows], total
