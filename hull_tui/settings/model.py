"""Every setting that hull has."""

import ipaddress
from dataclasses import dataclass, field
from typing import ClassVar

from hull_tui.settings.declaration import setting
from hull_tui.settings.readers import Choice, Flag, Text, Whole, Zone

QUERY, GENERAL, CONNECTION, LOGIN, SECURITY = "Query", "General", "Database Connection", "Database Login", "TLS and SSH"

ENGINES = {
    "postgres": "PostgreSQL",
    "redshift": "Redshift",
    "mysql": "MySQL or MariaDB",
    "mssql": "SQL Server",
    "sqlite": "SQLite",
}
DEFAULT_PORTS = {"postgres": 5432, "redshift": 5439, "mysql": 3306, "mssql": 1433}

_ENGINE = Choice(
    ENGINES, aliases=(("postgresql", "postgres"), ("mariadb", "mysql"), ("sqlserver", "mssql"), ("sqlite3", "sqlite"))
)
_TLS = Choice({"auto": "Verify, unless local", "verify": "Verify", "require": "Encrypt only", "off": "Off"})
_HOST = Text(
    pattern=r"/.*|\w[\w.\\-]*|[0-9a-fA-F.]*:[0-9a-fA-F.]*:[0-9a-fA-F:.]*",
    expected="a host name, an address or a socket path, without scheme, login or port",
)
_PORT = Whole(1, 65535, optional=True)
_VARIABLE = Text(pattern=r"[A-Za-z_][A-Za-z0-9_]*", expected="the name of an environment variable, not the password")


@dataclass(frozen=True, kw_only=True)
class Ssh:
    host: str = setting("SSH host", _HOST, "", SECURITY, "A bastion to tunnel through. Empty for none.", True)
    port: int | None = setting("SSH port", _PORT, None, SECURITY, "Empty for your SSH config's, else 22.", True)
    user: str = setting("SSH user", Text(), "", SECURITY, "Empty for your SSH config's.", True)
    key_file: str = setting("SSH key file", Text(), "", SECURITY, "Empty for your agent and default keys.", True)


@dataclass(frozen=True, kw_only=True)
class Database:
    type: str = setting("Database type", _ENGINE, "postgres", CONNECTION, "The kind of server.")
    host: str = setting("Host", _HOST, "localhost", CONNECTION, "A name, an address or a socket path.", True)
    port: int | None = setting("Port", _PORT, None, CONNECTION, "Empty for the engine's usual port.", True)
    name: str = setting("Database name", Text(), "", CONNECTION, "For SQLite, the path of the file.")
    timezone: str = setting("Time zone", Zone(), "UTC", CONNECTION, "The zone of values that carry none.")
    user: str = setting("User", Text(), "", LOGIN, "The login on the database server.", True)
    password_env: str = setting(
        "Password variable", _VARIABLE, "", LOGIN, "Read the password from this variable, not the keyring.", True
    )
    tls: str = setting("TLS", _TLS, "auto", SECURITY, "Whether to encrypt, and to check the certificate.", True)
    ca_file: str = setting("CA file", Text(), "", SECURITY, "Empty for the system's authorities.", True)
    ssh: Ssh = field(default_factory=Ssh)

    @property
    def effective_port(self) -> int:
        return self.port or DEFAULT_PORTS[self.type]

    @property
    def effective_tls(self) -> str:
        if self.tls != "auto":
            return self.tls
        if self.host.startswith("/"):
            return "off"
        try:
            local = ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            local = self.host.lower() == "localhost"
        return "off" if local and not self.ca_file else "verify"


@dataclass(frozen=True, kw_only=True)
class SqlImporter:
    kind: ClassVar[str] = "sql_importer"

    description: str = setting("Description", Text(multiline=True), "", GENERAL, "What this connector is for.")
    entity: str = setting(
        "Entity type",
        Choice(
            {"users": "Users", "accounts": "Accounts", "events": "Events"},
            aliases=(("user", "users"), ("account", "accounts"), ("event", "events")),
        ),
        "users",
        GENERAL,
        "What each row becomes.",
    )
    query: str = setting("Query", Text(multiline=True), "", QUERY, "One SELECT or WITH.")
    overwrite: bool = setting(
        "Overwrite", Flag(), True, GENERAL, "Use the SQL value in case of conflict. Off only fills gaps."
    )
    incremental_days: int = setting(
        "Incremental days", Whole(0, 36500), 5, GENERAL, "How far back :import_start_date reaches."
    )
    sync_enabled: bool = setting("Sync enabled", Flag(), False, GENERAL, "Include it in `hull sync --all`.")
    sync_interval_minutes: int = setting(
        "Sync interval (minutes)", Whole(1, 527040), 180, GENERAL, "How often it should run."
    )
    id_prefix: str = setting("ID prefix", Text(), "", GENERAL, "Put before external_id and account_id, such as crm:.")
    database: Database = field(default_factory=Database)


Settings = SqlImporter
CONNECTOR_KINDS: dict[str, type[Settings]] = {SqlImporter.kind: SqlImporter}
