"""The PostgreSQL exporter: three tables that mirror the hub within a filter.

`layout` and `plans` decide what to send, `spool_files` takes it out of the hub, and `loader` writes it
meanwhile, on the thread of `sender`.
Only what reaches the warehouse loads the driver.
"""

from dataclasses import dataclass, field
from typing import ClassVar

from hull_tui.cancel import Cancel
from hull_tui.connectors.credentials import WithDatabase
from hull_tui.connectors.destinations.destination import Destination
from hull_tui.connectors.runner import Job
from hull_tui.databases.settings import Database
from hull_tui.errors import SettingsError
from hull_tui.hub.feed import Feed
from hull_tui.hub.store.commits import Outcome
from hull_tui.hub.store.session import Session
from hull_tui.journal import Journal
from hull_tui.settings.declaration import FILTERS, TARGET, setting
from hull_tui.settings.readers import Renames, Text


@dataclass(frozen=True, kw_only=True)
class PostgresExporter(WithDatabase, Destination):
    kind = "postgres_exporter"
    title, note, suggested_name = "Warehouse", "PostgreSQL tables", "warehouse"
    features = frozenset({"send", "connection_test", "permissions", "column_map"})
    required: ClassVar = {"database.name": "Name its database."}
    inherits_id = True  # the id only claims its tables, which its successor must be able to take over

    user_attributes: str | dict[str, str] = setting(
        "User attributes", Renames(), "all", FILTERS, "all, or only these: plan, crm/stage = stage."
    )
    account_attributes: str | dict[str, str] = setting(
        "Account attributes", Renames(), "all", FILTERS, "all, or only these: name, crm/tier = tier."
    )
    schema: str = setting("Schema", Text(), "public", TARGET, "Where the three tables go.")
    user_table: str = setting("User table", Text(), "hullusers", TARGET, "Created on first use.")
    account_table: str = setting("Account table", Text(), "hullaccounts", TARGET, "Created on first use.")
    event_table: str = setting("Event table", Text(), "hullevents", TARGET, "Created on first use.")
    database: Database = field(default_factory=Database)

    def __post_init__(self) -> None:
        if self.database.type != "postgres":
            raise SettingsError("The database type must be postgres for an exporter.", key="database.type")
        if self.database.search_path:
            hint = "Clear it, and name the schema of the three tables in schema (Schema)."
            raise SettingsError("An exporter takes no database.search_path.", hint, "database.search_path")
        names = {key: getattr(self, key) for key in ("schema", "user_table", "account_table", "event_table")}
        for key, name in names.items():
            if not 0 < len(name.encode()) <= 63:
                raise SettingsError(f"{key} must be a name of 1 to 63 bytes.", key=key)
        if len({self.user_table, self.account_table, self.event_table}) < 3:
            raise SettingsError("user_table, account_table and event_table must differ.", key="user_table")

    @classmethod
    def hidden_settings(cls, typed: dict[str, str]) -> set[str]:
        fixed = {"database.type": "postgres", "database.search_path": ""}  # they show if a pasted URL changed them
        return super().hidden_settings(typed) | {key for key, value in fixed.items() if typed[key] == value}

    def run(self, job: Job) -> Outcome:
        from hull_tui.connectors.destinations.postgres.delivery import deliver

        return deliver(job, self)

    def backlog(self, journal: Journal, session: Session, name: str) -> Feed:
        from hull_tui.connectors.destinations.postgres.next_delivery import backlog

        return backlog(journal, session, name, self)

    def column_map(self, journal: Journal, session: Session, name: str) -> list[tuple[str, str, str]]:
        from hull_tui.connectors.destinations.postgres.next_delivery import column_map

        return column_map(journal, session, name, self)

    def missing_rights(self, secret: str, cancel: Cancel) -> list[str]:
        from hull_tui.connectors.destinations.postgres.permissions import missing_rights

        return missing_rights(self, secret or None, cancel)

    def exports(self, entity: str, attribute: str) -> bool:
        chosen = self.chosen_attributes(entity)
        return super().exports(entity, attribute) and (chosen == "all" or attribute in map(str.lower, chosen))

    def needs(self, entity: str, attribute: str) -> bool:
        return self.chosen_attributes(entity) != "all" and self.exports(entity, attribute)

    @property
    def location(self) -> str:
        database, tables = self.database, f"{self.schema}.{self.user_table} and {self.event_table}"
        through = f", through {database.ssh.host}" if database.ssh.host else ""
        return (
            database.name and f"{tables} in {database.name} on {database.host}, port {database.effective_port}{through}"
        )

    def chosen_attributes(self, entity: str) -> str | dict[str, str]:
        """The word all, or the name that each chosen attribute is sent under."""
        return self.user_attributes if entity == "users" else self.account_attributes
