"""Taking back one commit, as far as nothing has built on it since."""

from collections import Counter
from collections.abc import Callable
from itertools import product

from hull_tui.errors import UsageError
from hull_tui.hub.erasure import drop_attribute
from hull_tui.hub.identity.merges import SPLIT_UNDONE
from hull_tui.hub.repairs import finish_undoing
from hull_tui.hub.store import digests
from hull_tui.hub.store.claims import SEQ, live_on
from hull_tui.hub.store.commits import Commit, add_tombstones, seq_of
from hull_tui.hub.store.history import added_since, forgotten_seq, purge
from hull_tui.hub.store.lookup import living_survivors
from hull_tui.hub.store.schema import ACCOUNTS, ENTITIES, IDENTIFIER_COLUMNS, USERS, Entity, all_parts, attributes_of
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.text_values import make_room_for_old_values, narrow_again, restore
from hull_tui.hub.store.value_claims import NOT_VALUES
from hull_tui.hub.undo import claims
from hull_tui.hub.undo.events import undo_events

COUNTS = ("restored", "kept", "removed", "split")


def commit_of(session: Session, run: int, history_days: int) -> int:
    rows = session.run(f"SELECT seq, time < now() - INTERVAL {history_days} DAY FROM store.commits WHERE run = {run}")
    if not rows:
        raise UsageError(f"Run {run} changed nothing in the hub, so there is nothing to undo.")
    [(seq, too_old)] = rows
    if too_old or seq <= forgotten_seq(session):
        hint = f"This workspace keeps history for {history_days} days (history_days under [workspace])."
        raise UsageError(f"Run {run} is too old to undo: what it replaced is no longer kept.", hint)
    if later := session.run(f"SELECT run FROM store.commits WHERE outcome ->> '$.bookmark.undid' = '{run}'"):
        raise UsageError(f"Run {run} was undone already, by run {later[0][0]}.")
    return int(seq)


def undo(commit: Commit, seq: int, is_used: Callable[[str, str], bool]) -> dict[str, int]:
    """Undo commit `seq`. Counts values and events `restored` or `kept`, what is `removed`, and merges `split`.

    An attribute that is left empty stays if it `is_used`, which is asked by entity and name.
    """
    counts = Counter(dict.fromkeys(COUNTS, 0))
    commit.undone.append(seq)
    digests.discard(commit.session)
    waiting = _left_unfinished(commit, seq)
    for entity, each in product(ENTITIES.values(), [seq, *waiting]):
        make_room_for_old_values(commit, entity, each)
    # Accounts come back before the links to them, and users before their events. Removal goes the other way.
    for entity in (ACCOUNTS, USERS):
        counts["kept"] += claims.give_to_later_runs(commit, entity, seq)
        counts.update(_restore_values(commit, entity, seq))
        claims.revert(commit, entity, seq)
    counts.update(undo_events(commit, seq))
    counts.update(finish_undoing(commit, seq))
    for entity in (USERS, ACCOUNTS):
        counts.update(_remove_created(commit, entity, seq))
        counts.update(_take_back_leftovers(commit, entity, seq))
        claims.refill_and_sync(commit, entity, seq)
    for each in waiting:
        _bring_back(commit, each)
    for entity in ENTITIES.values():
        narrow_again(commit, entity)
        _drop_emptied(commit, entity, is_used)
    return dict(counts)


def _left_unfinished(commit: Commit, seq: int) -> list[int]:
    """The other undone commits that had removed something which is still not back."""
    removals = f"""SELECT seq FROM store.tombstones WHERE merged_into IS NULL
                   UNION SELECT until FROM store.claims WHERE until IN {commit.undone}"""
    others = f"seq IN {commit.undone} AND seq != {seq} AND seq > {forgotten_seq(commit.session)}"
    return commit.session.column(f"FROM ({removals}) WHERE {others} ORDER BY seq DESC")


