"""The settings that say which database to reach, and how."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from hull_tui.databases.engine import OPTIONAL_SETTINGS, Engine
from hull_tui.databases.engines import ENGINES
from hull_tui.errors import SettingsError
from hull_tui.settings.declaration import setting
from hull_tui.settings.readers import VARIABLE, Choice, Text, Whole, Zone, anchored, is_loopback
from hull_tui.settings.secrets import Login

CONNECTION, LOGIN, SECURITY = "Database Connection", "Database Login", "TLS and SSH"

_ENGINE = Choice(
    {name: engine.title for name, engine in ENGINES.items()},
    {alias: name for name, engine in ENGINES.items() for alias in engine.aliases},
)
_TLS = Choice(
    {
        "auto": "Verify, unless local",
        "verify": "Verify",
        "verify-ca": "Verify the authority only",
        "require": "Encrypt only",
        "off": "Off",
    },
    {"verify-full": "verify", "disable": "off"},
)
_HOST = Text(
    pattern=r"/.*|\w[\w.\\-]*|[0-9a-fA-F.]*:[0-9a-fA-F.]*:[0-9a-fA-F:.]*",
    expected="a host name, an address or a socket path, without scheme, login or port",
)
_DATABASE_NAME = Text(
    pattern=r"(?i)(?!.*(://|;\s*(password|pwd)\s*=)).*", expected="a name or a file's path, not a URL"
)
_SCHEMA = r'"(?:[^"]|"")+"|[^\s,"]+'
_SCHEMAS = Text(pattern=rf"({_SCHEMA})(\s*,\s*({_SCHEMA}))*", expected='names with commas, such as app, "Old data"')
_PORT = Whole(1, 65535, optional=True)


@dataclass(frozen=True, kw_only=True)
class Ssh:
    host: str = setting("SSH host", _HOST, "", SECURITY, "A bastion to tunnel through. Empty for none.", True)
    port: int | None = setting("SSH port", _PORT, None, SECURITY, "Empty for your SSH config's, else 22.", True)
    user: str = setting("SSH user", Text(), "", SECURITY, "Empty for your SSH config's.", True)
    key_file: str = setting("SSH key file", Text(), "", SECURITY, "Empty for your agent and default keys.", True)


@dataclass(frozen=True, kw_only=True)
class Database:
    # Saving copies that database's settings into the other fields, so a revision has all that its runs used.
    use: str = setting(
        "Named database", Text(), "", CONNECTION, "One that connectors share, in place of its own.", role="analyst"
    )
    type: str = setting("Database type", _ENGINE, "postgres", CONNECTION, "The kind of server.")
    host: str = setting("Host", _HOST, "localhost", CONNECTION, "A name, an address or a socket path.", True)
    port: int | None = setting("Port", _PORT, None, CONNECTION, "Empty for the engine's usual port.", True)
    name: str = setting("Database name", _DATABASE_NAME, "", CONNECTION, "For SQLite, the path of the file.")
    search_path: str = setting(
        "Search path", _SCHEMAS, "", CONNECTION, "The schemas of tables that name none. Empty for the server's.", True
    )
    timezone: str = setting("Time zone", Zone(), "UTC", CONNECTION, "The zone of values that carry none.")
    user: str = setting("User", Text(), "", LOGIN, "The login on the database server.", True)
    password_env: str = setting(
        "Password variable", VARIABLE, "", LOGIN, "Read the password from this variable, not the keyring.", True
    )
    tls: str = setting("TLS", _TLS, "auto", SECURITY, "Whether to encrypt, and to check the certificate.", True)
    ca_file: str = setting("CA file", Text(), "", SECURITY, "Empty for the system's authorities.", True)
    client_cert_file: str = setting("Client certificate", Text(), "", SECURITY, "If the server asks for one.", True)
    client_key_file: str = setting("Client key", Text(), "", SECURITY, "Empty if the certificate's file has it.", True)
    ssh: Ssh = field(default_factory=Ssh)

    def __post_init__(self) -> None:
        for key in OPTIONAL_SETTINGS:
            if getattr(self, key) and key not in self.engine.optional_settings:
                raise SettingsError(f"{self.title} takes no database.{key}.", "Clear it.", f"database.{key}")
        if self.client_key_file and not self.client_cert_file:
            message = "A client key needs its certificate, in database.client_cert_file."
            raise SettingsError(message, key="database.client_cert_file")
        if self.client_cert_file and self.tls == "off":
            raise SettingsError("A client certificate needs TLS, but database.tls is off.", key="database.tls")
        if self.tls == "verify-ca" and not self.ca_file:
            # Anybody can get a certificate from a public authority.
            message = "To verify only the authority, name that authority's file in database.ca_file."
            raise SettingsError(message, key="database.ca_file")

    @property
    def engine(self) -> Engine:
        return ENGINES[self.type]

    @property
    def schemas(self) -> list[str]:
        """The names on the search path. As in SQL, one without quotes is in lower case."""
        names = re.findall(_SCHEMA, self.search_path)
        return [name[1:-1].replace('""', '"') if name.startswith('"') else name.lower() for name in names]

    @property
    def effective_port(self) -> int:
        return self.port or self.engine.default_port or 0

    @property
    def effective_tls(self) -> str:
        if self.tls != "auto":
            return self.tls
        if self.host.startswith("/"):
            return "off"
        return "off" if is_loopback(self.host) and not (self.ca_file or self.client_cert_file) else "verify"

    @property
    def is_file(self) -> bool:
        return self.engine.is_file

    @property
    def title(self) -> str:
        """The engine's name, for people."""
        return self.engine.title

    @property
    def address(self) -> str:
        """The file's name, or the user, host, port and database, for display."""
        if self.is_file:
            return Path(self.name).name
        return f"{self.user}@{self.host}:{self.effective_port}/{self.name}".removeprefix("@")

    @property
    def login(self) -> Login | None:
        """The key under which its password is kept. Connectors share it, and an edited host never gets it."""
        if self.is_file:
            return None
        through = f" via {self.ssh.host.lower()}" if self.ssh.host else ""
        account = f"{self.type}://{self.user}@{self.host.lower()}:{self.effective_port}{through}"
        return Login(account, self.password_env, "database.password_env", "password")

    def anchored(self, folder: Path) -> Self:
        """A copy with its relative paths counted from `folder`."""
        return replace(
            self,
            name=anchored(self.name, folder) if self.is_file else self.name,
            ca_file=anchored(self.ca_file, folder),
            client_cert_file=anchored(self.client_cert_file, folder),
            client_key_file=anchored(self.client_key_file, folder),
            ssh=replace(self.ssh, key_file=anchored(self.ssh.key_file, folder)),
        )
