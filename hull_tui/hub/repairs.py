"""Repairs by hand: joining two profiles, and giving one id a profile of its own."""

import json
from collections import defaultdict
from typing import Any

from hull_tui.errors import UsageError
from hull_tui.hub.identity.identifier_lists import sync_identifiers
from hull_tui.hub.identity.merges import BY_HAND, SPLIT_UNDONE, merge
from hull_tui.hub.sql.literals import literal, text_tuple
from hull_tui.hub.store import claims
from hull_tui.hub.store.claims import WRITER
from hull_tui.hub.store.commits import Commit, highest_id, writer_of
from hull_tui.hub.store.history import record_moves, relink, rewrite_events, spelled
from hull_tui.hub.store.lookup import living_survivors
from hull_tui.hub.store.schema import ENTITIES, USERS, Entity
from hull_tui.hub.store.text_values import restore
from hull_tui.hub.store.value_claims import NOT_VALUES, fallbacks, value_columns

Bookmark = dict[str, Any]  # what an undo needs to know


def merge_by_hand(commit: Commit, entity: Entity, survivor: int, loser: int) -> Bookmark:
    session, writers = commit.session, commit.writers
    if survivor == loser:
        raise UsageError(f"Both are {entity.name}/{survivor} already.")
    session.table("repaired", f"SELECT unnest([{survivor}, {loser}]) AS hull_id")
    claims.make_explicit(commit, entity, "repaired")
    ids = session.run(f"""SELECT hull_id, system, writer FROM {claims.written(entity, "external_id")}
                          SEMI JOIN repaired USING (hull_id) WHERE until IS NULL ORDER BY ALL""")
    # Where both have an id of one system, the loser's writers become duplicates that rank below the survivor's.
    taken: dict[str, int] = defaultdict(int)
    for hull_id, system, number in ids:
        if hull_id == survivor:
            taken[system] = max(taken[system], writers.all[number].duplicate + 1)
    renumbered = {
        old.id: writers.named(old.connector, old.entity, old.duplicate + taken[system]).id
        for hull_id, system, number in ids
        if hull_id == loser and taken[system]
        for old in [writers.all[number]]
    }
    _renumber(commit, entity, loser, renumbered)
    _merge(commit, entity, survivor, loser, BY_HAND)
    return {"repaired": entity.name, "loser": loser, "renumbered": list(renumbered.items())}


def split_by_hand(commit: Commit, entity: Entity, hull_id: int, external_id: str) -> Bookmark:
    session, new = commit.session, highest_id(commit.session, entity.name) + 1
    session.table("repaired", f"SELECT unnest([{hull_id}, {new}]) AS hull_id")
    claims.make_explicit(commit, entity, "repaired")
    leaving, addresses = _writers_behind(commit, entity, hull_id, external_id)
    among = text_tuple(["", *sorted(addresses)])
    is_its_id = (
        f"(field = 'external_id' AND value = {literal(external_id)}) OR (field = 'contact' AND value IN {among})"
    )
    session.run(f"""
        UPDATE store.claims c SET {claims.moved_to(commit, str(new))}
        WHERE entity = '{entity.name}' AND hull_id = {hull_id}
            AND ({is_its_id} OR ({WRITER} IN {leaving} AND field != 'external_id'))""")
    claims.add(
        commit, entity.name, "split", f"SELECT hull_id, '{commit.seq}' AS value, {commit.stamp} AS stamp FROM repaired"
    )
    _divide_values(commit, entity, hull_id, new, leaving)
    sync_identifiers(commit, entity, f"(SELECT {hull_id} AS hull_id)")
    sync_identifiers(commit, entity, f"(SELECT {new} AS hull_id)", fill_after=0)
    if entity is USERS:
        moved = f"{new} AS user_id, {commit.event_written}"
        theirs = f"user_id = {hull_id} AND (writer IN {leaving} OR address IN {among})"
        if rewrite_events(commit, f"SELECT * REPLACE ({moved}) FROM store.events WHERE {theirs}"):
            record_moves(commit)
    else:
        _move_members(commit, hull_id, new, leaving)
    return {"repaired": entity.name, "split": [hull_id, new]}


def finish_undoing(commit: Commit, seq: int) -> dict[str, int]:
    """Finish undoing a merge or split by hand, once values and events are restored."""
    session = commit.session
    bookmark = json.loads(session.one(f"SELECT outcome FROM store.commits WHERE seq = {seq}"))["bookmark"]
    if not (entity := ENTITIES.get(bookmark.get("repaired"))):
        return {}
    if "loser" in bookmark:
        _renumber(commit, entity, bookmark["loser"], {new: old for old, new in bookmark["renumbered"]})
        return {}
    old, new = bookmark["split"]
    survivors = dict(session.run(f"FROM {living_survivors(entity)} WHERE former = {old}"))
    survivor = survivors.get(old, old)
    if session.one(f"SELECT count(*) FROM {entity.table} WHERE hull_id IN ({survivor}, {new})") < 2:
        raise UsageError("One of the two profiles has been merged or removed since that split.", "Undo that first.")
    _merge(commit, entity, survivor, new, SPLIT_UNDONE)
    return {"removed": 1}


