"""Large imports come in pieces and are compared in slices. Here both are made tiny."""

import pytest

from hull_tui.connectors.sources import row_filter
from hull_tui.hub.store import parts
from hull_tui.spool import writer
from tests.databases.relay import relay

NUMBERS = "WITH RECURSIVE g(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM g WHERE n < 300) "


@pytest.fixture(autouse=True)
def tiny(monkeypatch):
    for module, name, size in [
        (writer, "PIECE_BYTES", 1),
        (writer, "PIECE_ROWS", 50),
        (parts, "FEW_ROWS", 0),
        (parts, "SLICE_ROWS", 70),
    ]:
        monkeypatch.setattr(module, name, size)


def test_rows_keep_their_order_and_numbers_across_pieces(space):
    run = space.attempt("users", NUMBERS + "SELECT nullif(n, 250) % 100 AS external_id, n AS last FROM g")
    assert [reject.row for reject in space.workspace.activity.rejects(run.id)] == [250]
    assert space.rows("SELECT external_id, last FROM users ORDER BY hull_id") == [
        (str(n % 100), 150 if n == 50 else n + 200) for n in range(1, 101)
    ]


def test_a_late_value_changes_the_kind_of_earlier_pieces(space):
    late = "CASE n WHEN 300 THEN ' x ' ELSE n END AS external_id, CASE n WHEN 300 THEN 'many' ELSE n END AS seats"
    assert space.load("users", NUMBERS + f"SELECT {late} FROM g") == {"created": 300}
    expected = [(str(n), str(n)) for n in range(1, 300)] + [("x", "many")]
    assert space.rows("SELECT external_id, seats FROM users ORDER BY hull_id") == expected


def test_a_change_is_found_in_any_row_of_any_slice(space):
    space.load("users", NUMBERS + "SELECT n AS external_id, 0 AS v FROM g")
    assert space.load("users", NUMBERS + "SELECT n AS external_id, 1 AS v FROM g ORDER BY -n") == {"updated": 300}
    some = NUMBERS + "SELECT n + 10 AS external_id, nullif(1, n % 60) AS v FROM g"
    assert space.load("users", some) == {"created": 10, "updated": 5, "unchanged": 285}
    assert space.column("SELECT external_id::INT FROM users WHERE v IS NULL ORDER BY 1") == [11, 71, 131, 191, 251]


def test_pieces_from_before_a_lost_connection_do_not_count(pg_space):
    query = "SELECT g AS external_id, md5(g::text) AS v FROM generate_series(1, 8000) g"
    with relay(pg_space.database["port"], cut_after=[200_000, 0]) as network:
        assert pg_space.load("users", query, database=pg_space.database | {"port": network.port}) == {"created": 8000}
    assert "Starting over" in pg_space.warnings()[0]
    assert pg_space.column("SELECT count(*) FROM users WHERE v = md5(external_id)") == [8000]


def test_values_of_many_lines_are_read_from_a_large_piece(space, monkeypatch):
    monkeypatch.setattr(writer, "PIECE_ROWS", 30_000)
    notes = "replace(hex(zeroblob(1500 + n)), '00', '12 Main St, Apt 4' || char(10))"
    assert space.load("users", NUMBERS + f"SELECT n AS external_id, {notes} AS notes FROM g") == {"created": 300}
    assert space.column("SELECT length(notes) // 18 - 1500 FROM users ORDER BY hull_id") == list(range(1, 301))


def test_a_byte_order_mark_that_starts_a_piece_stays_in_its_value(pg_space):
    pg_space.load("users", "SELECT chr(65279) || 'Ada' AS name, g AS external_id FROM generate_series(1, 8000) g")
    assert pg_space.column("SELECT DISTINCT name FROM users") == ["\ufeffAda"]


def test_pieces_from_before_a_lost_connection_take_no_room(pg_space, monkeypatch):
    stage, strays = row_filter.stage, []

    def looking_first(session, spool, rules):
        wanted = {piece.path.stem for piece in spool.pieces}
        strays.extend(file for file in spool.pieces[0].path.parent.glob("*.*") if file.stem not in wanted)
        return stage(session, spool, rules)

    monkeypatch.setattr(row_filter, "stage", looking_first)
    pause = "pg_sleep((g % 1000 = 0)::int * 0.1)::text"
    query = f"SELECT g AS external_id, md5(g::text) || {pause} AS v FROM generate_series(1, 6000) g"
    with relay(pg_space.database["port"], cut_after=[200_000, 0]) as network:
        assert pg_space.load("users", query, database=pg_space.database | {"port": network.port}) == {"created": 6000}
    assert not strays
