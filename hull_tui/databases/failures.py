"""Saying at which step a connection failed, and what to try."""

import re

from hull_tui.errors import HullError
from hull_tui.settings.model import Database

PERMISSION_HINT = "Ask the database's administrator to grant this user the permission, or read something else."


class UnreachableError(HullError):
    """No server takes the connection at present."""


class ConnectionLostError(HullError):
    def __init__(self, detail: str) -> None:
        super().__init__(
            f"The connection to the database was lost: {sentence(detail)}",
            "Check the network and the server's log, then try again.",
        )


# Drivers give most connection faults only as text. The first pattern that matches names the step.
# Numbers in square brackets are MySQL's and SQL Server's, which hold in any language.
_STEPS = (
    ("name", r"failed to resolve host|could not translate host|open failed.*(not known|name resolution|nodename)"),
    ("busy", r"system is (starting up|shutting down|in recovery)|too many (clients|connections)|\[(1040|40613)\]"),
    ("permission", r"permission denied for database|not permitted to log in|\[(1044|1130|916)\]"),
    ("database", r'database ".*" does not exist|no such database|\[(1049|911|4060)\]'),
    ("login", r'authentication failed|no password supplied|role ".*" does not exist|\[(1045|1698|18456)\]'),
    ("permission", r"pg_hba\.conf"),
    ("tls", r"\b(ssl|tls)\b|certificate|\[3159\]"),
    ("port", r"refused|timed out|timeout expired|no route|unreachable|no such file|open failed|\[20009\]"),
)


def connection_failure(database: Database, detail: str, step: str = "") -> HullError:
    step = step or next((step for step, pattern in _STEPS if re.search(pattern, detail, re.IGNORECASE)), "")
    place = database.host if database.host.startswith("/") else f"{database.host}, port {database.effective_port}"
    user = f'"{database.user}"' if database.user else "the default user"
    what, hint = {
        "name": (f'The host name "{database.host}" was not found', "Check its spelling, and your VPN or DNS."),
        "port": (
            f"Nothing answers at {place}",
            "Check the host and port, that the server is running, and that no firewall is in the way.",
        ),
        "busy": (f"The server at {place} takes no connections now", "Try again in a moment."),
        "tls": (f"TLS with {database.host} failed", _TLS_HINTS[database.effective_tls]),
        "login": (
            f"The login as {user} was refused",
            "Check the user, and enter the password again with `hull login NAME` or in the Database Login form.",
        ),
        "database": (
            f'The database "{database.name}" could not be opened',
            "Check the database name, and that this user may use it.",
        ),
        "permission": (
            f"The server gives {user} no permission to connect",
            "Ask its administrator for access to this database from this machine. The server may also demand TLS.",
        ),
        "": (f"Could not connect to {place}", "Check the database type, the port and the TLS setting."),
    }[step]
    error = UnreachableError if step in ("name", "port", "busy", "") else HullError
    return error(f"{what}: {sentence(detail)}", hint)


_TLS_HINTS = {
    "verify": "Name the server's authority in ca_file (CA file), and use the host name on its certificate."
    ' tls = "require" encrypts without checking; "off" suits a server that has no TLS.',
    "require": 'Turn TLS on in the server, or set tls = "off" on a network that you trust.',
    "off": 'The server demands TLS: set tls = "verify".',
}


def sentence(text: str) -> str:
    """A driver's or server's words on one line, with a full stop."""
    text = " ".join(text.split())
    return text if text.endswith((".", "?", "!")) else f"{text}."
