"""Applying rows to users or accounts. Only real changes are written."""

from dataclasses import dataclass, field

from hull_tui.errors import HeldError
from hull_tui.hub.importing.folding import folded, in_order
from hull_tui.hub.importing.identity import resolve
from hull_tui.hub.importing.merges import merge
from hull_tui.hub.importing.parts import Change, slices_of, write_part
from hull_tui.hub.store.commits import Commit, highest_id
from hull_tui.hub.store.schema import Attribute, Entity, parts_of
from hull_tui.hub.store.session import Session

_FEWEST_SUSPECTS = 10
_MOST_BITS = 2**27


@dataclass(frozen=True)
class Batch:
    rows: str  # a view with row, external_id, contact, anonymous_id, and a column named for each of `values`
    identifiers: frozenset[str]  # those that the source has
    values: list[str] = field(default_factory=list)  # stored columns: attributes and the account link
    overwrite: bool = True
    force: bool = False


def write(commit: Commit, entity: Entity, attributes: dict[str, Attribute], batch: Batch) -> dict[str, int]:
    """Leaves the table `routes` behind, which says whom each row was about."""
    session = commit.session
    highest = highest_id(commit.session, entity.name)
    resolve(session, entity, batch.rows, highest, batch.overwrite)
    columns, spared = _fold(commit, batch, highest)
    if batch.overwrite and not batch.force and {"external_id", "contact"} <= batch.identifiers:
        _hold_if_ids_collide(commit, entity)
    merged = merge(commit, entity, attributes)

    session.run("CREATE OR REPLACE TEMP TABLE touched (hull_id BIGINT)")
    slices = slices_of(session.one("SELECT coalesce(max(row), 0) FROM routes"))
    # The first part goes last, since it records that any part changed.
    for part in reversed(parts_of(entity, attributes)):
        if changes := {each: _change(commit, each, batch.overwrite) for each in part.columns if each in columns}:
            write_part(commit, part, changes, highest, ids="routes", slices=slices)

    [(created, updated)] = session.run(f"""
        SELECT count(*) FILTER (hull_id > {highest}), count(*) FILTER (hull_id <= {highest})
        FROM {entity.table} WHERE changed_seq = {commit.seq}""")
    # An undo can leave a merge pending between profiles that no row is about.
    bystanders = "SELECT count(DISTINCT survivor) FROM merges ANTI JOIN routes ON hull_id = survivor"
    unchanged = session.one(f"SELECT count(*) + ({bystanders}) FROM routes") - spared - created - updated
    return {"created": created, "updated": updated, "unchanged": unchanged, "merged": merged}


def _fold(commit: Commit, batch: Batch, highest: int) -> tuple[set[str], int]:
    """Make the view `incoming`, with one row for each profile. Names its stored columns, and counts the rows folded."""
    aggregates = {column: in_order(column, batch.overwrite) for column in batch.values}
    aggregates |= {"row": "min(row)", "external_id": "any_value(external_id)"}
    if "contact" in batch.identifiers:
        aggregates["contact"] = f"{'arg_max' if batch.overwrite else 'arg_min'}(contact, row)"
    if "anonymous_id" in batch.identifiers:
        aggregates["anonymous_ids"] = "list_sort(list(DISTINCT anonymous_id) FILTER (anonymous_id IS NOT NULL))"
    listed = "CASE WHEN anonymous_id IS NOT NULL THEN [anonymous_id] END AS anonymous_ids"
    session, source = commit.session, f"(SELECT *, {highest} + row AS hull_id FROM {batch.rows})"
    # When every row is a new profile there is no join, so they are stored in order and in full row groups.
    if session.any(f"routes WHERE hull_id != {highest} + row"):
        source = f"{batch.rows} JOIN routes USING (row)"
    routed = f"(SELECT *, {listed} FROM {source})"
    return set(aggregates), folded(session, "incoming", routed, "hull_id", aggregates, _perhaps_repeated(session))


def _perhaps_repeated(session: Session) -> str:
    """The routes, or none of them when a bitmap shows, ten times sooner than grouping, that no profile has two."""
    bits = min(session.one("SELECT coalesce(max(hull_id), 0) + 1 FROM routes"), _MOST_BITS)
    repeats = session.one(f"SELECT count(*) - bit_count(bitstring_agg(hull_id % {bits}, 0, {bits})) FROM routes")
    return "routes" if repeats else "(FROM routes LIMIT 0)"


def _change(commit: Commit, column: str, overwrite: bool) -> Change:
    new, old = f"new.{column}", f"old.{column}"
    if column == "anonymous_ids":
        together = f"list_sort(list_distinct(list_concat({old}, {new})))"
        return Change(f"({new} IS NOT NULL AND ({old} IS NULL OR NOT list_has_all({old}, {new})))", together)
    if column == "external_id" or not overwrite:
        return Change(f"({new} IS NOT NULL AND {old} IS NULL)", new)
    clears = "false" if column == "contact" else commit.wrote(old)
    return Change(f"({new} IS DISTINCT FROM {old} AND ({new} IS NOT NULL OR {clears}))", new)


def _hold_if_ids_collide(commit: Commit, entity: Entity) -> None:
    """Two systems that both count from 1 look as if everyone had a new email."""
    others = commit.others_who_wrote("external_id", entity.table)
    if not others:
        return
    differs = "new.contact != old.contact"
    [(matched, suspects, example)] = commit.session.run(f"""
        SELECT count(*), count(*) FILTER ({differs}),
               arg_min(old.external_id || ': ' || old.contact || ' → ' || new.contact, hull_id) FILTER ({differs})
        FROM incoming new JOIN {entity.table} old USING (hull_id)
        WHERE new.external_id = old.external_id AND NOT {commit.wrote("old.external_id")}""")
    if suspects >= _FEWEST_SUSPECTS and suspects * 2 > matched:
        raise HeldError(
            f"Held: this run would give a different {entity.contact} to {suspects:,} of the {matched:,} {entity.name}"
            f" that it shares with {', '.join(others)} (such as {example}).",
            "If the two systems number different people alike, set id_prefix. Otherwise force the run (--force).",
        )
