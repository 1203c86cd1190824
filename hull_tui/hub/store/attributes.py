"""Making room for arriving values: new attributes, and wider types for old ones."""

from collections.abc import Callable
from dataclasses import replace

from hull_tui.errors import HeldError, QueryError
from hull_tui.hub.sql.casts import TypedColumn, cast
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.sql.values import ValueType
from hull_tui.hub.store.commits import Commit
from hull_tui.hub.store.common_type import example_not_fitting, narrowest_type
from hull_tui.hub.store.schema import FIRST_COMPUTED, STAMP, Attribute, Attributes, Entity, attributes_of, create_view
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.states import declared_attributes
from hull_tui.spool import Kind

Log = Callable[[str, str], None]  # level and text


def add_or_widen(commit: Commit, entity: Entity, arriving: dict[str, TypedColumn], force: bool, log: Log) -> Attributes:
    """Add or widen attributes to hold the arriving values. Returns all of the entity's attributes.

    Call it before any row is written: DuckDB cannot commit a table that was altered after a write.
    """
    session = commit.session
    before = attributes_of(session, entity)
    attributes = dict(before)
    for name, owner in computed_names(session, entity, before).items():
        if name in arriving:
            message = f"The {entity.name}' {name} is computed by {owner}, so it cannot be imported."
            raise QueryError(message, "Rename the column with AS, or leave it out.")
    for name, values in arriving.items():
        if name in before:
            attributes[name] = _widen(commit, entity, before[name], values, force, log)
        else:
            attributes[name] = add_attribute(commit, entity, attributes, name, values.type)
    if attributes != before:
        save_catalog(session, entity, attributes)
    if new := [f"{name} ({each.type.kind})" for name, each in attributes.items() if name not in before]:
        log("info", f"New attributes of {entity.name}: {', '.join(new)}.")
    return attributes


def computed_names(session: Session, entity: Entity, attributes: Attributes) -> dict[str, str]:
    """The names that no connector may write, each with its computation. An imported attribute stays imported."""
    owners = declared_attributes(session, entity.name) | {name: each.computed_by for name, each in attributes.items()}
    return {name: owner for name, owner in owners.items() if owner}


def save_catalog(session: Session, entity: Entity, attributes: Attributes) -> None:
    rows = [
        f"('{entity.name}', {a.number}, {literal(a.name)}, '{a.type.kind}', {a.type.digits}, {a.type.scale},"
        f" {literal(a.computed_by)})"
        for a in attributes.values()
    ]
    session.run(f"DELETE FROM store.attributes WHERE entity = '{entity.name}'")
    if rows:
        session.run(f"INSERT INTO store.attributes VALUES {', '.join(rows)}")
    create_view(session, entity)


def retype(commit: Commit, entity: Entity, attribute: Attribute, new: ValueType, was: Kind | None = None) -> Attribute:
    """Change the attribute to a type that is known to hold the stored values. The record has it as from `was`."""
    old, column = attribute.type, attribute.column
    if new.sql != old.sql:
        stored = entity.values_of(attribute)
        value = cast(column, old, new) if commit.session.any(stored.not_null) else f"NULL::{new.sql}"
        commit.session.retype(stored.table, column, new.sql, value)
    if new.kind is not (was := was or old.kind):
        row = f"'{entity.name}', {commit.seq}, {literal(attribute.name)}, '{was}'"
        commit.session.run(f"INSERT INTO store.retypings VALUES ({row})")
    return replace(attribute, type=new)


def remove_attribute(session: Session, entity: Entity, name: str) -> None:
    """Delete an attribute with its history and claims."""
    attributes = attributes_of(session, entity)
    attribute = attributes.pop(name)
    table, column = entity.part(attribute.part), attribute.column
    session.drop_columns(table, [column, f"{column}_stamp"])
    session.run(f"""
        DELETE FROM store.history WHERE entity = '{entity.name}' AND field = '{column}';
        DELETE FROM store.claims WHERE entity = '{entity.name}' AND field = '{column}';
        DELETE FROM store.retypings WHERE entity = '{entity.name}' AND name = {literal(name)}""")
    save_catalog(session, entity, attributes)


def add_attribute(
    commit: Commit, entity: Entity, others: Attributes, name: str, value_type: ValueType, lowest: int = 0
) -> Attribute:
    """Add the columns of an attribute. Its number is the next from `lowest` on, which is 0 or FIRST_COMPUTED."""
    taken = [each.number for each in others.values() if lowest <= each.number < lowest + FIRST_COMPUTED]
    attribute = Attribute(max(taken, default=lowest - 1) + 1, name, value_type)
    table = entity.part(attribute.part)
    commit.session.run(f"INSERT INTO store.retypings VALUES ('{entity.name}', {commit.seq}, {literal(name)}, NULL)")
    commit.session.define(f"""
        CREATE TABLE IF NOT EXISTS {table} (hull_id BIGINT);
        ALTER TABLE {table} ADD COLUMN {attribute.column} {attribute.type.sql};
        ALTER TABLE {table} ADD COLUMN {attribute.column}_stamp {STAMP}""")
    return attribute


def _widen(
    commit: Commit, entity: Entity, attribute: Attribute, values: TypedColumn, force: bool, log: Log
) -> Attribute:
    session, old = commit.session, attribute.type
    if old == values.type or not session.any(values.not_null):
        return attribute
    stored = entity.values_of(attribute)
    if not session.any(stored.not_null):
        # An attribute that never had a value, such as `NULL AS score`, takes the type of its first.
        return retype(commit, entity, attribute, values.type)
    new = narrowest_type(session, old.kind, values, stored)
    if new.kind is Kind.TEXT and old.kind is not Kind.TEXT and not force:
        _hold_if_shared(commit, entity, attribute, values)
    if new.kind is not old.kind:
        log("warning", f"{attribute.name} widens from {old.kind} to {new.kind}, to hold old and new values exactly.")
    return retype(commit, entity, attribute, new)


def _hold_if_shared(commit: Commit, entity: Entity, attribute: Attribute, values: TypedColumn) -> None:
    # A connector still counts on the type when its values have just been replaced.
    column, table, kind = attribute.column, entity.part(attribute.part), attribute.type.kind
    written = f"""(SELECT {column}::VARCHAR AS value, {column}_stamp AS value_stamp FROM {table} UNION ALL
                   SELECT old, old_stamp FROM store.history
                   WHERE entity = '{entity.name}' AND field = '{column}')"""
    if others := commit.others_who_wrote("value", written):
        raise HeldError(
            f"Held: {attribute.name} is {kind} as written by {', '.join(others)}, and this query's values,"
            f" such as {example_not_fitting(commit.session, values, kind)!r}, would turn it into text.",
            "Cast or rename the column in the query.",
            remedy="force_run",
        )