def _merge(commit: Commit, entity: Entity, survivor: int, loser: int, reason: str) -> None:
    pair = f"SELECT {loser}::BIGINT AS loser, {survivor}::BIGINT AS survivor, '{reason}' AS reason"
    commit.session.table("merges", pair)
    merge(commit, entity)


def _renumber(commit: Commit, entity: Entity, hull_id: int, writers: dict[int, int]) -> None:
    """Put other writers in the place of these, in all that one profile has."""
    if not writers:
        return
    session, cases = commit.session, "".join(f" WHEN {old} THEN {new - old}" for old, new in writers.items())

    def restamped(stamp: str) -> str:
        return f"{stamp} = {stamp} + CASE {writer_of(stamp)} {cases} ELSE 0 END"

    for part in commit.parts(entity):
        stamps = ", ".join(restamped(f"{column}_stamp") for column in part.columns)
        session.run(f"UPDATE {part.table} SET {stamps} WHERE hull_id = {hull_id}")
    session.run(f"UPDATE store.claims SET {restamped('stamp')} WHERE entity = '{entity.name}' AND hull_id = {hull_id}")
    if entity is USERS:
        session.run(
            f"UPDATE store.events SET writer = writer + CASE writer {cases} ELSE 0 END WHERE user_id = {hull_id}"
        )


def _writers_behind(commit: Commit, entity: Entity, hull_id: int, external_id: str) -> tuple[list[int], set[str]]:
    """Find the writers that know the profile by this id, and the addresses that only they have given.

    One that knows no id follows its addresses, or else its system.
    """
    ids: dict[int, set[str]] = defaultdict(set)
    addresses: dict[int, set[str]] = defaultdict(set)
    systems = {}
    for field, value, system, writer, is_live in commit.session.run(f"""
        SELECT field, value, system, {WRITER}, until IS NULL FROM store.claims
        WHERE entity = '{entity.name}' AND hull_id = {hull_id} AND {claims.ON_IDENTIFIER}"""):
        if field != "external_id":
            addresses[writer].add(value)
        elif is_live:
            ids[writer].add(value)
            systems[value] = system
    if external_id not in systems or len(systems) < 2:
        raise UsageError(
            f"{entity.name}/{hull_id} has no other id than {external_id}, so there is nothing to split off."
        )
    named = [writer for writer, known in ids.items() if known == {external_id}]
    going = {each for writer in named for each in addresses[writer]}
    staying = {each for writer in ids.keys() - named for each in addresses[writer]}
    is_last_of_its_system = list(systems.values()).count(systems[external_id]) == 1

    def follows(number: int, system: str) -> bool:
        goes, stays = (bool(addresses[number] & one - other) for one, other in ((going, staying), (staying, going)))
        return not stays and (goes or (is_last_of_its_system and system == systems[external_id]))

    unnamed = [each for each in commit.writers.all if each.connector and each.id not in ids]
    return [-1, *named, *(each.id for each in unnamed if follows(each.id, each.system))], going - staying


def _divide_values(commit: Commit, entity: Entity, old: int, new: int, leaving: list[int]) -> None:
    """Divide a split profile's values: each side keeps those with its stamps, and fills the rest from its claims."""
    session = commit.session
    born = f"({new}, 'created_seq', '{commit.seq}', NULL), ({new}, 'created_at', {commit.now}::VARCHAR, NULL)"
    session.run("CREATE OR REPLACE TEMP TABLE restoring (hull_id BIGINT, field VARCHAR, old VARCHAR, old_stamp BIGINT)")
    for part in commit.parts(entity):
        cells = [
            f"{{field: '{each}', old: {spelled(each, each, part.columns[each])}, stamp: {each}_stamp}}"
            for each in value_columns(part)
        ]
        if cells:
            session.run(f"""
                INSERT INTO restoring SELECT {new}, cell.field, cell.old, cell.stamp
                FROM (SELECT unnest([{", ".join(cells)}]) AS cell FROM {part.table} WHERE hull_id = {old})
                WHERE cell.old IS NOT NULL AND {writer_of("cell.stamp")} IN {leaving}""")
    session.table(
        "cells",
        f"""SELECT {old} AS hull_id, field FROM restoring UNION (
            SELECT hull_id, field
            FROM store.claims WHERE entity = '{entity.name}' AND hull_id = {new} AND field NOT IN {NOT_VALUES}
            EXCEPT SELECT hull_id, field FROM restoring)""",
    )
    session.run(f"INSERT INTO restoring {fallbacks(commit, entity, 'cells')}; INSERT INTO restoring VALUES {born}")
    restore(commit, entity)


def _move_members(commit: Commit, old: int, new: int, leaving: list[int]) -> None:
    """Relink the users whom the id's writers linked, or whom a merge took from an account that had the id."""
    origins = rf"""SELECT unnest(regexp_extract_all(trail, ':(\d+)', 1)) FROM store.claims
                   WHERE entity = 'accounts' AND hull_id = {new} AND field = 'external_id'"""
    linked = f"entity = 'users' AND field = 'account_id' AND old != '{old}' AND old IN ({origins})"
    theirs = (
        f"{writer_of('account_id_stamp')} IN {leaving} OR hull_id IN (SELECT hull_id FROM store.history WHERE {linked})"
    )
    relink(commit, str(new), f"WHERE account_id = {old} AND ({theirs})")
