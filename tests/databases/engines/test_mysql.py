from contextlib import contextmanager
from dataclasses import replace

import pytest

from hull_tui.errors import QueryError
from tests.databases import type_tables as tables
from tests.databases.conftest import with_and_without_limit
from tests.databases.harness import check_first_row, read
from tests.servers import mysql_series

# A FLOAT column makes a MySQL result take the binary protocol.
in_both_protocols = pytest.mark.parametrize("extra", ["1", "CAST(1 AS FLOAT)"])
BITS = [
    *(
        f"SELECT {expression} AS x{{0}} FROM t"
        for expression in (
            "IFNULL(b, b)",
            "COALESCE(b, b)",
            "IF(id, b, b)",
            "CASE WHEN id THEN b END",
            "GREATEST(b, b)",
            "NULLIF(b, 7)",
            "(SELECT b FROM t u WHERE u.id = t.id)",
            "MAX(b) OVER (PARTITION BY id)",
            "DISTINCT IFNULL(b, b)",
        )
    ),
    "SELECT MAX(b) AS x{0} FROM t GROUP BY id",
    "SELECT (SELECT b FROM t u WHERE u.id = t.id) AS x{0} FROM t ORDER BY x",
    "SELECT IFNULL(b, b) AS x{0} FROM t ORDER BY id + RAND()",
    "SELECT b AS x{0} FROM t UNION ALL SELECT b{0} FROM t WHERE id < 0",
    "SELECT IFNULL(b, b) AS x{0} FROM t UNION SELECT IFNULL(b, b){0} FROM t",
    "SELECT x{0} FROM (SELECT IFNULL(b, b) AS x FROM t) q",
    "SELECT x{0} FROM (SELECT b AS x FROM t UNION SELECT b FROM t) q",
    "SELECT computed AS x{0} FROM v",
]
STORED_BITS = [
    "SELECT b AS x{0} FROM t",
    "SELECT b AS x{0} FROM v",
    "SELECT x{0} FROM (SELECT b AS x FROM t LIMIT 9) q",
]


@contextmanager
def mysql_global(source, name, value):
    ((before,),) = source.sql(f"SELECT @@global.{name}")
    source.sql(f"SET GLOBAL {name} = {value!r}")
    try:
        yield
    finally:
        source.sql(f"SET GLOBAL {name} = {before!r}")


@with_and_without_limit
@pytest.mark.parametrize("table", [tables.MYSQL, tables.MYSQL + tables.MYSQL_ROUNDED_AS_TEXT], ids=["text", "binary"])
def test_mysql_types_whatever_the_servers_settings(mysql, table, limit):
    tables.create_mysql(mysql, table)
    with (
        mysql_global(mysql, "time_zone", "-09:00"),
        mysql_global(mysql, "sql_mode", "PAD_CHAR_TO_FULL_LENGTH,NO_BACKSLASH_ESCAPES"),
        mysql_global(mysql, "sql_select_limit", 1),
    ):
        result = read(mysql.database, r"SELECT * FROM t WHERE '\'' <> '' ORDER BY 1", limit=limit)
    check_first_row(result, table)
    assert set(result.rows[1][1:]) == {None}


@in_both_protocols
@pytest.mark.parametrize("width, values", [(1, [0, 1]), (8, [5, 53, 200]), (16, [5, 13617, 50056])])
def test_mysql_bits_are_right_or_refused(mysql, extra, width, values):
    """The bytes of 53 and 13617 are digits, and those of 50056 are 200 in UTF-8."""
    mysql.sql(f"CREATE TABLE t (id INT, b BIT({width})); CREATE VIEW v AS SELECT b, IFNULL(b, b) AS computed FROM t")
    mysql.sql("INSERT INTO t VALUES " + ", ".join(map(str, enumerate(values, 1))))

    def outcome(query):
        try:
            return sorted(map(int, read(mysql.database, query.format(f", {extra} AS e")).values))
        except QueryError as error:
            assert "+ 0" in error.hint
            assert width > 1 and query not in STORED_BITS
            return values

    assert {query: outcome(query) for query in BITS + STORED_BITS} == dict.fromkeys(BITS + STORED_BITS, values)
    assert read(mysql.database, "SELECT IFNULL(b + 0, 0) FROM t").values == list(map(str, values))


def test_both_mysql_protocols_agree_on_many_rows_with_gaps(mysql):
    columns = {
        "TINYINT UNSIGNED": "seq % 256",
        "BIGINT": "CAST(seq AS SIGNED) * -7919",
        "DATE": "'0001-01-01' + INTERVAL seq * 997 DAY",
        **{f"DATETIME({scale})": "'1999-12-31' + INTERVAL seq * seq * 1234567 MICROSECOND" for scale in (0, 2, 6)},
        "TIMESTAMP(3) NULL": "FROM_UNIXTIME(seq * 86400.5)",
        "BIGINT UNSIGNED": "CAST(seq % 7 AS UNSIGNED) * 3000000000000000000",
        "YEAR": "1901 + seq % 200",
        "DECIMAL(9, 2)": "seq % 9 / 4",
        **{f"TIME({scale})": "SEC_TO_TIME(seq * 99.125 - 9000)" for scale in (0, 3, 6)},
        "TEXT": """REPEAT('"é,', seq % 100)""",
        "BLOB": "CHAR(seq % 256)",
        "BIT(8)": "seq % 256",
    }
    declared = ", ".join(f"c{number} {kind}" for number, kind in enumerate(columns))
    values = ", ".join(f"IF(seq % {number + 3}, {value}, NULL)" for number, value in enumerate(columns.values()))
    mysql.sql(f"CREATE TABLE t ({declared}); INSERT INTO t SELECT {values} FROM {mysql_series(3000)}")
    text, binary = (read(mysql.database, f"SELECT *, {one} FROM t").rows for one in ("1", "CAST(1 AS FLOAT)"))
    assert (len(binary), binary) == (3000, text)


