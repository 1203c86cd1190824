"""The one way to change stored rows, which records what they were.

`store.history` has a row for each changed value of a profile, and `store.event_history` the whole of each
changed event. New profiles and events need neither.
"""

from hull_tui.hub.commits import Commit
from hull_tui.hub.schema import Part
from hull_tui.hub.session import Session
from hull_tui.hub.values import as_text
from hull_tui.spool import Kind

_NOBODY = "SELECT NULL::BIGINT LIMIT 0"


def rewrite(commit: Commit, part: Part, select: str, removing: str = _NOBODY) -> int:
    """Put whole rows in the place of those with their hull_id. Leaves the table `replacements` behind."""
    session = commit.session
    count = _swap(session, part.table, select, removing)
    if count is None:
        return 0
    both = "replaced old FULL JOIN replacements new USING (hull_id)"
    differs = {
        column: " OR ".join(f"old.{each} IS DISTINCT FROM new.{each}" for each in (column, f"{column}_stamp"))
        for column in part.columns
    }
    [changed] = session.run(f"SELECT {', '.join(f'bool_or({each})' for each in differs.values())} FROM {both}")
    selects = [
        f"""SELECT hull_id, '{column}', {spelled(f"old.{column}", column, kind)},
                   old.{column}_stamp, new.{column}_stamp,
                   CASE WHEN new.hull_id IS NULL OR old.{column} IS NOT DISTINCT FROM new.{column} THEN NULL
                        WHEN old.{column} IS NULL THEN 'set'
                        WHEN new.{column} IS NULL THEN 'cleared' ELSE 'replaced' END
            FROM {both} WHERE {differs[column]}"""
        for (column, kind), is_changed in zip(part.columns.items(), changed, strict=True)
        if is_changed
    ]
    if not part.number:
        removed = "replaced ANTI JOIN replacements USING (hull_id)"
        selects += [
            f"SELECT hull_id, '{column}', CAST({column} AS VARCHAR), NULL, NULL, NULL FROM {removed}"
            for column in ("created_at", "created_seq", "segments")
        ]
    if selects:
        record(commit, part.entity.name, " UNION ALL ".join(selects))
    return count


def record(commit: Commit, entity: str, changes: str) -> None:
    """`changes` selects hull_id, field, old, old_stamp, new_stamp and action."""
    commit.session.run(
        f"INSERT INTO store.history SELECT '{entity}', {commit.seq}, {next(commit.steps)}, * FROM ({changes})"
    )


def rewrite_events(commit: Commit, select: str, removing: str = _NOBODY) -> int:
    count = _swap(commit.session, "store.events", select, removing)
    if count is not None:
        commit.session.run(
            f"INSERT INTO store.event_history SELECT {commit.seq}, {next(commit.steps)}, * FROM replaced"
        )
    return count or 0


def spelled(value: str, column: str, kind: Kind) -> str:
    """A stored value as history has it."""
    return f"CAST(to_json({value}) AS VARCHAR)" if column == "anonymous_ids" else as_text(value, kind)


def values_at(entity: str, seq: int) -> str:
    """SQL for hull_id, field and old: the values that have changed since a commit, as they were after it."""
    # Not arg_min: DuckDB cannot spill an aggregate that holds text.
    later = f"(SELECT *, seq * 1000000 + step AS place FROM store.history WHERE entity = '{entity}' AND seq > {seq})"
    return f"""SELECT hull_id, field, old FROM {later}
               SEMI JOIN (SELECT hull_id, field, min(place) AS place FROM {later} GROUP BY ALL)
               USING (hull_id, field, place)"""


def forgotten_seq(session: Session) -> int:
    """History is whole only for commits after this one."""
    return int(session.one("SELECT forgotten_seq FROM store.hub"))


def forget(session: Session, days: int) -> None:
    """Drop what is past its retention. Stamps, commits and tombstones stay: they say who wrote what."""
    seq = session.one(f"SELECT max(seq) FROM store.commits WHERE time < now() - INTERVAL {days} DAY")
    if seq and seq > forgotten_seq(session):
        with session.transaction():
            for table in ("history", "event_history", "retypings"):
                session.run(f"DELETE FROM store.{table} WHERE seq <= {seq}")
            session.run(f"UPDATE store.hub SET forgotten_seq = {seq}")


def _swap(session: Session, table: str, select: str, removing: str) -> int | None:
    """None when there is nothing to do. In DuckDB, deleting and inserting is several times faster than UPDATE."""
    count = session.table("replacements", select)
    if not count and (removing == _NOBODY or not session.any(f"({removing})")):
        return None
    doomed = f"SELECT hull_id FROM replacements UNION ALL ({removing})"
    session.table("replaced", f"FROM {table} WHERE hull_id IN ({doomed})")
    session.run(f"DELETE FROM {table} WHERE hull_id IN (SELECT hull_id FROM replaced)")
    session.run(f"INSERT INTO {table} BY NAME FROM replacements")
    return count
