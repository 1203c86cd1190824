"""Merging staged rows into the hub."""

from dataclasses import replace

from hull_tui.hub.bulk_merge import event_owners, events, holds, profiles
from hull_tui.hub.bulk_merge.clean_pieces import ImportRules
from hull_tui.hub.bulk_merge.missing_profiles import Coverage, count_supplied, find_leaving
from hull_tui.hub.bulk_merge.staged_rows import Staged
from hull_tui.hub.identity.router import resolve
from hull_tui.hub.identity.routes import RowsToRoute
from hull_tui.hub.identity.withdrawal import withdraw
from hull_tui.hub.sql.casts import TypedColumn, cast, without_half_emoji
from hull_tui.hub.sql.identifiers import trimmed
from hull_tui.hub.store.attributes import Log, add_or_widen
from hull_tui.hub.store.commits import Commit, highest_id
from hull_tui.hub.store.lookup import identifiers_sql
from hull_tui.hub.store.schema import ACCOUNTS, ENTITIES, USERS, Attribute, Entity, attributes_of
from hull_tui.spool import Kind

_IDENTIFIERS = "row, external_id, contact, anonymous_id, clears"


def load(
    commit: Commit, staged: Staged, rules: ImportRules, coverage: Coverage, force: bool, log: Log
) -> tuple[dict[str, int], RowsToRoute]:
    """Merge the staged rows, and count the importer's entity: created, updated, unchanged, merged, missing, removed.

    For profiles it also counts as `joined` the stored ones that gained an id. The rows come with their `routes`.
    """
    if rules.entity == "events":
        return _load_events(commit, staged, rules, coverage, force, log)
    session, entity = commit.session, ENTITIES[rules.entity]
    stored = attributes_of(session, entity)
    arriving = {name: _text_for_attribute(each, stored.get(name)) for name, each in staged.values.items()}
    attributes = add_or_widen(commit, entity, arriving, force, log)
    values = {
        attributes[name].column: cast(each.column, each.type, attributes[name].type, rules.zone)
        for name, each in arriving.items()
    }
    source = "accepted"
    if "account_id" in staged.special:
        _supply_linked_accounts(commit, log)
        values["account_id"] = "linked"
        accounts = (
            f"SELECT external_id AS account_id, hull_id AS linked FROM {identifiers_sql(ACCOUNTS, 'external_id')}"
        )
        session.table("account_links", f"{accounts} SEMI JOIN linked_accounts USING (external_id)")
        source += " LEFT JOIN account_links USING (account_id)"
    listed = [_IDENTIFIERS, *(f"{value} AS {column}" for column, value in values.items())]
    rows = _routed(commit, entity, f"SELECT {', '.join(listed)} FROM {source}", rules.overwrite)

    missing, leaving = find_leaving(commit, entity, coverage)
    removed = 0
    if leaving:
        if not force:
            holds.hold_if_most_go(entity.name, leaving, count_supplied(commit, entity))
        removed = withdraw(commit, entity)
        resolve(commit, rows)  # those who left may have been in the way of a join
    _hold_if_ids_look_wrong(commit, rows, staged, rules, force)
    first_step = next(commit.steps)
    counts = profiles.write(commit, rows, staged.special.values(), list(values), leaving > 0)
    if not force:
        holds.hold_if_most_are_cleared(commit, entity, first_step)
    return counts | {"missing": missing, "removed": removed}, rows


def _load_events(
    commit: Commit, staged: Staged, rules: ImportRules, coverage: Coverage, force: bool, log: Log
) -> tuple[dict[str, int], RowsToRoute]:
    # An event's row only fills an empty email.
    rows = _routed(commit, USERS, f"SELECT {_IDENTIFIERS} FROM accepted", overwrite=False)
    _hold_if_ids_look_wrong(commit, rows, staged, rules, force)
    event_owners.keep_stored_owners(commit, staged.values)
    users = profiles.write(commit, rows, staged.special.values())
    if users["created"] or users["merged"]:
        log("info", f"For these events, {users['created']:,} users were created and {users['merged']:,} merged.")
    return events.write(commit, staged.values, rules.overwrite, coverage, force), rows


def _routed(commit: Commit, entity: Entity, select: str, overwrite: bool) -> RowsToRoute:
    view = f"{entity.name}_rows"
    commit.session.view(view, f"SELECT *, {commit.writer.id} AS writer FROM ({select})")
    rows = RowsToRoute(view, entity, highest_id(commit.session, entity.name), overwrite)
    resolve(commit, rows)
    return rows


def _hold_if_ids_look_wrong(commit: Commit, rows: RowsToRoute, staged: Staged, rules: ImportRules, force: bool) -> None:
    if not force and {"external_id", "contact"} <= set(staged.special.values()):
        holds.hold_if_an_id_is_a_placeholder(commit, rows)
        if rules.overwrite:
            holds.hold_if_ids_collide(commit, rows)


def _text_for_attribute(values: TypedColumn, attribute: Attribute | None) -> TypedColumn:
    """Read text for an attribute that is not text: blank is NULL, and text for JSON is mended as JSON is."""
    if values.type.kind is not Kind.TEXT or not attribute or attribute.type.kind is Kind.TEXT:
        return values
    text = without_half_emoji(values.column) if attribute.type.kind is Kind.JSON else values.column
    return replace(values, column=f"(CASE WHEN {trimmed(values.column)} IS NOT NULL THEN {text} END)")


def _supply_linked_accounts(commit: Commit, log: Log) -> None:
    commit.session.table(
        "linked_accounts",
        # New ones come first, so that their hull_ids do not depend on how many rows were skipped.
        f"""SELECT row_number() OVER (ORDER BY hull_id IS NOT NULL, first_row) AS row, external_id,
                   NULL::VARCHAR AS contact, NULL::VARCHAR AS anonymous_id, false AS clears
            FROM (SELECT account_id AS external_id, min(row) AS first_row
                  FROM accepted WHERE account_id IS NOT NULL GROUP BY account_id)
            LEFT JOIN {identifiers_sql(ACCOUNTS, "external_id")} USING (external_id)""",
    )
    rows = _routed(commit, ACCOUNTS, "FROM linked_accounts", overwrite=False)
    if created := profiles.write(commit, rows, ["external_id"])["created"]:
        log("info", f"{created:,} accounts were created for users who link to them.")
