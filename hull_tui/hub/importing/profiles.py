"""Applying rows to users or accounts. Only real changes are written."""

from dataclasses import dataclass, field

from hull_tui.errors import HeldError
from hull_tui.hub.importing.folding import folded, in_order
from hull_tui.hub.importing.identity import resolve
from hull_tui.hub.importing.merges import merge
from hull_tui.hub.store.commits import Commit, highest_id
from hull_tui.hub.store.history import rewrite
from hull_tui.hub.store.schema import Attribute, Entity, Part, parts_of

_FEWEST_SUSPECTS = 10


@dataclass(frozen=True)
class Batch:
    rows: str  # a view with row, external_id, contact, anonymous_id, and a column named for each of `values`
    identifiers: frozenset[str]  # those that the source has
    values: list[str] = field(default_factory=list)  # stored columns: attributes and the account link
    overwrite: bool = True
    force: bool = False


@dataclass(frozen=True)
class Change:
    """SQL for one column, on the incoming row `new` and the stored row `old`."""

    when: str
    value: str


def write(commit: Commit, entity: Entity, attributes: dict[str, Attribute], batch: Batch) -> dict[str, int]:
    """Leaves the table `routes` behind, which says whom each row was about."""
    session = commit.session
    highest = highest_id(commit.session, entity.name)
    resolve(session, entity, batch.rows, highest, batch.overwrite)
    columns, spared = _fold(commit, batch)
    if batch.overwrite and not batch.force and {"external_id", "contact"} <= batch.identifiers:
        _hold_if_ids_collide(commit, entity)
    merged = merge(commit, entity, attributes)

    session.run("CREATE OR REPLACE TEMP TABLE touched (hull_id BIGINT)")
    # The first part goes last, since it records that any part changed.
    for part in reversed(parts_of(entity, attributes)):
        if changes := {each: _change(commit, each, batch.overwrite) for each in part.columns if each in columns}:
            write_part(commit, part, changes, highest, ids="routes")

    [(created, updated)] = session.run(f"""
        SELECT count(*) FILTER (hull_id > {highest}), count(*) FILTER (hull_id <= {highest})
        FROM {entity.table} WHERE changed_seq = {commit.seq}""")
    # An undo can leave a merge pending between profiles that no row is about.
    bystanders = "SELECT count(DISTINCT survivor) FROM merges ANTI JOIN routes ON hull_id = survivor"
    unchanged = session.one(f"SELECT count(*) + ({bystanders}) FROM routes") - spared - created - updated
    return {"created": created, "updated": updated, "unchanged": unchanged, "merged": merged}


def _fold(commit: Commit, batch: Batch) -> tuple[set[str], int]:
    """Make the view `incoming`, with one row for each profile. Names its stored columns, and counts the rows folded."""
    aggregates = {column: in_order(column, batch.overwrite) for column in batch.values}
    aggregates["external_id"] = "any_value(external_id)"
    if "contact" in batch.identifiers:
        aggregates["contact"] = f"{'arg_max' if batch.overwrite else 'arg_min'}(contact, row)"
    if "anonymous_id" in batch.identifiers:
        aggregates["anonymous_ids"] = "list_sort(list(DISTINCT anonymous_id) FILTER (anonymous_id IS NOT NULL))"
    listed = "CASE WHEN anonymous_id IS NOT NULL THEN [anonymous_id] END AS anonymous_ids"
    routed = f"(SELECT *, {listed} FROM {batch.rows} JOIN routes USING (row))"
    return set(aggregates), folded(commit.session, "incoming", routed, "hull_id", aggregates, keys_from="routes")


def _change(commit: Commit, column: str, overwrite: bool) -> Change:
    new, old = f"new.{column}", f"old.{column}"
    if column == "anonymous_ids":
        together = f"list_sort(list_distinct(list_concat({old}, {new})))"
        return Change(f"({new} IS NOT NULL AND ({old} IS NULL OR NOT list_has_all({old}, {new})))", together)
    if column == "external_id" or not overwrite:
        return Change(f"({new} IS NOT NULL AND {old} IS NULL)", new)
    clears = "false" if column == "contact" else commit.wrote(old)
    return Change(f"({new} IS DISTINCT FROM {old} AND ({new} IS NOT NULL OR {clears}))", new)


def write_part(
    commit: Commit, part: Part, changes: dict[str, Change], highest: int, ids: str, few: bool = False
) -> None:
    """Write `incoming`, whose hull_ids `ids` has too. The table `touched` gathers whom the later parts changed."""
    session, table, is_first = commit.session, part.table, not part.number
    row = ["new.hull_id"]
    for column in part.columns:
        value, stamp = f"old.{column}", f"old.{column}_stamp"
        if change := changes.get(column):
            value = f"CASE WHEN {change.when} THEN {change.value} ELSE {value} END"
            stamp = f"CASE WHEN {change.when} THEN {commit.stamp} ELSE {stamp} END"
        row += [f"{value} AS {column}", f"{stamp} AS {column}_stamp"]
    changed = " OR ".join(change.when for change in changes.values())
    if is_first:
        row += [f"coalesce(old.created_seq, {commit.seq}) AS created_seq", f"{commit.seq} AS changed_seq"]
        row += [f"coalesce(old.created_at, {commit.now}) AS created_at", f"{commit.now} AS updated_at", "old.segments"]

    def rows(which: str, old: str, condition: str) -> str:
        return f"""SELECT {", ".join(row)} FROM (FROM incoming WHERE {which}) new
                   LEFT JOIN {old} old USING (hull_id) WHERE {condition}"""

    if session.any(f"{ids} WHERE hull_id <= {highest}"):
        touched = " OR hull_id IN (FROM touched)" if is_first and session.any("touched") else ""
        stored = table
        if few:  # one scan of the wide table instead of two
            session.table(stored := "concerned", f"FROM {table} WHERE hull_id IN (SELECT hull_id FROM {ids})")
        select = rows(f"hull_id <= {highest}", stored, changed + touched)
        if rewrite(commit, part, select, among=stored) and not is_first:
            session.run("INSERT INTO touched SELECT hull_id FROM replacements")
    if session.any(f"{ids} WHERE hull_id > {highest}"):
        # New profiles go straight in: the same rule, against nothing.
        fresh = rows(f"hull_id > {highest}", f"(FROM {table} LIMIT 0)", "true" if is_first else changed)
        session.run(f"INSERT INTO {table} BY NAME {fresh}")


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
