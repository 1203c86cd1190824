"""Changing stored rows so that it is recorded what they were.

`store.history` has a row for each changed value of a profile, and `store.event_history` the whole of each
changed event. New profiles and events need neither, and nor do the first values of a new attribute.
"""

from itertools import compress

from hull_tui.hub.sql.values import as_text
from hull_tui.hub.store import digests
from hull_tui.hub.store.commits import Commit
from hull_tui.hub.store.schema import ENTITIES, USERS, Attribute, Entity, Part, attributes_of, parts_of
from hull_tui.hub.store.session import Session
from hull_tui.spool import Kind

_NOBODY = "SELECT NULL::BIGINT LIMIT 0"
_OLD_AND_NEW = "replaced old FULL JOIN replacements new USING (hull_id)"
_MANY_ROWS = 200_000


def rewrite(commit: Commit, part: Part, select: str, removing: str = _NOBODY) -> int:
    """Put whole rows in the place of those with their hull_id, and count them. `removing` selects ids to delete.

    It leaves the old rows in the table `replaced`, and the new ones in `replacements`.
    """
    session = commit.session
    count = _swap(session, part.table, select, removing)
    if count is None:
        return 0
    for column in _altered(session, part, count):
        old, new = f"old.{column}", f"new.{column}"
        what = f"CASE WHEN new.hull_id IS NOT NULL THEN {action(old, new)} END"
        # A statement for each column, as the joins of one statement would all need their memory at once.
        record(
            commit,
            part.entity.name,
            f"""SELECT hull_id, '{column}', {spelled(old, column, part.columns[column])},
                       {old}_stamp, {new}_stamp, {what}
                FROM {_OLD_AND_NEW} WHERE {_differs(column)}""",
        )
    if removing != _NOBODY and not part.number:
        for column in ("created_at", "created_seq", "segments"):
            cells = f"hull_id, '{column}', CAST({column} AS VARCHAR), NULL, NULL, NULL"
            record(commit, part.entity.name, f"SELECT {cells} FROM replaced ANTI JOIN replacements USING (hull_id)")
    return count


def action(old: str, new: str) -> str:
    return f"""CASE WHEN {old} IS NOT DISTINCT FROM {new} THEN NULL WHEN {old} IS NULL THEN 'set'
                    WHEN {new} IS NULL THEN 'cleared' ELSE 'replaced' END"""


def record(commit: Commit, entity: str, changes: str) -> None:
    """Add to the history. `changes` selects hull_id, field, old, old_stamp, new_stamp and action."""
    commit.session.run(
        f"INSERT INTO store.history SELECT '{entity}', {commit.seq}, {next(commit.steps)}, * FROM ({changes})"
    )


def moved_events(commit: Commit, user: str, selection: str) -> str:
    """SQL for events `e` as another user's. `selection` is the join or WHERE clause that picks them."""
    return f"SELECT e.* REPLACE ({user} AS user_id, {commit.seq} AS changed_seq) FROM store.events e {selection}"


def rewrite_events(commit: Commit, select: str, removing: str = _NOBODY) -> int:
    """Replace and remove events as `rewrite` does profiles, and leave the same two tables."""
    count = _swap(commit.session, "store.events", select, removing)
    if count is not None:
        commit.session.run(
            f"INSERT INTO store.event_history SELECT {commit.seq}, {next(commit.steps)}, * FROM replaced"
        )
    return count or 0


def record_moves(commit: Commit) -> None:
    """Note which of the events just rewritten have another user, so that an undo gives them back."""
    moved = "FROM replaced old JOIN replacements new USING (hull_id) WHERE old.user_id != new.user_id"
    record(commit, "events", f"SELECT hull_id, 'user_id', old.user_id::VARCHAR, NULL, NULL, NULL {moved}")


def relink(commit: Commit, account: str, selection: str) -> None:
    """Link users to another account. `selection` is the join or WHERE clause that picks them."""
    moved = f"SELECT u.* REPLACE ({account} AS account_id, {commit.profile_changed}) FROM {USERS.table} u {selection}"
    rewrite(commit, commit.parts(USERS)[0], moved)


