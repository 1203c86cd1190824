"""Carrying out the table `merges`: the survivor's values win, and the others fill its gaps."""

from hull_tui.hub.commits import Commit
from hull_tui.hub.properties import packed
from hull_tui.hub.rewriting import replace_rows
from hull_tui.hub.schema import USERS, Attribute, Entity, columns_by_part
from hull_tui.hub.sql import literal
from hull_tui.spool import Kind


def merge(commit: Commit, entity: Entity, attributes: dict[str, Attribute]) -> int:
    session = commit.session
    count: int = session.one("SELECT count(*) FROM merges")
    if not count:
        return 0
    if entity is USERS:
        _move_events(commit)
        _add_merge_events(commit)
    else:
        _move_members(commit)
    session.table(
        "merging",
        """SELECT *, row_number() OVER (ORDER BY tier, hull_id) AS rank
           FROM (SELECT loser AS hull_id, survivor, tier FROM merges UNION SELECT survivor, survivor, 0 FROM merges)""",
    )
    for part, columns in columns_by_part(entity, attributes).items():
        table = entity.part(part)
        kept = ["survivor AS hull_id", *(_combined(commit, column) for column in columns)]
        if not part:
            kept += [
                f"arg_min_null({column}, rank) AS {column}" for column in ("created_seq", "created_at", "segments")
            ]
            kept += [f"{commit.seq} AS changed_seq", f"{commit.now} AS updated_at"]
        replace_rows(
            session, table, f"SELECT {', '.join(kept)} FROM merging JOIN {table} USING (hull_id) GROUP BY survivor"
        )
        session.run(f"DELETE FROM {table} WHERE hull_id IN (SELECT loser FROM merges)")
    session.run(f"INSERT INTO store.tombstones SELECT '{entity.name}', {commit.seq}, loser, survivor FROM merges")
    return count


def _combined(commit: Commit, column: str) -> str:
    if column == "anonymous_ids":
        together = f"nullif(list_sort(list_distinct(flatten(list({column})))), [])"
        return f"{together} AS {column}, {commit.stamp} AS {column}_stamp"
    stamp = f"arg_min({column}_stamp, rank) FILTER ({column} IS NOT NULL)"
    return f"arg_min({column}, rank) AS {column}, {stamp} AS {column}_stamp"


def _move_members(commit: Commit) -> None:
    moved = f"survivor AS account_id, {commit.seq} AS changed_seq, {commit.now} AS updated_at"
    select = f"SELECT u.* REPLACE ({moved}) FROM {USERS.table} u JOIN merges ON loser = account_id"
    replace_rows(commit.session, USERS.table, select)


def _move_events(commit: Commit) -> None:
    session = commit.session
    # Two profiles may each have had the same event. Once they are one, it must not count twice.
    twins = session.table(
        "twins",
        """SELECT hull_id, first(hull_id) OVER (PARTITION BY coalesce(survivor, user_id), event, event_id
                                                ORDER BY loser NULLS FIRST, hull_id) AS kept
           FROM store.events LEFT JOIN merges ON loser = user_id
           WHERE event_id IS NOT NULL AND user_id IN (SELECT loser FROM merges UNION SELECT survivor FROM merges)
           QUALIFY hull_id != kept""",
    )
    if twins:
        session.run(f"INSERT INTO store.tombstones SELECT 'events', {commit.seq}, hull_id, kept FROM twins")
        session.run("DELETE FROM store.events WHERE hull_id IN (SELECT hull_id FROM twins)")
    moved = f"survivor AS user_id, {commit.seq} AS changed_seq"
    replace_rows(
        session, "store.events", f"SELECT e.* REPLACE ({moved}) FROM store.events e JOIN merges ON loser = user_id"
    )


def _add_merge_events(commit: Commit) -> None:
    properties = packed({"merged_hull_id": ("loser", Kind.INTEGER), "merged_email": ("contact", Kind.TEXT)})
    commit.session.run(f"""
        INSERT INTO store.events BY NAME
        SELECT {commit.highest_id("events", "store.events")} + row_number() OVER (ORDER BY loser) AS hull_id,
               survivor AS user_id, 'merge:' || loser AS event_id, 'User merged' AS event, {commit.now} AS timestamp,
               {literal(commit.origin.connector)} AS source, {properties} AS properties,
               {commit.seq} AS created_seq, {commit.seq} AS changed_seq
        FROM merges JOIN {USERS.table} ON hull_id = loser""")
