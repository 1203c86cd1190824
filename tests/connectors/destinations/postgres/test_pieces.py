"""A delivery sends its first pieces while it spools the later ones, and is still all or nothing."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from hull_tui.cancel import Cancel
from hull_tui.connectors.destinations.postgres import spool_files
from hull_tui.connectors.destinations.postgres.copy_files import Piece
from hull_tui.errors import HullError
from tests.driver import values, wait_until

OURS = "FROM pg_stat_activity WHERE application_name = 'hull' AND datname = current_database()"


def load(export, version, ids=range(20)):
    export.space.load("users", values("external_id version", *((f"u{n}", version) for n in ids)))
    export.space.load("events", values("external_id event timestamp", *((f"u{n}", "Paid", version) for n in ids)))


@pytest.fixture(params=["new tables", "existing tables"])
def due(request, export, monkeypatch):
    """Users and events are waiting, in several pieces each."""
    monkeypatch.setattr(spool_files, "PIECE_ROWS", 4)
    load(export, 1)
    if request.param == "existing tables":
        export.deliver()
        load(export, 2, [*range(0, 20, 3), *range(30, 35)])
    return export


def before_piece(monkeypatch, name, act):
    write = Piece.write

    def acting_first(piece, session):
        if piece.file.name == name:
            act()
        write(piece, session)

    monkeypatch.setattr(Piece, "write", acting_first)


def await_copy(export):
    wait_until(lambda: export.sql(f"SELECT 1 {OURS} AND state = 'active' AND query LIKE 'COPY%'"))


def test_the_copy_begins_before_the_last_piece_is_written(due, monkeypatch):
    seen = []
    before_piece(monkeypatch, "users-2", lambda: seen.append(await_copy(due)))
    progress = []
    sent = due.sent(on_progress=progress.append)
    assert seen
    assert due.held() == due.wanted()
    last = [each for each in progress if each.phase == "Sending"][-1]
    assert last.rows == last.expected == sum(sent.values())


@pytest.mark.parametrize("piece, status", [("users-0", "failed"), ("users-2", "cancelled"), ("events-1", "failed")])
def test_a_spool_that_stops_midway_changes_nothing(due, monkeypatch, piece, status):
    before, cancel = due.held(), Cancel()

    def stop():
        await_copy(due)
        if status == "failed":
            raise HullError("The piece broke.")
        cancel.request()

    with monkeypatch.context() as patch:
        before_piece(patch, piece, stop)
        run = due.attempt(cancel)
    assert run.status == status
    assert status == "cancelled" or "The piece broke." in run.error
    assert due.held() == before
    due.deliver()
    assert due.held() == due.wanted()


def test_a_connection_lost_while_spooling_is_the_error(due, monkeypatch):
    def end_connection():
        await_copy(due)
        due.sql(f"SELECT pg_terminate_backend(pid) {OURS}")

    before = due.held()
    before_piece(monkeypatch, "users-1", end_connection)
    assert "connection to the database was lost" in due.attempt().error
    assert due.held() == before


def test_the_hub_is_free_while_the_warehouse_has_not_taken_a_row(export, monkeypatch):
    monkeypatch.setattr(spool_files, "PIECE_ROWS", 4)
    monkeypatch.setattr("hull_tui.connectors.destinations.postgres.warehouse.LOCK_SECONDS", 60)
    load(export, 1)
    with export.connect() as other, ThreadPoolExecutor() as pool:
        other.execute("CREATE TABLE hullusers ()")  # uncommitted, so the delivery waits at its own CREATE
        delivery = pool.submit(export.attempt)
        wait_until(lambda: export.sql(f"SELECT 1 {OURS} AND wait_event_type = 'Lock'"))
        assert export.space.load("users", values("external_id version", ("late", 1))) == {"created": 1}
        other.rollback()
        assert delivery.result().counts["users"] == 20
    assert export.sent() == {"users": 1}