def _bring_back(commit: Commit, seq: int) -> None:
    """Restore what an earlier undo left removed, because a run that is now undone too had put another in its place."""
    for entity in (ACCOUNTS, USERS):
        tombstones = f"""SELECT hull_id FROM store.tombstones
                     WHERE entity = '{entity.name}' AND seq = {seq} AND merged_into IS NULL"""
        _restore_values(commit, entity, seq, f"hull_id IN ({tombstones})")
        claims.revert(commit, entity, seq)
    undo_events(commit, seq)
    for entity in (USERS, ACCOUNTS):
        claims.refill_and_sync(commit, entity, seq)


def _drop_emptied(commit: Commit, entity: Entity, is_used: Callable[[str, str], bool]) -> None:
    """Drop the attributes that undone runs have added, and that no other run has had a value for."""
    session, scope = commit.session, f"entity = '{entity.name}'"
    attributes, is_real = attributes_of(session, entity), commit.not_undone(seq_of("old_stamp"))
    added = f"SELECT name FROM store.retypings WHERE {scope} AND kind IS NULL AND seq IN {commit.undone}"
    for name in session.column(added):
        column = attributes[name].column
        remains = (
            entity.values_of(attributes[name]).not_null,
            f"store.claims WHERE {scope} AND field = '{column}'",
            f"store.history WHERE {scope} AND field = '{column}' AND old IS NOT NULL AND {is_real}",
        )
        if not is_used(entity.name, name) and not any(map(session.any, remains)):
            drop_attribute(commit, entity, name)


def _restore_values(commit: Commit, entity: Entity, seq: int, only: str = "true") -> dict[str, int]:
    """Restore what the commit replaced. Leaves the table `revived`: merged or removed profiles that have come back."""
    session = commit.session
    session.view("recorded", f"FROM store.history WHERE entity = '{entity.name}' AND seq = {seq} AND {only}")
    # Few values are changed twice, so only those fields are folded that more than one step has changed.
    repeated = "SELECT field FROM recorded GROUP BY field HAVING min(step) != max(step)"
    twice = f"(FROM recorded WHERE field IN ({repeated}))"
    changed = session.table(
        "changes",
        f"""SELECT hull_id, field, old, old_stamp, new_stamp FROM recorded WHERE field NOT IN ({repeated})
            UNION ALL SELECT hull_id, field, old, old_stamp, last_stamp FROM {twice} JOIN (
                SELECT hull_id, field, min(step) AS step, arg_max_null(new_stamp, step) AS last_stamp
                FROM {twice} GROUP BY ALL) USING (hull_id, field, step)""",
    )
    gone = session.table("gone", "SELECT hull_id FROM changes WHERE field = 'created_seq'")
    back = session.table("revived", f"FROM gone ANTI JOIN {claims.superseded(entity, seq, 'gone')} USING (hull_id)")
    if not changed:
        return {}
    tombstones = f"store.tombstones WHERE entity = '{entity.name}' AND hull_id IN (FROM revived)"
    split = session.one(f"SELECT count(merged_into) FROM {tombstones}")
    changed -= session.one("SELECT count(*) FROM changes SEMI JOIN gone USING (hull_id)")
    restored = 0
    session.table("survivors", f"FROM {living_survivors(entity)} WHERE former IN (FROM revived)")
    session.table("restoring", "SELECT * EXCLUDE new_stamp FROM changes SEMI JOIN revived USING (hull_id)")
    for part in commit.parts(entity):
        stamp = " ".join(f"WHEN '{column}' THEN {column}_stamp" for column in part.columns)
        restored += session.one(f"""
            INSERT INTO restoring SELECT hull_id, field, old, old_stamp FROM changes JOIN {part.table} USING (hull_id)
            WHERE field IN {list(part.columns)} AND new_stamp IS NOT DISTINCT FROM CASE field {stamp} END""")
    restore(commit, entity)
    # Undoing a later run too must go back past this one's emails, and past the gaps and fallbacks of a removal.
    session.run(f"""
        DELETE FROM {tombstones};
        UPDATE store.history h SET old = c.old, old_stamp = c.old_stamp
        FROM (FROM changes ANTI JOIN gone USING (hull_id)) c
        WHERE h.entity = '{entity.name}' AND h.seq > {seq} AND h.seq < {commit.seq} AND h.hull_id = c.hull_id
          AND h.field = c.field AND h.old_stamp IS NOT DISTINCT FROM c.new_stamp
          AND (c.field = 'contact'
              OR (c.field NOT IN {NOT_VALUES} AND {seq_of("c.new_stamp")} IS DISTINCT FROM {seq}))""")
    return {"restored": restored + back - split, "kept": changed - restored + gone - back, "split": split}


