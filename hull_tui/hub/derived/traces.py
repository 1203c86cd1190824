"""What an erased person has left in the computed attributes of other profiles, such as an account's list of emails.

Only text and JSON can name somebody. Past values are replaced with a mark, and not deleted, because destinations
learn from them that there was a change.
"""

import json
import re

from hull_tui.hub.sql.literals import literal
from hull_tui.hub.store import history
from hull_tui.hub.store.commits import Commit
from hull_tui.hub.store.schema import ACCOUNTS, ENTITIES, USERS, Attributes, Entity, attributes_of, parts_of
from hull_tui.hub.store.session import Session
from hull_tui.spool import Kind

_MARK = "'(erased)'"
_SHORTEST = 3  # shorter text matches by chance
_LONGEST = 200  # longer text is known by its start
_IN_A_PATTERN = 200  # texts; one pattern of thousands is too large to compile


def erase_traces(commit: Commit, hull_ids: list[int], identifiers: list[str]) -> None:
    """Before a person is purged, clear computed text that quotes them or is of an account of theirs, past text too.

    A computation that works then fills the gaps. One that is broken cannot, but must not keep the person either.
    """
    session = commit.session
    if not any(computed := [_computed_text(session, entity) for entity in ENTITIES.values()]):
        return
    session.run(f"UPDATE store.hub SET erased_seq = {commit.seq}")
    patterns = _patterns({*identifiers, *_own_text(session, hull_ids)})

    def quotes_them(text: str) -> str:
        return " OR ".join(f"regexp_matches({text}, {literal(each)})" for each in patterns) or "false"

    accounts = f"""SELECT account_id FROM {USERS.table} WHERE hull_id IN {hull_ids} UNION ALL
                   SELECT TRY_CAST(old AS BIGINT) FROM store.history
                   WHERE entity = 'users' AND field = 'account_id' AND hull_id IN {hull_ids}"""
    for entity, attributes in zip(ENTITIES.values(), computed, strict=True):
        is_theirs = f"hull_id IN ({accounts})" if entity is ACCOUNTS else "false"
        for each in attributes.values():
            table, column = entity.part(each.part), each.column
            quoting = f"{column} IS NOT NULL AND ({is_theirs} OR {quotes_them(f'{column}::VARCHAR')})"
            if each.type.kind in (Kind.TEXT, Kind.JSON) and session.any(f"{table} WHERE {quoting}"):
                part = next(part for part in parts_of(entity, attributes) if part.has(column))
                cleared = f"NULL::{each.type.sql} AS {column}, {commit.stamp} AS {column}_stamp"
                history.rewrite(commit, part, f"SELECT * REPLACE ({cleared}) FROM {table} WHERE {quoting}")
                session.run(f"""UPDATE {entity.table} SET changed_seq = {commit.seq}
                                WHERE hull_id IN (SELECT hull_id FROM replacements)""")
        _mark(session, entity, attributes, f"{is_theirs} OR {quotes_them('old')}")


def forget_replaced(commit: Commit, entity: Entity, own: Attributes) -> None:
    """In a computation's first commit after an erasure, mark the past of what changes, however it spelled them."""
    session = commit.session
    last = f"SELECT max(seq) FROM store.commits WHERE connector = {literal(commit.origin.connector)}"
    caught_up = f"SELECT seq FROM store.derived WHERE name = {literal(commit.origin.connector)} AND error = ''"
    if session.any(f"store.hub WHERE erased_seq > greatest(0, ({last}), ({caught_up}))"):
        changed = f"SELECT (hull_id, field) FROM store.history WHERE entity = '{entity.name}' AND seq = {commit.seq}"
        text = {name: each for name, each in _computed_text(session, entity).items() if name in own}
        _mark(session, entity, text, f"(hull_id, field) IN ({changed})")


def _patterns(texts: set[str]) -> list[str]:
    """Regular expressions that find any of the texts as a word, also as JSON spells it."""
    texts = {each for each in texts if len(each) >= _SHORTEST}
    texts |= {json.dumps(each, ensure_ascii=False)[1:-1] for each in texts}
    words = sorted({re.escape(each[:_LONGEST]) + ".*" * (len(each) > _LONGEST) for each in texts})
    groups = ("|".join(words[start : start + _IN_A_PATTERN]) for start in range(0, len(words), _IN_A_PATTERN))
    return [rf"(?i)(^|[^\pL\pN])({each})($|[^\pL\pN])" for each in groups]


def _mark(session: Session, entity: Entity, attributes: Attributes, condition: str) -> None:
    if attributes:
        session.run(f"""UPDATE store.history SET old = {_MARK} WHERE entity = '{entity.name}' AND old IS NOT NULL
                        AND field IN {[each.column for each in attributes.values()]} AND ({condition})""")


def _computed_text(session: Session, entity: Entity) -> Attributes:
    """The computed attributes that are text or JSON, or were within the history's reach."""
    kinds = [str(Kind.TEXT), str(Kind.JSON)]
    once = session.column(f"SELECT name FROM store.retypings WHERE entity = '{entity.name}' AND kind IN {kinds}")
    computed = {name: each for name, each in attributes_of(session, entity).items() if each.computed_by}
    return {name: each for name, each in computed.items() if each.type.kind in kinds or name in once}


def _own_text(session: Session, hull_ids: list[int]) -> list[str]:
    """The person's text, now and in the past, that no other user has in the same attribute, such as their name."""
    found = []
    for each in attributes_of(session, USERS).values():
        if each.type.kind is Kind.TEXT and not each.computed_by:
            stored = f"SELECT {each.column} FROM {USERS.part(each.part)} WHERE hull_id"
            past = f"SELECT old FROM store.history WHERE entity = 'users' AND field = '{each.column}' AND hull_id"
            found += session.column(
                f"({stored} IN {hull_ids} UNION {past} IN {hull_ids}) EXCEPT {stored} NOT IN {hull_ids}"
            )
    return [each for each in found if each]
