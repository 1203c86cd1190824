"""Finding who enters or leaves a segment, in the table `moves`, and storing that."""

from dataclasses import replace

from hull_tui.hub.segments.conditions import Condition
from hull_tui.hub.segments.in_segment import define_macro
from hull_tui.hub.segments.safe_casts import NullOnBadCast
from hull_tui.hub.segments.sample import Sample
from hull_tui.hub.sql.literals import literal, text_list
from hull_tui.hub.store import history, user_sql
from hull_tui.hub.store.commits import Commit, Origin, Outcome
from hull_tui.hub.store.schema import BETWEEN_ITEMS, ENTITIES, Entity
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.states import State


def in_any(names: list[str], segments: str = "segments") -> str:
    """SQL: whether a stored list of segments has one of the names."""
    return f"coalesce(list_has_any(string_split({segments}, {BETWEEN_ITEMS}), {text_list(names)}), false)"


def start_moves(session: Session) -> None:
    session.run("""CREATE OR REPLACE TEMP TABLE moves (
        entity VARCHAR, name VARCHAR, hull_id BIGINT, entered BOOLEAN, is_update BOOLEAN)""")


def find_moves(session: Session, state: State, condition: Condition, sample: Sample | None) -> int:
    """Add a segment's moves, among all profiles or the sample's. Counts the rows that it cannot cast."""
    # The condition as it was written comes first: it is faster, and proves that there is nothing to count.
    if not (session.in_transaction and state.uncast):
        try:
            _add_moves(session, state.name, condition, state.entity, sample)
        except user_sql.CastError:
            if session.in_transaction:
                raise
        else:
            return 0
    with user_sql.as_query_errors(condition.text):
        lenient = NullOnBadCast(session, condition.text)
        uncast = 0 if session.in_transaction else lenient.count_uncast(condition.rows)
    _add_moves(session, state.name, replace(condition, text=lenient.text), state.entity)
    return max(uncast, 1)


def count_moves(session: Session) -> dict[str, dict[str, int]]:
    rows = session.run("SELECT name, count_if(entered), count_if(NOT entered) FROM moves GROUP BY ALL ORDER BY 1")
    return {name: {"entered": entered, "left": left} for name, entered, left in rows}


def save_moves(session: Session) -> None:
    """Store the moves as a commit, in the open transaction."""
    commit = Commit(session, Origin())
    for entity in ENTITIES.values():
        _move(commit, entity)
    commit.record(Outcome())


def remove_members(session: Session, state: State) -> None:
    """Have everybody leave a segment, in the open transaction."""
    nobody = Condition("false", state.entity, False, "hull_updated_at" in state.sql.lower())
    start_moves(session)
    _add_moves(session, state.name, nobody, state.entity)
    if session.any("moves"):
        save_moves(session)


def select_moves(session: Session, name: str, condition: Condition, entity: str, sample: Sample | None) -> str:
    """SQL for who enters or leaves, of all profiles or of the sample's."""
    define_macro(session, condition.text, sample)
    views = [f"{view} AS NOT MATERIALIZED (FROM {table})" for view, table in sample.views.items()] if sample else []
    was = f"list_contains({entity}.hull_segments, {literal(name)})"
    # Were a move an update for a segment that asks about updates, its members would leave by entering.
    is_update = not condition.reads_updated_at
    return f"""{"WITH " * bool(views)}{", ".join(views)}
               SELECT '{entity}', {literal(name)}, {entity}.hull_id, NOT {was}, {is_update}
               FROM {condition.rows} WHERE ({condition.test}) != {was}"""


def _add_moves(session: Session, name: str, condition: Condition, entity: str, sample: Sample | None = None) -> None:
    select = select_moves(session, name, condition, entity, sample)
    with user_sql.as_query_errors(condition.test):
        session.run(f"INSERT INTO moves {select}")


def _move(commit: Commit, entity: Entity) -> None:
    session = commit.session
    # Those who share their old segments and their moves are many, so the new list is worked out once for each.
    moved = session.table(
        "moved",
        f"""SELECT hull_id, created_seq, segments AS old, toggled, is_update FROM {entity.table} JOIN (
                SELECT hull_id, string_agg(name, {BETWEEN_ITEMS}) AS toggled, bool_or(is_update) AS is_update
                FROM moves WHERE entity = '{entity.name}' GROUP BY ALL) USING (hull_id)""",
    )
    if not moved:
        return
    # Nobody can have seen a profile that is newer than the last refresh.
    seen = "created_seq <= (SELECT segmented_seq FROM store.hub)"
    history.record(commit, entity.name, f"SELECT hull_id, 'segments', old, NULL, NULL, NULL FROM moved WHERE {seen}")
    together = f"string_split(concat_ws({BETWEEN_ITEMS}, old, toggled), {BETWEEN_ITEMS})"
    session.table(
        "new_lists",
        f"""SELECT old AS was, toggled, string_agg(name, {BETWEEN_ITEMS} ORDER BY name) AS segments FROM (
                SELECT old, toggled, name FROM (
                    SELECT *, unnest({together}) AS name FROM (SELECT DISTINCT old, toggled FROM moved))
                GROUP BY ALL HAVING count(*) = 1)
            GROUP BY ALL""",
    )
    edits = """(SELECT hull_id, is_update, segments FROM moved
                LEFT JOIN new_lists ON new_lists.toggled = moved.toggled AND was IS NOT DISTINCT FROM old)"""
    updated_at = f"if(is_update, {commit.now}, old.updated_at)"
    values = {"segments": "new.segments", "changed_seq": str(commit.seq), "updated_at": updated_at}
    session.update_rows(entity.table, values, edits)