def _remove_created(commit: Commit, entity: Entity, seq: int) -> dict[str, int]:
    """Remove the profiles that undone runs created. One that a standing run has touched or supplies stays."""
    session = commit.session
    attributes = attributes_of(session, entity)
    columns = [column for part in commit.parts(entity) for column in part.columns]
    touched = [commit.not_undone(seq_of(f"{column}_stamp")) for column in columns]
    dependents = "SELECT user_id FROM store.events" if entity is USERS else f"SELECT account_id FROM {USERS.table}"
    absorbed = f"""SELECT merged_into FROM store.tombstones
                   WHERE entity = '{entity.name}' AND reason IS DISTINCT FROM '{SPLIT_UNDONE}'"""
    claimed = f"SELECT hull_id FROM {live_on(entity.name)} WHERE {commit.not_undone(SEQ)}"
    removed = session.table(
        "to_delete",
        f"""SELECT hull_id FROM {all_parts(entity, attributes)}
            ANTI JOIN ({dependents} UNION ALL {absorbed} UNION ALL {claimed}) needed(hull_id) USING (hull_id)
            WHERE NOT {commit.not_undone("created_seq")} AND ({" OR ".join(touched)}) IS NOT TRUE""",
    )
    add_tombstones(commit, entity.name, "FROM to_delete")
    # Their history would otherwise outlive them, where no erasure could find it.
    purge(commit, entity.name, "(FROM to_delete)")
    return {"kept": session.one(f"SELECT count(*) FROM {entity.table} WHERE created_seq = {seq}"), "removed": removed}


def _take_back_leftovers(commit: Commit, entity: Entity, seq: int) -> dict[str, int]:
    """Undo the commit's remaining values: on profiles that it created, carried over by later merges, and in history."""
    session = commit.session
    if commit.seq == seq + 1 and not added_since(session, entity, seq - 1):
        return {}
    recorded = f"FROM store.history WHERE entity = '{entity.name}' AND seq = {seq} AND {seq_of('new_stamp')} = {seq}"
    session.table(
        "old_values",
        f"""SELECT hull_id, field, old, old_stamp {recorded} UNION ALL
            SELECT DISTINCT ON (survivor, field) survivor, field, old, old_stamp
            FROM ({recorded}) JOIN {living_survivors(entity)} ON former = hull_id
            WHERE (survivor, field) NOT IN (SELECT (hull_id, field) {recorded})""",
    )
    session.run("CREATE OR REPLACE TEMP TABLE left_over (hull_id BIGINT, field VARCHAR)")
    for part in commit.parts(entity):
        for column in part.columns.keys() - IDENTIFIER_COLUMNS:
            stamped = f"{seq_of(f'{column}_stamp')} = {seq}"
            session.run(f"INSERT INTO left_over SELECT hull_id, '{column}' FROM {part.table} WHERE {stamped}")
    restored = session.table("restoring", "FROM left_over LEFT JOIN old_values USING (hull_id, field)")
    # So that undoing a later run too goes back past this one's values.
    later = f"h.entity = '{entity.name}' AND h.seq > {seq} AND h.seq < {commit.seq}"
    later += f" AND h.field NOT IN {IDENTIFIER_COLUMNS}"
    before = "FROM old_values f WHERE f.hull_id = h.hull_id AND f.field = h.field"
    session.run(f"""
        UPDATE store.history h SET old = (SELECT min(old) {before}), old_stamp = (SELECT min(old_stamp) {before})
        WHERE {later} AND {seq_of("h.old_stamp")} = {seq};
        UPDATE store.history h SET new_stamp = (SELECT min(old_stamp) {before})
        WHERE {later} AND {seq_of("h.new_stamp")} = {seq}""")
    restore(commit, entity)
    return {"restored": restored}
