"""A source's first rows as an import would store them, and whether it would take them."""

import time
from dataclasses import dataclass, replace
from datetime import datetime

from hull_tui.cancel import Cancel
from hull_tui.connectors.credentials import secret_of
from hull_tui.connectors.sources.source import ReadRequest, Source
from hull_tui.errors import QueryError
from hull_tui.hub import Hub
from hull_tui.hub.bulk_merge.clean_pieces import ImportRules, clean
from hull_tui.hub.bulk_merge.columns import check_columns, clean_name, roles
from hull_tui.hub.bulk_merge.staged_rows import stage
from hull_tui.hub.sql.casts import cast
from hull_tui.hub.sql.values import as_text
from hull_tui.hub.store.common_type import narrowest_type
from hull_tui.hub.store.schema import ENTITIES, Attribute
from hull_tui.hub.store.session import Session
from hull_tui.journal import Journal
from hull_tui.spool import Spool


@dataclass(frozen=True)
class PreviewColumn:
    name: str
    role: str


@dataclass(frozen=True)
class Preview:
    columns: list[PreviewColumn]
    rows: list[tuple[str | None, ...]]
    reasons: list[str | None]  # why each row would be rejected
    truncated: bool
    seconds: float
    problem: str  # why the result cannot be imported, if so
    verdict: str
    placeholders: dict[str, datetime]
    warnings: list[str]  # that the import would log


def preview(
    journal: Journal,
    hub: Hub,
    name: str,
    settings: Source,
    cancel: Cancel,
    limit: int,
    timeout: float,
    everything: bool,
) -> Preview:
    from hull_tui.connectors.sources.import_run import rules_of

    secret, last = secret_of(journal, name, settings, cancel), journal.runs.bookmark(name)
    started, warnings = time.monotonic(), list[str]()
    with hub.spool_folder() as folder:
        request = ReadRequest(folder, cancel, secret, last, everything=everything, limit=limit, timeout=timeout)
        extract = settings.read(
            replace(request, log=lambda level, text: warnings.extend([text] * (level == "warning")))
        )
        spool = extract.spool
        seconds = time.monotonic() - started
        problem = _problem(settings.entity, spool)
        attributes = hub.attributes_if_free(ENTITIES[settings.entity]) if settings.entity in ENTITIES else None
        problem = problem or _computed_among(spool, attributes or {})
        with hub.scratch(cancel) as session:
            columns, rows = _staged_rows(session, spool, rules_of(settings, journal, hub), attributes)
    reasons = [None if problem else row[0] for row in rows]
    verdict = problem or f"Ready to import as {settings.entity}"
    if rejected := sum(reason is not None for reason in reasons):
        verdict += f"; {rejected} of these rows would be rejected"
    if spool.rejected:
        warnings.append(f"Rows that cannot be read: {spool.rejected:,}. For one, {spool.rejects[0][1]}.")
    cells = [row[1:] for row in rows]
    return Preview(columns, cells, reasons, spool.truncated, seconds, problem, verdict, extract.placeholders, warnings)


def _problem(entity: str, spool: Spool) -> str:
    try:
        check_columns(entity, [column.name for column in spool.columns])
    except QueryError as error:
        return str(error)
    return ""


def _computed_among(spool: Spool, attributes: dict[str, Attribute]) -> str:
    for name in (clean_name(column.name) for column in spool.columns):
        if name in attributes and (owner := attributes[name].computed_by):
            return f"{name} is computed by {owner}, so it cannot be imported."
    return ""


def _staged_rows(
    session: Session, spool: Spool, rules: ImportRules, attributes: dict[str, Attribute] | None
) -> tuple[list[PreviewColumn], list[tuple[str | None, ...]]]:
    """The columns, and the rows as they would be stored. Each starts with its reason for rejection."""
    names = [clean_name(column.name) for column in spool.columns]
    # Repeated names cannot be imported, but the rows are still worth seeing.
    unique = [name if name not in names[:number] else f"{name} #{number}" for number, name in enumerate(names)]
    renamed = [replace(column, name=name) for column, name in zip(spool.columns, unique, strict=True)]
    for piece in spool.pieces:
        clean(session, piece, renamed, rules)
    staged = stage(session, replace(spool, columns=renamed), rules, scratch=True)
    columns, cells = [], ["reason"]
    for name, key in zip(names, unique, strict=True):
        if key in staged.special:
            role, cell = roles(rules.entity)[key], f"CAST({staged.special[key]} AS VARCHAR)"
        else:
            values = replace(staged.values[key], table="staged")
            stored, note = values.type, " · property" if rules.entity == "events" else ""
            if attributes is not None and key not in attributes:
                note = " · new"
            elif attributes and (known := attributes[key].type.kind) is not stored.kind:
                stored = narrowest_type(session, known, values)
                note = "" if stored.kind is known else f" · was {known}"
            role, cell = (
                f"{stored.kind}{note}",
                as_text(cast(values.column, values.type, stored, rules.zone), stored.kind),
            )
        columns.append(PreviewColumn(name, role))
        cells.append(cell)
    return columns, session.run(f"SELECT {', '.join(cells)} FROM staged ORDER BY row")
