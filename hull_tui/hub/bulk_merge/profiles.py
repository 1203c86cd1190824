"""Applying routed rows to users or accounts. Only real changes are written."""

from collections.abc import Collection, Sequence

from hull_tui.hub.bulk_merge.folded_rows import folded, in_order
from hull_tui.hub.identity.identifiers import IdentifierWriter
from hull_tui.hub.identity.merges import merge
from hull_tui.hub.identity.routes import RowsToRoute
from hull_tui.hub.store.commits import Commit
from hull_tui.hub.store.parts import ColumnChange, slices_of, start_writing, value_change, write_part


def write(
    commit: Commit, rows: RowsToRoute, has: Collection[str], values: Sequence[str] = (), has_withdrawn: bool = False
) -> dict[str, int]:
    """Write the routed rows, and count the profiles. `has` names their identifiers, and `values` the other columns."""
    session, entity = commit.session, rows.entity
    merged = merge(commit, entity)
    identifiers = IdentifierWriter(commit, rows)
    numbers = set(session.column("SELECT DISTINCT writer FROM routes"))
    spared = 0
    for writer in sorted((commit.writers.all[number] for number in numbers), key=lambda each: each.duplicate):
        own = "routes" if len(numbers) == 1 else f"(FROM routes WHERE writer = {writer.id})"
        spared += _fold(commit, rows, own, identifiers.may_repeat, has, values)
        by_writer = commit.as_writer(writer)
        changes = identifiers.changes() | {each: value_change(by_writer, each, rows.overwrite) for each in values}
        if "contact" not in has:
            del changes["contact"]
        if "anonymous_id" in has:
            changes["anonymous_ids"] = _MORE_ANONYMOUS_IDS
        slices = slices_of(*session.run("SELECT count(*), max(row) FROM routes")[0])
        for part in start_writing(commit, commit.parts(entity)):
            if of_part := {name: each for name, each in changes.items() if part.has(name)}:
                write_part(by_writer, part, of_part, rows.highest, own, slices)
    identifiers.finish()

    [(created, updated)] = session.run(f"""
        SELECT count(*) FILTER (hull_id > {rows.highest}), count(*) FILTER (hull_id <= {rows.highest})
        FROM {entity.table} WHERE changed_seq = {commit.seq}""")
    # A merge or a removal can change profiles that no row is about.
    changed = f"(SELECT hull_id FROM {entity.table} WHERE changed_seq = {commit.seq} AND hull_id <= {rows.highest})"
    unrouted = 0
    if merged or has_withdrawn:
        unrouted = session.one(f"SELECT count(*) FROM {changed} ANTI JOIN routes USING (hull_id)")
    routed = session.one(
        f"SELECT {'count(DISTINCT hull_id)' if len(numbers) > 1 else f'count(*) - {spared}'} FROM routes"
    )
    unchanged = routed + unrouted - created - updated
    counts = {"created": created, "updated": updated, "unchanged": unchanged}
    return counts | {"merged": merged, "joined": identifiers.gained}


_MORE_ANONYMOUS_IDS = ColumnChange(
    "(new.anonymous_ids IS NOT NULL AND list_has_all(old.anonymous_ids, new.anonymous_ids) IS NOT TRUE)",
    "list_sort(list_distinct(list_concat(old.anonymous_ids, new.anonymous_ids)))",
)


def _fold(
    commit: Commit, rows: RowsToRoute, routes: str, may_repeat: bool, has: Collection[str], values: Sequence[str]
) -> int:
    """Make the view `incoming`, with one row for each profile. Counts the rows that this spares."""
    session, pick = commit.session, rows.pick
    aggregates = {column: in_order(column, rows.overwrite) for column in values}
    aggregates |= {"row": "min(row)", "external_id": "any_value(external_id)"}
    if "contact" in has:
        aggregates["contact"] = f"coalesce({pick}(contact, row) FILTER (external_id IS NOT NULL), {pick}(contact, row))"
    if "anonymous_id" in has:
        aggregates["anonymous_ids"] = "list_sort(list(DISTINCT anonymous_id) FILTER (anonymous_id IS NOT NULL))"
    listed = "CASE WHEN anonymous_id IS NOT NULL THEN [anonymous_id] END AS anonymous_ids"
    source = f"(SELECT *, {rows.highest} + row AS hull_id FROM {rows.view})"
    # When every row is a new profile there is no join, so they are stored in order and in full row groups.
    if session.any(f"routes WHERE hull_id != {rows.highest} + row"):
        unknown = "CASE WHEN NOT known THEN external_id END AS external_id"
        source = f"""(SELECT * REPLACE ({unknown})
                      FROM {rows.view} JOIN (SELECT row, hull_id, known FROM {routes}) USING (row))"""
    repeated = routes if may_repeat else "(FROM routes LIMIT 0)"
    return folded(session, "incoming", f"(SELECT *, {listed} FROM {source})", "hull_id", aggregates, repeated)
