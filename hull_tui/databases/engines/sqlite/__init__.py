"""SQLite: its dialect and catalog."""

from hull_tui.databases.engine import Engine
from hull_tui.databases.tokens import BACKTICK, DOUBLE, SINGLE


class Sqlite(Engine):
    name, title, note, aliases, is_file = "sqlite", "SQLite", "A database file", ("sqlite3",), True

    comment = r"--[^\n]*|/\*.*?(?:\*/|\Z)"
    quoted = rf"{SINGLE}|{DOUBLE}|{BACKTICK}|\[[^\]]*\]"
    opener = r"""['"`\[]"""

    sqlalchemy_dialect = "sqlite"
    schemas_query = "SELECT 'main'"
    tables_query = """SELECT name FROM sqlite_master
        WHERE :schema = 'main' AND type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY 1"""
    columns_query = "SELECT name, type FROM pragma_table_xinfo(:table, :schema) WHERE hidden <> 1 ORDER BY cid"
