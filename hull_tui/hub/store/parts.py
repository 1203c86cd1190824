"""Writing the view `incoming` to one of an entity's tables, where it differs from what is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from math import ceil

from hull_tui.hub.store import value_claims
from hull_tui.hub.store.commits import Commit
from hull_tui.hub.store.history import action, added_since, record, spelled
from hull_tui.hub.store.schema import LIST_COLUMNS, Part

FEW_ROWS, SLICE_ROWS, _MOST_SLICES = 50_000, 250_000, 12


@dataclass(frozen=True)
class ColumnChange:
    """SQL for one column, on the incoming row `new` and the stored row `old`."""

    when: str
    value: str
    only_new: bool = False  # it concerns no stored profile
    given: str = "true"  # whether the incoming row says anything of the column; empty if nobody has claims on it
    is_copy: bool = False  # a new profile just takes the incoming value


def value_change(commit: Commit, column: str, overwrite: bool = True, given: str = "") -> ColumnChange:
    """The rule by which an incoming value replaces or clears a stored one: never that of a writer of higher priority.

    A row that cannot tell NULL from silence clears only its own writer's value. One that can has SQL for it in `given`.
    """
    new, old = f"new.{column}", f"old.{column}"
    if not overwrite:
        return ColumnChange(f"({new} IS NOT NULL AND {old} IS NULL)", new, given=f"{new} IS NOT NULL", is_copy=True)
    outranks = "true" if column == "anonymous_ids" else commit.may_replace(old)
    may = f"{given} AND {outranks}" if given else f"({new} IS NOT NULL AND {outranks}) OR {commit.wrote(old)}"
    return ColumnChange(f"({new} IS DISTINCT FROM {old} AND ({may}))", new, given=given or "true", is_copy=not given)


def slices_of(rows: int, last: int = 0) -> list[str]:
    """Split rows by `row`, up to `last`. A slice's comparison fits in memory, and scans stored rows at most once."""
    if rows <= FEW_ROWS:
        return []
    last = last or rows
    size = ceil(last / min(ceil(rows / SLICE_ROWS), _MOST_SLICES))
    return [f"row > {start} AND row <= {start + size}" for start in range(0, last, size)]


def start_writing(commit: Commit, parts: list[Part]) -> list[Part]:
    """Begin a write, and give the parts in its order. The first goes last, since it records that any part changed."""
    commit.session.run("CREATE OR REPLACE TEMP TABLE touched (hull_id BIGINT)")
    return parts[::-1]


def write_part(
    commit: Commit, part: Part, changes: dict[str, ColumnChange], highest: int, ids: str, slices: Sequence[str] = ()
) -> None:
    """Write `incoming`, whose hull_ids `ids` has too, to one part, and keep the claims on its values right."""
    claimable = value_claims.value_columns(part)
    given = {column: changes[column].given for column in claimable if column in changes and changes[column].given}
    with value_claims.keeping_claims(commit, part, given, ids, highest):
        _write_rows(commit, part, changes, highest, ids, slices)


def _write_rows(
    commit: Commit, part: Part, changes: dict[str, ColumnChange], highest: int, ids: str, slices: Sequence[str]
) -> None:
    session, table, is_first = commit.session, part.table, not part.number
    updates = {column: change for column, change in changes.items() if not change.only_new}
    wanted = _any_of(updates) + (" OR hull_id IN (FROM touched)" if is_first and session.any("touched") else "")
    if wanted != "false" and session.any(f"{ids} WHERE hull_id <= {highest}"):
        stored = [f"hull_id <= {highest} AND {each}" for each in slices or ["true"]]
        if _find_edits(commit, part, updates, wanted, stored):
            _apply_edits(commit, part, list(updates))
            if not is_first:
                session.run("INSERT INTO touched SELECT hull_id FROM edits")
    if session.any(f"{ids} WHERE hull_id > {highest}"):
        # New profiles go straight in: the same rule, against nothing.
        new, nothing = f"(FROM incoming WHERE hull_id > {highest})", f"(FROM {table} LIMIT 0)"
        rows = _paired(_new_row(commit, part, changes), new, nothing, "true" if is_first else _any_of(changes))
        commit.insert_new(table, rows)


def _any_of(changes: dict[str, ColumnChange]) -> str:
    return " OR ".join(change.when for change in changes.values()) or "false"


def _find_edits(commit: Commit, part: Part, changes: dict[str, ColumnChange], wanted: str, slices: list[str]) -> int:
    """Make the table `edits`, with the new and old values of only those cells that change."""
    session, cells = commit.session, ["new.hull_id", "old.rowid AS old_row"]
    for column, change in changes.items():
        kept = {column: change.value}
        if column not in LIST_COLUMNS:
            kept |= {f"was_{each}": f"old.{each}" for each in (column, f"{column}_stamp")}
        cells += [f"{change.when} AS changes_{column}"]
        cells += [f"CASE WHEN changes_{column} THEN {value} END AS {name}" for name, value in kept.items()]
    first, *others = (_paired(", ".join(cells), f"(FROM incoming WHERE {each})", part.table, wanted) for each in slices)
    return session.table("edits", first) + sum(session.one(f"INSERT INTO edits {each}") for each in others)


def _apply_edits(commit: Commit, part: Part, columns: list[str]) -> None:
    session, table = commit.session, part.table
    tests = ["bool_or(old_row IS NULL)", *(f"bool_or(changes_{column})" for column in columns)]
    [(any_absent, *changed)] = session.run(f"SELECT {', '.join(tests)} FROM edits")
    added = {each.column for each in added_since(session, part.entity, commit.seq - 1)}
    cells = [] if part.number else [commit.profile_changed]
    history_rows = []
    for column in compress(columns, changed):
        cells += _cells(commit, column, ColumnChange(f"changes_{column}", f"new.{column}"))
        if column not in LIST_COLUMNS and column not in added:
            old = f"was_{column}"
            facts = f"{spelled(old, column, part.columns[column])}, {old}_stamp, {commit.stamp}, {action(old, column)}"
            history_rows.append(f"SELECT hull_id, '{column}', {facts} FROM edits WHERE changes_{column}")
    with session.in_any_order():
        if history_rows:
            record(commit, part.entity.name, " UNION ALL ".join(history_rows))
        session.replace_rows(table, cells, "edits")
    if any_absent:
        rows = _paired(", ".join(["hull_id", *cells]), "edits", f"(FROM {table} LIMIT 0)", "old_row IS NULL")
        session.run(f"INSERT INTO {table} BY NAME {rows}")


def _cells(commit: Commit, column: str, change: ColumnChange) -> list[str]:
    cells = [f"CASE WHEN {change.when} THEN {change.value} ELSE old.{column} END AS {column}"]
    if column not in LIST_COLUMNS:
        cells.append(f"CASE WHEN {change.when} THEN {commit.stamp} ELSE old.{column}_stamp END AS {column}_stamp")
    return cells


def _new_row(commit: Commit, part: Part, changes: dict[str, ColumnChange]) -> str:
    row = ["new.hull_id"]
    for column, change in changes.items():
        copied = [
            f"new.{column}",
            f"CASE WHEN new.{column} IS NOT NULL THEN {commit.stamp}::BIGINT END AS {column}_stamp",
        ]
        row += copied if change.is_copy else _cells(commit, column, change)
    if not part.number:
        row += [f"{commit.seq} AS created_seq", f"{commit.now} AS created_at", commit.profile_changed]
    return ", ".join(row)


def _paired(select: str, new: str, old: str, condition: str) -> str:
    return f"SELECT {select} FROM {new} new LEFT JOIN {old} old USING (hull_id) WHERE {condition}"
