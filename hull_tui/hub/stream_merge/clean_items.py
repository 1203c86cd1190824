"""Cleaning items' identifiers and times by the rules of imports, and leaving out erased people."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from msgspec.structs import replace

from hull_tui.hub.identity import clean_identifiers as rules
from hull_tui.hub.sql import identifiers, times
from hull_tui.hub.sql.literals import listed, unnested
from hull_tui.hub.sql.placeholders import is_placeholder_id, stands_for_nobody
from hull_tui.hub.store.claims import IDENTIFIERS
from hull_tui.hub.store.commits import Commit
from hull_tui.hub.store.erased import is_blocked
from hull_tui.hub.store.schema import ACCOUNTS, USERS, Entity, items_of
from hull_tui.hub.store.session import Session
from hull_tui.hub.stream_merge.items import Item, ProfileRef, Reject
from hull_tui.messages import Message
from hull_tui.spool import Kind

# An id that cleaning leaves as it is: visible ASCII, and not shaped like a UUID with capitals or braces.
_TIDY_ID = re.compile(r"[!-@\[-z]+|[!-z]{1,35}|[!-z]{37,}")
_TIDY_TIME = re.compile(r"20\d\d-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|[+-](?:0\d|1[0-4]):[0-5]\d)", re.ASCII)


def clean(
    commit: Commit,
    items: list[Item],
    extra_placeholders: Sequence[str],
    reject: Reject,
    log: Callable[[str, Message], None],
) -> list[Item]:
    """Clean copies of the items that can be used."""
    session = commit.session
    of_users, of_accounts = (
        rules.IdentifierCleaner(each, commit.writer.system, extra_placeholders) for each in (USERS, ACCOUNTS)
    )
    users, erased = _clean_refs(session, {item.user for item in items if item.user}, of_users)
    accounts, _ = _clean_refs(session, {item.account for item in items if item.account}, of_accounts)
    for entity, refs in ((USERS, users), (ACCOUNTS, accounts)):
        if _drop_overused_ids(session, entity, refs):
            many = f"over {rules.MOST_CONTACTS} different {entity.contact}s"
            fault = f"An id comes with {many}, so it is ignored beside one."
            log("warning", Message("crowded_id", fault, "add_placeholder"))
    tracked = [item.event for item in items if item.event]
    names = _mapped(session, identifiers.trimmed, {event.name for event in tracked})
    event_ids = _clean_ids(session, {event.event_id for event in tracked})
    ids = _clean_ids(session, {item.alias or item.unalias for item in items}, extra_placeholders)
    moments = _event_times(session, {event.created_at or event.sent_at for event in tracked})

    def cleaned(item: Item) -> Item | str:
        user, account = users.get(item.user), accounts.get(item.account)
        if erased and item.user in erased:
            return "the user was erased"
        if item.user and not user and not (item.subject == "accounts" and account):
            return f"no usable {rules.any_identifier(USERS)}"
        if item.account and not account and item.subject == "accounts":
            return f"no usable {rules.any_identifier(ACCOUNTS)} ({rules.FREE_MAIL})"
        if (item.alias or item.unalias) and not ids[item.alias or item.unalias]:
            return "no usable anonymous_id"
        if event := item.event:
            name, moment = names[event.name], moments.get(event.created_at or event.sent_at)
            if not name:
                return rules.NO_EVENT_NAME
            if event.created_at and not moment:
                return f"created_at {times.NOT_A_TIME}"
            event = replace(
                event, name=name, event_id=event_ids.get(event.event_id), created_at=moment or item.received
            )
        if (item.user and not user) or (item.account and not account):
            reject(item, f"the link, as the {'account' if user else 'user'} has no usable identifier")
        alias, unalias = ids.get(item.alias), ids.get(item.unalias)
        copy = replace(item, user=user, account=account, event=event, alias=alias, unalias=unalias)
        if item.clears_contact:
            if (subject := copy.ref(item.subject)) and subject.external_id:
                copy.set_ref(item.subject, replace(subject, contact=None))
            else:
                copy.clears_contact = False
        return copy

    kept = []
    for item in items:
        if isinstance(result := cleaned(item), str):
            reject(item, result)
        else:
            kept.append(result)
    return kept


def instants(session: Session, texts: Iterable[str | None]) -> dict[str | None, str | None]:
    """Read each text as an instant in UTC, or None if it is no time."""
    return _mapped(session, lambda text: f"CAST({times.any_instant(text, 'UTC')} AS VARCHAR)", texts)


def _event_times(session: Session, texts: set[str | None]) -> dict[str | None, str | None]:
    """Like `instants`, but the usual ISO time stays as it is, since the cast that stores it reads that too."""
    tidy = {text for text in filter(None, texts) if _is_tidy_time(text)}
    return instants(session, texts - tidy) | {text: text for text in tidy}


def _is_tidy_time(text: str) -> bool:
    try:
        return bool(_TIDY_TIME.fullmatch(text) and datetime.fromisoformat(text))
    except ValueError:
        return False


def _drop_overused_ids(session: Session, entity: Entity, refs: dict[ProfileRef | None, ProfileRef]) -> bool:
    """Drop ids that come with too many contacts, and say whether any did. An import is held, but items cannot wait."""
    contacts: dict[str, set[str]] = defaultdict(set)
    for ref in refs.values():
        if ref.external_id and ref.contact:
            contacts[ref.external_id].add(ref.contact)
    if not contacts:
        return False
    overused = {key for key, sent in contacts.items() if len(sent) > rules.MOST_CONTACTS}
    full = f"former_contacts IS NOT NULL AND len({items_of('former_contacts')}) >= {rules.MOST_CONTACTS}"
    overused |= contacts.keys() & session.column(f"SELECT external_id FROM {entity.table} WHERE {full}")
    for sent, ref in refs.items():
        if ref.external_id in overused and ref.contact:
            refs[sent] = replace(ref, external_id=None)
    return bool(overused)


def _tidy_ids(texts: Iterable[str | None], extra_placeholders: Sequence[str], prefix: str = "") -> set[str]:
    """Those that are clean as they come. Most are, and this costs a fraction of their trip through SQL."""
    shaped = filter(_TIDY_ID.fullmatch, filter(None, texts))
    return {text for text in shaped if not stands_for_nobody(text, extra_placeholders, prefix)}


def _clean_ids(
    session: Session, texts: set[str | None], extra_placeholders: Sequence[str] = ()
) -> dict[str | None, str | None]:
    def clean_id(text: str) -> str:
        value = identifiers.opaque_id(text, Kind.TEXT)
        return f"CASE WHEN NOT {is_placeholder_id(f'({value})', Kind.TEXT, extra_placeholders)} THEN {value} END"

    tidy = _tidy_ids(texts, extra_placeholders)
    return _mapped(session, clean_id, texts - tidy) | {text: text for text in tidy}


def _mapped(session: Session, sql: Callable[[str], str], texts: Iterable[str | None]) -> dict[str | None, str | None]:
    if not (distinct := set(texts) - {None}):
        return {}
    return dict(session.run(f"SELECT raw, {sql('raw')} FROM (SELECT {unnested(distinct)} AS raw)"))


def _clean_refs(
    session: Session, refs: set[ProfileRef], cleaner: rules.IdentifierCleaner
) -> tuple[dict[ProfileRef | None, ProfileRef], set[ProfileRef]]:
    """Clean the references. Returns the clean form of those that have one, and those that are about erased people."""
    found: dict[ProfileRef | None, ProfileRef] = {}
    sent_ids = [ref.external_id for ref in refs] + [ref.anonymous_id for ref in refs]
    prefix, untidy = cleaner.prefix, []
    tidy = {None, *_tidy_ids(sent_ids, cleaner.extra_placeholders, prefix)}
    for ref in refs:
        if ref.contact or ref.external_id not in tidy or ref.anonymous_id not in tidy:
            untidy.append(ref)
        else:
            found[ref] = replace(ref, external_id=prefix + ref.external_id) if prefix and ref.external_id else ref
    erased: set[ProfileRef] = set()
    gone = is_blocked(session, cleaner.entity, IDENTIFIERS, prefix)
    if gone != "false" and (sent := list(found)):
        names = "n, e AS external_id, c AS contact, a AS anonymous_id, c AS contact_as_sent"
        blocked = f"SELECT n FROM (SELECT {names} FROM {_rows(found.values())}) WHERE {gone}"
        erased = {sent[n] for n in session.column(blocked)}
    if untidy:
        columns = {name: (name[0], Kind.TEXT) for name in IDENTIFIERS}
        session.table("sent_refs", f"FROM {cleaner.clean_plain(_rows(untidy), columns)}")
        source = cleaner.clean_unusual(session, "sent_refs") or "sent_refs"
        for n, is_gone, *values in session.run(f"SELECT n, {gone}, {', '.join(columns)} FROM {source}"):
            if is_gone:
                erased.add(untidy[n])
            elif any(values):
                found[untidy[n]] = ProfileRef(*values)
    for ref in erased:
        found.pop(ref, None)
    return found, erased


def _rows(refs: Iterable[ProfileRef]) -> str:
    rows = [(n, ref.external_id, ref.contact, ref.anonymous_id) for n, ref in enumerate(refs)]
    return f"({listed(rows, n='BIGINT', e='VARCHAR', c='VARCHAR', a='VARCHAR')})"
