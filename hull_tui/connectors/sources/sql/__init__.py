"""The SQL importer: a query's rows become users, accounts or events."""

from dataclasses import dataclass, field
from typing import ClassVar

from hull_tui import databases
from hull_tui.connectors.credentials import WithDatabase
from hull_tui.connectors.kind import Template
from hull_tui.connectors.sources.source import CatalogName, Extract, ReadRequest, Source
from hull_tui.databases.engines import ENGINES
from hull_tui.databases.settings import Database
from hull_tui.settings.declaration import GENERAL, QUERY, setting
from hull_tui.settings.readers import Text, Whole


@dataclass(frozen=True, kw_only=True)
class SqlImporter(WithDatabase, Source):
    kind = "sql_importer"
    features = frozenset({"import", "query", "incremental", "connection_test"})
    least_role = "analyst"
    required: ClassVar = {"database.name": "Name its database.", "query": "Write its query."}

    query: str = setting("Query", Text(multiline=True), "", QUERY, "One SELECT or WITH.", role="analyst")
    incremental_days: int = setting(
        "Incremental days", Whole(0, 36500), 5, GENERAL, "How far back :import_start_date reaches.", role="analyst"
    )
    timeout_minutes: int | None = setting(
        "Time limit (minutes)",
        Whole(1, 10_080, optional=True),
        None,
        GENERAL,
        "Empty for the server's own limit.",
        role="analyst",
    )
    database: Database = field(default_factory=Database)

    @classmethod
    def templates(cls) -> list[Template]:
        return [
            Template(each.title, each.note, name, cls(database=Database(type=name))) for name, each in ENGINES.items()
        ]

    def read(self, request: ReadRequest) -> Extract:
        from hull_tui.connectors.sources.sql.query_reader import read_query

        return read_query(self, request)

    def catalog(self, path: tuple[str, ...], request: ReadRequest) -> list[CatalogName]:
        database, password, cancel = self.database, request.secret or None, request.cancel
        match path:
            case (schema, table):
                found = databases.list_columns(database, password, schema, table, cancel)
            case (schema,):
                found = [(name, "table") for name in databases.list_tables(database, password, schema, cancel)]
            case _:
                found = [(name, "schema") for name in databases.list_schemas(database, password, cancel)]
        return [CatalogName(name, databases.quote_name(database.type, name), kind.lower()) for name, kind in found]

    @property
    def catalog_source(self) -> Database | None:
        return self.database if self.database.name else None

    @property
    def dialect(self) -> str:
        return self.database.type

    @property
    def zone(self) -> str:
        return self.database.timezone

    @property
    def local_file(self) -> str:
        return self.database.name if self.database.is_file else ""

    @property
    def facts(self) -> dict[str, str]:
        return super().facts | {"Looks back": f"{self.incremental_days:,} day{'s' * (self.incremental_days != 1)}"}
