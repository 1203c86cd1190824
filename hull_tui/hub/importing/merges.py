"""Carrying out the table `merges`: the survivor's values win, and the others fill its gaps."""

from hull_tui.hub.sql.quoting import literal
from hull_tui.hub.store.commits import Commit, highest_id
from hull_tui.hub.store.history import record, rewrite, rewrite_events
from hull_tui.hub.store.properties import packed
from hull_tui.hub.store.schema import USERS, Attribute, Entity, attributes_of, parts_of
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
    for part in parts_of(entity, attributes):
        kept = ["survivor AS hull_id", *(_combined(commit, column) for column in part.columns)]
        if not part.number:
            kept += [f"arg_min_null({each}, rank) AS {each}" for each in ("created_seq", "created_at", "segments")]
            kept += [f"{commit.seq} AS changed_seq", f"{commit.now} AS updated_at"]
        combined = f"SELECT {', '.join(kept)} FROM merging JOIN {part.table} USING (hull_id) GROUP BY survivor"
        rewrite(commit, part, combined, removing="SELECT loser FROM merges")
    # Unlike the tombstone, this outlasts a split, so that an erasure finds where the loser's values have been.
    record(commit, entity.name, "SELECT loser, 'merged_into', CAST(survivor AS VARCHAR), NULL, NULL, NULL FROM merges")
    session.run(f"INSERT INTO store.tombstones SELECT '{entity.name}', {commit.seq}, loser, survivor FROM merges")
    return count


def _combined(commit: Commit, column: str) -> str:
    if column == "anonymous_ids":
        together = f"nullif(list_sort(list_distinct(flatten(list({column})))), [])"
        stamp = f"CASE WHEN count({column}) FILTER (tier > 0) > 0 THEN {commit.stamp} ELSE max({column}_stamp) END"
        return f"{together} AS {column}, {stamp} AS {column}_stamp"
    own = f"max({column}_stamp) FILTER (tier = 0)"
    stamp = f"coalesce(arg_min({column}_stamp, rank) FILTER ({column} IS NOT NULL), {own})"
    return f"arg_min({column}, rank) AS {column}, {stamp} AS {column}_stamp"


def _move_members(commit: Commit) -> None:
    moved = f"survivor AS account_id, {commit.seq} AS changed_seq, {commit.now} AS updated_at"
    select = f"SELECT u.* REPLACE ({moved}) FROM {USERS.table} u JOIN merges ON loser = account_id"
    rewrite(commit, parts_of(USERS, attributes_of(commit.session, USERS))[0], select)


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
    moved = f"""SELECT e.* REPLACE (survivor AS user_id, {commit.seq} AS changed_seq, {commit.seq} AS written_seq)
                FROM store.events e JOIN merges ON loser = user_id ANTI JOIN twins USING (hull_id)"""
    rewrite_events(commit, moved, removing="SELECT hull_id FROM twins")


def _add_merge_events(commit: Commit) -> None:
    properties = packed({"merged_hull_id": ("loser", Kind.INTEGER), "merged_email": ("contact", Kind.TEXT)})
    commit.session.run(f"""
        INSERT INTO store.events BY NAME
        SELECT {highest_id(commit.session, "events")} + row_number() OVER (ORDER BY loser) AS hull_id,
               survivor AS user_id, 'merge:' || loser AS event_id, 'User merged' AS event, {commit.now} AS timestamp,
               {literal(commit.origin.connector)} AS source, {properties} AS properties,
               {commit.seq} AS created_seq, {commit.seq} AS changed_seq, {commit.seq} AS written_seq
        FROM merges JOIN {USERS.table} ON hull_id = loser""")