def purge(commit: Commit, entity: str, ids: str) -> None:
    """Delete the profiles or events whose hull_id is IN `ids`, with their claims and history, beyond any undo."""
    digests.discard(commit.session)
    own = [f"store.claims WHERE entity = '{entity}' AND"]
    if entity in ENTITIES:
        own += [f"store.history WHERE entity = '{entity}' AND"]
        parts = parts_of(ENTITIES[entity], attributes_of(commit.session, ENTITIES[entity]))
        own += [f"{part.table} WHERE" for part in parts]
    else:
        own += ["store.event_history WHERE", "store.events WHERE"]
    commit.session.run("; ".join(f"DELETE FROM {rows} hull_id IN {ids}" for rows in own))


def spelled(value: str, column: str, kind: Kind) -> str:
    """SQL that spells a stored value as history has it."""
    return f"CAST(to_json({value}) AS VARCHAR)" if column == "anonymous_ids" else as_text(value, kind)


def values_at(entity: str, seq: int) -> str:
    """SQL for hull_id, field and old: the values that have changed since a commit, as they were after it."""
    # Not arg_min: DuckDB cannot spill an aggregate that holds text.
    later = f"(SELECT *, seq * 1000000 + step AS place FROM store.history WHERE entity = '{entity}' AND seq > {seq})"
    return f"""SELECT hull_id, field, old FROM {later}
               SEMI JOIN (SELECT hull_id, field, min(place) AS place FROM {later} GROUP BY ALL)
               USING (hull_id, field, place)"""


def added_since(session: Session, entity: Entity, seq: int) -> list[Attribute]:
    """The attributes that later commits have added. All their values were NULL, though the history may not say so."""
    added = f"SELECT name FROM store.retypings WHERE entity = '{entity.name}' AND kind IS NULL AND seq > {seq}"
    names = session.column(added)
    attributes = attributes_of(session, entity) if names else {}
    return [attributes[name] for name in names]


def forgotten_seq(session: Session) -> int:
    """The last commit whose history has been dropped. History is whole only after it."""
    return int(session.one("SELECT forgotten_seq FROM store.hub"))


def forget(session: Session, days: int) -> None:
    """Drop what is past its retention. Stamps, commits and tombstones stay: they say who wrote what."""
    seq = session.one(f"SELECT max(seq) FROM store.commits WHERE time < now() - INTERVAL {days} DAY")
    if seq and seq > forgotten_seq(session):
        with session.transaction():
            digests.discard(session, f"seq <= {seq}")
            for table in ("history", "event_history", "retypings"):
                session.run(f"DELETE FROM store.{table} WHERE seq <= {seq}")
            gone = f"(SELECT entity, hull_id FROM store.tombstones WHERE seq <= {seq} AND merged_into IS NULL)"
            session.run(f"""
                DELETE FROM store.claims WHERE until <= {seq} AND field != 'contact';  -- former addresses stay
                DELETE FROM store.claims c USING {gone} g WHERE c.entity = g.entity AND c.hull_id = g.hull_id;
                UPDATE store.hub SET forgotten_seq = {seq}""")


def _altered(session: Session, part: Part, rows: int) -> list[str]:
    """The columns that may have changed. With many rows, finding out costs more than it saves."""
    if rows > _MANY_ROWS:
        return list(part.columns)
    [changed] = session.run(
        f"SELECT {', '.join(f'bool_or({_differs(each)})' for each in part.columns)} FROM {_OLD_AND_NEW}"
    )
    return list(compress(part.columns, changed))


def _differs(column: str) -> str:
    return " OR ".join(f"old.{each} IS DISTINCT FROM new.{each}" for each in (column, f"{column}_stamp"))


def _swap(session: Session, table: str, select: str, removing: str) -> int | None:
    """Replace and remove rows. Counts the new, or None for nothing to do. This is several times faster than UPDATE."""
    count = session.table("replacements", select)
    if not count and (removing == _NOBODY or not session.any(f"({removing})")):
        return None
    to_delete = f"SELECT hull_id FROM replacements UNION ALL ({removing})"
    session.table("replaced", f"FROM {table} WHERE hull_id IN ({to_delete})")
    session.run(f"DELETE FROM {table} WHERE hull_id IN (SELECT hull_id FROM replaced)")
    with session.in_any_order():
        session.run(f"INSERT INTO {table} BY NAME FROM replacements")
    return count