@in_both_protocols
def test_mysql_keeps_dates_that_python_cannot_hold(mysql, extra):
    days = ["0000-00-00", "0000-01-01", "2024-00-15", "2023-02-31", "9999-12-31"]
    rows = ", ".join(f"('{day}', '{day} 01:02:03')" for day in days)
    mysql.sql(f"SET sql_mode = 'ALLOW_INVALID_DATES'; CREATE TABLE t (d DATE, t DATETIME); INSERT t VALUES {rows}")
    result = read(mysql.database, f"SELECT d, t, {extra} FROM t")
    assert result.rows == [(day, f"{day} 01:02:03", "1") for day in days]


def test_mysql_doubles_keep_every_digit(mysql):
    doubles = [-2.2250738585072014e-308, 1.7976931348623157e308, 5e-324, 1 / 3, 1.2345678901234567e-15, 2.0**63]
    mysql.sql(
        "CREATE TABLE t (d DOUBLE, short DOUBLE(9, 2)); INSERT INTO t VALUES " + ", ".join(f"({d}, 1)" for d in doubles)
    )
    assert list(map(float, read(mysql.database, "SELECT d FROM t").values)) == doubles
    assert float(read(mysql.database, "SELECT short / 3 FROM t").values[0]) == 1 / 3


@in_both_protocols
@pytest.mark.parametrize("size", [70_000, 2**24 - 1 - 6, 2**24 - 1 - 11, 17_000_000])
def test_mysql_rows_around_the_size_of_a_packet(mysql, size, extra):
    result = read(mysql.database, f"SELECT REPEAT('x', IF(seq = 2, {size}, 1)), {extra} FROM {mysql_series(3)}")
    assert list(map(len, result.values)) == [1, size, 1]


def test_a_value_that_mysql_cannot_send_fails_the_query(mysql):
    with pytest.raises(QueryError, match=r"could not send a whole value.*max_allowed_packet"):
        read(mysql.database, f"SELECT 1 / 0, REPEAT('x', IF(seq = 20, 100000000, 1)) FROM {mysql_series(20)}")


def test_mysql_says_when_it_makes_a_value_null(mysql):
    result = read(mysql.database, "SELECT CAST('soon' AS DATE)")
    assert result.values == [None]
    assert "soon" in result.warnings[0]


def test_mysql_timestamps_stay_apart_when_clocks_go_back(mysql):
    mysql.sql(
        "SET time_zone = '+00:00'; CREATE TABLE t (seen TIMESTAMP);"
        "INSERT INTO t VALUES ('2024-10-27 00:30:00'), ('2024-10-27 01:30:00')"
    )
    query = "SELECT seen, CAST(seen AS DATETIME) AS computed FROM t WHERE seen > :import_start_date"
    result = read(replace(mysql.database, timezone="Europe/Paris"), query)
    assert result.values == ["2024-10-27 02:30:00+02:00", "2024-10-27 03:30:00+02:00"]
    assert ['"computed"' in warning for warning in result.warnings] == [True]


def test_mysql_computes_times_in_the_databases_zone_when_it_knows_it(mysql):
    mysql.sql(
        "INSERT INTO mysql.time_zone VALUES (900, 'N'); INSERT INTO mysql.time_zone_name VALUES ('Europe/Oslo', 900);"
        "INSERT INTO mysql.time_zone_transition_type VALUES (900, 0, 3600, 0, 'CET'), (900, 1, 7200, 1, 'CEST');"
        "INSERT INTO mysql.time_zone_transition VALUES (900, 1711846800, 1), (900, 1729990800, 0)"
    )
    query = "SELECT FROM_UNIXTIME(1704067200), FROM_UNIXTIME(1719792000), :import_start_date"
    result = read(replace(mysql.database, timezone="Europe/Oslo"), query)
    assert result.rows == [("2024-01-01 01:00:00", "2024-07-01 02:00:00", "2024-07-01 14:00:00")]
    assert result.warnings == []


@pytest.mark.parametrize("number", [1205, 1213])
def test_a_lock_error_on_mysql(mysql, number):
    """The function raises the server's error until the caller has seen the columns twice."""
    mysql.sql("CREATE TABLE t (n INT)")
    mysql.sql(
        "CREATE FUNCTION f() RETURNS INT READS SQL DATA BEGIN IF (SELECT count(*) FROM t) < 2 THEN"
        f" SIGNAL SQLSTATE '40001' SET MYSQL_ERRNO = {number}, MESSAGE_TEXT = 'Locked'; END IF; RETURN 7; END"
    )
    result = read(mysql.database, "SELECT f()", on_columns=lambda names: mysql.sql("INSERT INTO t VALUES (1)"))
    assert (result.values, result.warnings) == (["7"], ["Locked. Starting over (retry 1 of 3)."])
