"""Which events are the same, and writing the table `sent_events` to them, for the bulk and the stream merge alike."""

from collections.abc import Sequence

from hull_tui.hub.sql.literals import text_list
from hull_tui.hub.store import claims
from hull_tui.hub.store.commits import Commit, highest_id, seq_of, writer_of
from hull_tui.hub.store.history import record_moves, rewrite_events
from hull_tui.hub.store.properties import key_of, keys_of, members_of, repacked, without

NO_PAIRS = "CREATE OR REPLACE TEMP TABLE pairs (row BIGINT, hull_id BIGINT, differs BOOLEAN)"


def share_event_ids(commit: Commit, one: str, other: str) -> str:
    """SQL: whether one event_id means one event to the writers of these two.

    Each system counts by itself, and so may each of a person's ids in it. Where the ids of two connectors agree all
    the same, so must the day.
    """
    writers = commit.writers.all
    scopes = [(each.system, each.duplicate) for each in writers]
    if len({scopes[each.id] for each in writers if each.connector and each.entity in ("events", "")}) < 2:
        return "true"

    def agree(keys: Sequence[object]) -> str:
        numbers = [keys.index(each) for each in keys]
        return f"{numbers}[{one}.writer + 1] = {numbers}[{other}.writer + 1]"

    is_near = f"abs(epoch({one}.timestamp) - epoch({other}.timestamp)) <= 86400"
    return f"({agree(scopes)} OR (NOT {agree([each.connector for each in writers])} AND {is_near}))"


def pair_by_id(commit: Commit, arriving: str) -> None:
    """Make the table `sent_events`, and pair them with the stored events of the same user, name and event_id.

    `arriving` selects `row` and an event's stored columns, with no event_id twice for one user and name.
    """
    commit.session.table("sent_events", arriving)
    commit.session.run(NO_PAIRS)
    select = """SELECT row, hull_id, new.properties != old.properties OR new.timestamp != old.timestamp
                FROM sent_events new JOIN store.events old USING (user_id, event, event_id)"""
    if (same := share_event_ids(commit, "old", "new")) != "true":
        nearest = "ORDER BY old.writer != new.writer, abs(epoch(old.timestamp) - epoch(new.timestamp)), hull_id, row"
        select += f""" WHERE {same} QUALIFY row_number() OVER (PARTITION BY row {nearest}) = 1
                                       AND row_number() OVER (PARTITION BY hull_id {nearest}) = 1"""
    commit.session.run(f"INSERT INTO pairs {select}")


def with_next_writer(commit: Commit, events: str, written_seq: str = "written_seq") -> str:
    """SQL for those of the events that somebody has a claim on, rewritten as the first such writer's."""
    next_writers = f"SELECT hull_id, arg_min(writer, stamp) AS next_writer FROM {claims.live_on('events')} GROUP BY 1"
    return f"""SELECT e.* REPLACE (next_writer AS writer, connector AS source, {commit.seq} AS changed_seq,
                      {written_seq} AS written_seq)
               FROM {events} e JOIN ({next_writers}) USING (hull_id) JOIN store.writers ON id = next_writer"""


def write_events(
    commit: Commit, names: list[str] | None = None, overwrite: bool = True, any_new: bool = True
) -> tuple[int, int]:
    """Update the paired events and insert the others. Counts those created and those updated."""
    updated = _update(commit, names, overwrite)
    _claim_shared(commit)
    if not any_new:
        return 0, updated
    new = f"""SELECT {highest_id(commit.session, "events")} + row AS hull_id, * EXCLUDE row,
                     {commit.seq} AS created_seq, {commit.event_written}
              FROM sent_events ANTI JOIN pairs USING (row)"""
    return commit.insert_new("store.events", new), updated


def _update(commit: Commit, names: list[str] | None, overwrite: bool) -> int:
    """Write what differs in the paired events, and count those changed. `names` are the source's columns, if any."""
    if not commit.session.any("pairs WHERE differs"):
        return 0
    old, new = members_of("old.properties"), members_of("new.properties")
    higher = [-1, *commit.writers.above(commit.writer)]
    outranked = f"old.writer IN {higher} OR hull_id IN (SELECT hull_id FROM {claims.live_on('events', higher)})"
    wins = f"({outranked}) IS NOT TRUE" if overwrite else "false"
    taken = keys_of(new)
    if names is not None:
        # A NULL clears a property only of this connector's own events.
        taken = f"""CASE WHEN old.writer IN {commit.own_writers}
                        THEN {text_list(map(key_of, names))} ELSE {taken} END"""
    combined = repacked(f"list_concat(if(wins, {new}, {old}), {without(f'if(wins, {old}, {new})', 'taken')})")
    # As when a query gains a column, which changes every event.
    combined = f"CASE WHEN wins AND list_has_all({new}, {old}) THEN new.properties ELSE {combined} END"
    updated = rewrite_events(
        commit,
        f"""SELECT * EXCLUDE (wins, grows, taken, was) FROM (
                SELECT wins, wins AND strlen(new.properties) > strlen(old.properties) AS grows,
                       if(wins, {taken}, {keys_of(old)}) AS taken,
                       (old.properties, old.timestamp, old.event_id, old.user_id) AS was, old.* EXCLUDE wins REPLACE (
                    {combined} AS properties, if(wins, new.timestamp, old.timestamp) AS timestamp,
                    coalesce(old.event_id, new.event_id) AS event_id, new.user_id AS user_id,
                    if(new.user_id = old.user_id, old.address, new.address) AS address,
                    {commit.event_written})
                FROM pairs JOIN sent_events new USING (row)
                JOIN (SELECT *, {wins} AS wins FROM store.events old) old USING (hull_id) WHERE differs)
            WHERE CASE WHEN grows THEN true ELSE (properties, timestamp, event_id, user_id) IS DISTINCT FROM was END""",
    )
    if updated:
        record_moves(commit)
    return updated


def _claim_shared(commit: Commit) -> None:
    """Remember that this connector supplies those of the paired events that are another's, and with what."""
    session, mine = commit.session, commit.own_writers
    if not session.any("pairs") or not session.any(f"store.events WHERE writer NOT IN {mine}"):
        return
    is_overtaken = f"{seq_of('c.stamp')} < written_seq AND written_seq < {commit.seq}"
    if session.table(
        "restated",
        f"""SELECT hull_id, new.properties AS value, {commit.stamp_for("new.writer")} AS stamp
            FROM pairs JOIN store.events old USING (hull_id) JOIN sent_events new USING (row)
            LEFT JOIN {claims.live_on("events", mine)} c USING (hull_id)
            WHERE old.writer NOT IN {mine} AND (c.value IS DISTINCT FROM new.properties OR {is_overtaken})""",
    ):
        claims.end(commit, "events", "restated", f"{writer_of('c.stamp')} IN {mine}")
        claims.add(commit, "events", "properties", "FROM restated")
