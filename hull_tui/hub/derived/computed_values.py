"""Storing a computation's result as attributes. Only real changes are written.

Computed attributes have tables of their own, which merges, splits and undos leave alone: the next evaluation follows.
"""

from collections.abc import Collection
from dataclasses import replace

from hull_tui.hub.derived.computations import ROWS, profiles_in
from hull_tui.hub.derived.traces import forget_replaced
from hull_tui.hub.segments.sample import Sample
from hull_tui.hub.sql.casts import TypedColumn, cast
from hull_tui.hub.sql.values import TEXT, ValueType
from hull_tui.hub.store.attributes import add_attribute, remove_attribute, retype, save_catalog
from hull_tui.hub.store.commits import Commit
from hull_tui.hub.store.parts import ColumnChange, slices_of, start_writing, write_part
from hull_tui.hub.store.schema import FIRST_COMPUTED, Attributes, Entity, attributes_of, parts_of
from hull_tui.spool import Kind

_FLOAT_NOISE = 1e-13  # threads add floats up in any order, which moves a sum's last digits


def store_values(commit: Commit, entity: Entity, values: dict[str, TypedColumn], sample: Sample | None) -> bool:
    """Make ROWS the attributes of the commit's computation, and say whether anything changed.

    With a sample, only its profiles were evaluated.
    """
    session, before = commit.session, attributes_of(commit.session, entity)
    remove_attributes(commit, entity, but=values)
    own = _add_or_retype(commit, entity, values)
    arriving = {own[name].column: cast(each.column, each.type, own[name].type) for name, each in values.items()}
    changes = {a.column: ColumnChange(_differs(a.column, a.type), f"new.{a.column}", given="") for a in own.values()}
    cells = ", ".join(f"{value} AS {column}" for column, value in arriving.items())
    parts, is_wanted = parts_of(entity, own), f"hull_id IN {sample.ids}" if sample else "true"
    profiles = f"(SELECT hull_id FROM {profiles_in(entity, sample)})"
    stored = " ".join(f"LEFT JOIN (FROM {part.table} WHERE {is_wanted}) USING (hull_id)" for part in parts[1:])
    changed = session.table(
        "computed_changes",
        f"""SELECT new.*, row_number() OVER () AS row
            FROM (SELECT hull_id, {", ".join(arriving)} FROM {profiles} {stored}) old
            JOIN (SELECT hull_id, {cells} FROM {profiles} LEFT JOIN {ROWS} USING (hull_id)) new USING (hull_id)
            WHERE {" OR ".join(each.when for each in changes.values())}""",
    )
    if changed:
        # A merge in the same session uses that name too, for a table or a view.
        if session.any("duckdb_tables() WHERE temporary AND table_name = 'incoming'"):
            session.run("DROP TABLE incoming")
        session.view("incoming", "FROM computed_changes")
        highest = session.one("SELECT max(hull_id) FROM incoming")
        for part in start_writing(commit, parts):
            of_part = {column: each for column, each in changes.items() if part.has(column)}
            write_part(commit, part, of_part, highest, "incoming", slices_of(changed))
        session.run("DROP VIEW incoming")
        forget_replaced(commit, entity, own)
    gone = f"store.tombstones WHERE entity = '{entity.name}' AND seq > {sample.since if sample else 0}"
    if not sample or session.any(gone):  # the rows of those who were merged or removed
        whose = f"hull_id IN (SELECT hull_id FROM {gone})" if sample else "true"
        living = f"SELECT hull_id FROM {entity.table} WHERE {whose}"
        for part in parts[1:]:
            session.run(f"DELETE FROM {part.table} WHERE {whose} AND hull_id NOT IN ({living})")
    _take_new_types(commit, entity, values, before)
    return bool(changed) or attributes_of(session, entity) != before


def remove_attributes(commit: Commit, entity: Entity, but: Collection[str] = ()) -> None:
    """Drop the attributes of the commit's computation."""
    for name, attribute in attributes_of(commit.session, entity).items():
        if attribute.computed_by == commit.origin.connector and name not in but:
            remove_attribute(commit.session, entity, name)


def _add_or_retype(commit: Commit, entity: Entity, values: dict[str, TypedColumn]) -> Attributes:
    """Make and return the computation's attributes. One whose type changes is text meanwhile, to hold both."""
    before = attributes_of(commit.session, entity)
    attributes = dict(before)
    for name, each in values.items():
        if name not in before:
            attributes[name] = add_attribute(commit, entity, attributes, name, each.type, FIRST_COMPUTED)
        elif before[name].type != each.type:
            attributes[name] = retype(commit, entity, before[name], TEXT, was=Kind.TEXT)
        attributes[name] = replace(attributes[name], computed_by=commit.origin.connector)
    if attributes != before:
        save_catalog(commit.session, entity, attributes)
    return {name: attributes[name] for name in values}


def _take_new_types(commit: Commit, entity: Entity, values: dict[str, TypedColumn], before: Attributes) -> None:
    if retyped := [name for name, each in values.items() if name in before and before[name].type != each.type]:
        attributes = attributes_of(commit.session, entity)
        for name in retyped:
            attributes[name] = retype(commit, entity, attributes[name], values[name].type, was=before[name].type.kind)
        save_catalog(commit.session, entity, attributes)


def _differs(column: str, value_type: ValueType) -> str:
    new, old = f"new.{column}", f"old.{column}"
    if value_type.kind is not Kind.FLOAT:
        return f"({new} IS DISTINCT FROM {old})"
    is_noise = f"isfinite({new} - {old}) AND abs({new} - {old}) < least(abs({old}) * {_FLOAT_NOISE}, 0.001)"
    return f"({new} IS DISTINCT FROM {old} AND ({is_noise}) IS NOT TRUE)"
