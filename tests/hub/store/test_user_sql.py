from decimal import Decimal

import pytest

from hull_tui.errors import QueryError


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM users",
        "SELECT 1; DROP VIEW users",
        "WITH d AS (COPY users TO '{spool}/x') FROM d",
        "WITH d AS (DELETE FROM store.users_0 RETURNING *) FROM d",
        "FROM glob('{spool}/*')",
        "FROM read_text('{spool}/a.csv')",
        "FROM '{spool}/a.csv'",
        "FROM query('DELETE FROM store.users_0')",
        "FROM store.users_0",
        "SET memory_limit = '1MB'",
        "ATTACH '{spool}/x'",
        "",
    ],
)
def test_only_the_views_can_be_read_and_nothing_written(space, sql):
    space.load("users", "SELECT 'u1' AS external_id")
    spool = space.workspace.folder / "spool"
    (spool / "a.csv").write_text("a\n1\n")
    with pytest.raises(QueryError):
        space.rows(sql.format(spool=spool))
    assert space.column("SELECT count(*) FROM users") == [1]
    assert not (spool / "x").exists()


def test_values_come_out_exactly(space):
    sql = """SELECT 12345678901234567890.123456789012345678, [1.50, NULL], [['a']], {'k': 1}, -'inf'::DOUBLE, 1 a, 2 a,
             TIMESTAMPTZ '2026-01-01 09:00:00+09', INTERVAL 3 DAY, []::INT[], NULL; -- a last comment"""
    long = Decimal("12345678901234567890.123456789012345678")
    assert space.rows(sql) == [
        (long, [Decimal("1.5"), None], [["a"]], {"k": 1}, "-Infinity", 1, 2, "2026-01-01T00:00:00Z", "3 days", [], None)
    ]


def test_the_order_and_a_description_survive(space):
    assert space.column("FROM range(20000) ORDER BY 1 DESC") == list(reversed(range(20000)))
    assert space.rows("DESCRIBE accounts")[2][:2] == ("domain", "VARCHAR")


@pytest.mark.parametrize(
    ("sql", "named"), [("SELECT emial FROM users", "emial"), ("SELECT 'x'::INT", "'x'"), ("SELEC", "SELEC")]
)
def test_a_mistake_is_named(space, sql, named):
    with pytest.raises(QueryError, match=named):
        space.rows(sql)
