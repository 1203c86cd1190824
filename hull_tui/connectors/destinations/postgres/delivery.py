"""One delivery: see what the warehouse has, spool what it lacks, and meanwhile write that in one transaction."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from hull_tui.connectors.credentials import secret_of
from hull_tui.connectors.destinations.hub_snapshot import (
    deleting_despite_broken_segment,
    delivery_counts,
    delivery_warnings,
    settled_hub,
)
from hull_tui.connectors.destinations.postgres import PostgresExporter, catalog
from hull_tui.connectors.destinations.postgres.columns import OVERFLOW
from hull_tui.connectors.destinations.postgres.deletions import send_deletions
from hull_tui.connectors.destinations.postgres.layout import Layout
from hull_tui.connectors.destinations.postgres.loader import Loader
from hull_tui.connectors.destinations.postgres.next_delivery import bookmark
from hull_tui.connectors.destinations.postgres.orphaned_sessions import end_leftovers, run_key
from hull_tui.connectors.destinations.postgres.plans import plan, with_feeds
from hull_tui.connectors.destinations.postgres.sender import Sender
from hull_tui.connectors.destinations.postgres.spool_files import TableSpool, spool
from hull_tui.connectors.destinations.postgres.tables import Table, named_tables
from hull_tui.connectors.destinations.postgres.warehouse import Warehouse, warehouse_at
from hull_tui.connectors.runner import Job, Progress
from hull_tui.hub.store.commits import Outcome
from hull_tui.messages import Message

_Sent = tuple[list[Table], list[Message]]  # the tables as they now are, and warnings about their columns


def deliver(job: Job, settings: PostgresExporter) -> Outcome:
    job.report(Progress("Connecting"))
    password = secret_of(job.journal, job.run.connector, settings, job.cancel) or None
    dry = job.run.dry
    with warehouse_at(settings.database, password, job.cancel) as warehouse, job.hub.spool_folder() as folder:
        warehouse.run_key = run_key(job.run, folder.parent)
        end_leftovers(job, warehouse, folder.parent)
        # No transaction stays open while the hub is awaited.
        with warehouse.transaction(keep=False):
            tables = catalog.inspect(warehouse, named_tables(settings), "ACCESS SHARE")
        loader = Loader(warehouse, dry, job.replay is not None, job.report)
        # The thread that holds the hub only writes files, so a slow warehouse keeps nobody from the hub.
        with Sender(partial(_send, job, settings, warehouse, loader)) as sender:
            with deleting_despite_broken_segment(job, lambda: send_deletions(job, settings, warehouse, tables, folder)):
                spools, warnings = _spool(job, settings, tables, folder, sender)
            tables, column_warnings = sender.finish()
    layouts = [table_spool.plan.layout for table_spool in spools]
    warnings += column_warnings
    for statement in [] if dry else loader.statements:
        job.log("info", statement)
    if loader.deleted:
        job.log("info", f"Rows {'to delete' if dry else 'deleted'}: {loader.deleted:,}.")
    hints = [
        f"The hub's {each.table.entity} have no attribute {name}, which is chosen. Import it, or correct its name."
        for each in layouts
        for name in each.unknown
    ]
    report = {"ddl": loader.statements, "deleted": loader.deleted, "warnings": warnings, "hints": hints}
    counts = delivery_counts({each.plan.table.entity: each.rows for each in spools}, loader.deleted)
    return Outcome(counts, bookmark(settings, tables), report)


def _spool(
    job: Job, settings: PostgresExporter, tables: list[Table], folder: Path, sender: Sender[_Sent]
) -> tuple[list[TableSpool], list[Message]]:
    """Spool what is due for each table, and start the sender as soon as that is known. Also gives the warnings."""
    connector_id = job.journal.revisions.connector_id(job.run.connector)
    # The tables may have the cursor of a removed connector whose name this one took.
    is_first = job.run.mode == "sync" and not job.journal.runs.bookmark(job.run.connector)
    mode = "everything" if is_first and job.journal.revisions.creation(job.run.connector).number > 1 else job.run.mode
    spools: list[TableSpool] = []
    with settled_hub(job, settings) as session:
        job.report(Progress("Reading the hub"))
        warnings = delivery_warnings(session, settings)
        plans = [plan(session, table, settings, connector_id, mode) for table in tables]
        for each in plans:
            catalog.check_owner(each.table, each.mark)
        for group in with_feeds(session, plans, settings, job.replay):
            due = [spool(session, *each, folder, only_ids=job.run.dry, deleting=not job.replay) for each in group]
            spools = sorted(spools + due, key=lambda each: tables.index(each.plan.table))
            if len(spools) == len(tables):
                sender.start(spools)
            for piece in (piece for each in due for piece in each.pieces if not sender.has_failed):
                piece.write(session)
    for each, table_spool in zip(plans, spools, strict=True):
        if each.why_whole and table_spool.rows and not job.replay:
            job.log("info", f"All rows of {each.table} are due, as {each.why_whole}.")
    return spools, warnings


def _send(
    job: Job,
    settings: PostgresExporter,
    warehouse: Warehouse,
    loader: Loader,
    spools: list[TableSpool],
    await_spool: Callable[[], None],
) -> _Sent:
    dry, tables = job.run.dry, [each.plan.table for each in spools]
    with warehouse.transaction(keep=not dry):
        if not dry:
            catalog.claim(warehouse, settings, tables)
        loader.load(spools)
        await_spool()
        if not dry:
            tables = [catalog.leave_mark(warehouse, each.plan.table, each.plan.mark) for each in spools]
        texts = [text for each in spools for text in _warnings(warehouse, each.plan.layout, dry)]
    return tables, [Message("columns", text) for text in texts]


def _warnings(warehouse: Warehouse, layout: Layout, dry: bool) -> list[str]:
    table = layout.table
    warnings = [
        f"{each.attribute.name} is now {each.attribute.type.kind}, but a view or another object depends on the type of"
        f" {table}.{each.columns[0]}. Its values go to {each.home or OVERFLOW}, and {each.columns[0]} keeps those that"
        " fit it. Drop that object for one delivery, and the column is converted."
        for each in layout.routes
        if each.columns and each.home != each.columns[0]
    ]
    warnings += [
        f"{table}.{slot.column} was given another type, so it is no longer written, nor emptied when"
        f" {slot.attribute} is dropped. Drop that column, or give it its type back."
        for slot in layout.abandoned
    ]
    remedy = f"Choose fewer in {table.entity.removesuffix('s')}_attributes to avoid that."
    if homeless := sum(not each.home for each in layout.routes):
        warnings.append(f"{table} is out of columns, so {homeless:,} attributes go to {OVERFLOW}. {remedy}")
    elif (
        layout.at_risk and not dry and warehouse.run(f"SELECT 1 FROM {table.sql} WHERE {OVERFLOW} IS NOT NULL LIMIT 1")
    ):
        warnings.append(f"Some rows of {table} are too large, so their later attributes go to {OVERFLOW}. {remedy}")
    return warnings
