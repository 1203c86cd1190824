"""The tables of types once more, all the way into the hub."""

from hull_tui.cancel import Cancel
from hull_tui.connectors.registry import parse_connector
from tests.databases import type_tables as tables

# Where the hub shows a value otherwise than the spool spells it.
SHOWN = {
    "0044-03-15 BC": "0044-03-15 (BC)",
    "0000-00-00": None,
    "0000-00-00 00:00:00+00:00": None,
    "2024-10-27 00:30:00.120+00:00": "2024-10-27 00:30:00.12+00",
    "2024-02-29T10:00:00.5Z": "2024-02-29 10:00:00.5+00",
    "1" + "0" * 40: "1e+40",
    "1753-01-01 10:00:00.997000": "1753-01-01 10:00:00.997+00",
    "2024-10-27 02:30:00-03:30": "2024-10-27 06:00:00+00",
    "1234.50": "1234.5",
    "16777215.0": "16777215",
}


def shown(kind, spelling):
    if spelling in SHOWN:
        return SHOWN[spelling]
    if kind == "boolean":
        return "true" if spelling in ("t", "1") else "false"
    if kind == "timestamp" and spelling[0].isdigit() and "+" not in spelling:
        return spelling + "0000-00-00 00:00:00"[len(spelling) :] + "+00"
    return spelling


def imported(space, database, query):
    """Each attribute's values, once the preview and the import are seen to agree on them."""
    space.database = database
    settings = parse_connector({"kind": "sql_importer", "query": query, "database": database})
    preview = space.workspace.sources.preview("users", settings, Cancel())
    space.load("users", query)
    names = ", ".join(column.name for column in preview.columns)
    pages = space.workspace.queries.run(f"SELECT {names} FROM users ORDER BY external_id", Cancel())
    stored = [row for page in pages for row in page.rows]
    assert stored == [tuple(row) for row in preview.rows]
    assert space.load("users", query) == {"unchanged": len(stored)}
    return list(zip(*stored, strict=True))[1:]


def test_postgres(space, postgres):
    postgres.sql(tables.POSTGRES_SETUP)
    columns = imported(space, postgres.settings, tables.select(tables.POSTGRES))
    assert columns == [(shown(*row[-2:]),) for row in tables.POSTGRES]


def test_mysql(space, mysql):
    table = tables.MYSQL + tables.MYSQL_ROUNDED_AS_TEXT
    tables.create_mysql(mysql, table)
    assert imported(space, mysql.settings, "SELECT * FROM t") == [(shown(*row[-2:]), None) for row in table]


def test_mysql_text_that_goes_unquoted(space, mysql):
    texts = ("a\0b", "\0", "  a ", " ", "#a", "\\", "\\N", "null", "\t", "'", "\ufeffa", "a\x1cb\x85")
    rows = ", ".join(f"({number}, X'{text.encode().hex()}')" for number, text in enumerate(texts, 10))
    mysql.sql(f"CREATE TABLE t (external_id INT, note TEXT); INSERT INTO t VALUES {rows}")
    assert imported(space, mysql.settings, "SELECT * FROM t") == [texts]


def test_sqlite(space, sqlite):
    tables.create_sqlite(sqlite, tables.SQLITE)
    columns = imported(space, {"type": "sqlite", "name": sqlite.database.name}, "SELECT * FROM t")
    present = [[value for value in column if value is not None] for column in columns]
    assert present == [[shown(kind, each) for each in spellings] for *_, kind, spellings in tables.SQLITE]


def test_mssql(space, mssql):
    row = [1, *(value for _, value, *_ in tables.MSSQL)]
    names = [("external_id", "bigint"), *((f"c{number}", name) for number, (name, *_) in enumerate(tables.MSSQL))]
    mssql.returns("SELECT", names, [row])
    assert imported(space, mssql.settings, "SELECT * FROM t") == [(shown(*row[-2:]),) for row in tables.MSSQL]


def test_times_in_a_zone_that_changes_its_clocks(space, postgres):
    query = """SELECT 1 AS external_id, TIMESTAMP '2024-01-01 12:00' AS winter, TIMESTAMP '2024-07-01 12:00' AS summer,
        TIMESTAMPTZ '2024-10-27 00:30Z' AS before_the_change, TIMESTAMPTZ '1880-01-01 00:00Z' AS before_zones"""
    columns = imported(space, postgres.settings | {"timezone": "Europe/Paris"}, query)
    expected = ["2024-01-01 11:00", "2024-07-01 10:00", "2024-10-27 00:30", "1880-01-01 00:00"]
    assert columns == [(f"{each}:00+00",) for each in expected]
