"""The errors that drivers raise, and the wording of a failed connection."""

import re

from hull_tui.databases.settings import Database
from hull_tui.errors import HullError, QueryError
from hull_tui.settings import secrets

PERMISSION_HINT = "Ask the database's administrator to grant this user the permission, or read something else."


class UnavailableError(HullError):
    """No server takes the connection at present."""


class BusyError(UnavailableError):
    """The server answers, but takes no connections for the moment."""


class ThrottledError(BusyError):
    """Azure is short of resources, or wakes a paused database. That can take a minute."""


class ContentionError(QueryError):
    """The server gave the query up in favour of other work, as in a deadlock or on a standby."""


class TimeLimitError(QueryError):
    """The server stopped the query at a limit of its own."""


class ConnectionLostError(HullError):
    def __init__(self, detail: str) -> None:
        hint = "Check the network and the server's log, then try again."
        super().__init__(f"The connection to the database was lost: {sentence(detail)}", hint)


# Drivers give most connection faults only as text. The first match names the step, and an engine's own go first.
_STEPS = (
    ("name", r"failed to resolve host|could not translate host|open failed.*(not known|name resolution|nodename)"),
    ("tls", r"\b(ssl|tls)\b|certificate"),
    ("port", r"refused|timed out|timeout expired|no route|unreachable|no such file|open failed"),
)
_PASSING: dict[str, type[HullError]] = {
    **dict.fromkeys(["name", "port", ""], UnavailableError),
    "busy": BusyError,
    "throttled": ThrottledError,
}
_AUTHORITIES = {
    ".rds.amazonaws.com": "Amazon RDS has it at https://truststore.pki.rds.amazonaws.com/global/global-bundle.pem.",
    **dict.fromkeys([".supabase.co", ".supabase.com"], "Supabase has it in the dashboard, in the database's settings."),
}


def connection_failure(database: Database, detail: str, step: str = "") -> HullError:
    """The error that says at which step a connection failed, and what to try. `detail` is the driver's text."""
    steps = database.engine.failure_steps + _STEPS
    step = step or next((step for step, pattern in steps if re.search(pattern, detail, re.IGNORECASE)), "")
    server = database.host if database.host.startswith("/") else f"{database.host}, port {database.effective_port}"
    user = f'"{database.user}"' if database.user else "the default user"
    what, hint = {
        "firewall": (
            f"The firewall of {database.host} keeps this machine out",
            "Allow this machine's address in the server's network rules, or go through an SSH host that they allow.",
        ),
        "throttled": (f"The server at {server} is busy, or is waking the database", "Try again in a minute."),
        "expired": (f"The password of {user} has expired", "Set a new one in the database's own client."),
        "locked": (f"The account of {user} is locked", "Ask the database's administrator to unlock it."),
        "certificate": (
            f"The login as {user} by client certificate failed",
            "Name this user's files in client_cert_file and client_key_file. Only you may be able to read the key.",
        ),
        "name": (f'The host name "{database.host}" was not found', "Check its spelling, and your VPN or DNS."),
        "port": (
            f"Nothing answers at {server}",
            "Check the host and port, that the server is running, and that no firewall is in the way.",
        ),
        "busy": (f"The server at {server} takes no connections now", "Try again in a moment."),
        "tls": (f"TLS with {database.host} failed", _tls_hint(database, detail)),
        "login": (f"The login as {user} was refused", database.engine.login_hint),
        "database": (
            f'The database "{database.name}" could not be opened',
            "Check the database name, and that this user may use it.",
        ),
        "permission": (
            f"The server gives {user} no permission to connect",
            "Ask its administrator to let this user in from this machine, in any firewall too. It may also demand TLS.",
        ),
        "": (f"Could not connect to {server}", "Check the database type, the port and the TLS setting."),
    }[step]
    entering, remedy = (
        secrets.how_to_enter(database.login) if step in ("login", "expired") and database.login else ("", None)
    )
    return _PASSING.get(step, HullError)(
        f"{what}: {sentence(detail)}", f"{hint} {entering}".strip(), remedy=remedy, name="NAME"
    )


def _tls_hint(database: Database, detail: str) -> str:
    if database.effective_tls == "off":
        return 'The server demands TLS: set tls = "verify".'
    if database.effective_tls == "require" or re.search("(not|n't) support (it|SSL)", detail):
        return 'Turn TLS on in the server, or set tls = "off" on a network that you trust.'
    if re.search("mismatch|does not match host name|could not get server's host name", detail):
        return 'Use the host name on its certificate. If that has none, set tls = "verify-ca" and a ca_file (CA file).'
    where = next((where for ending, where in _AUTHORITIES.items() if database.host.lower().endswith(ending)), "")
    if not where:
        where = "Get it from the server's administrator, or from the provider's console, as on Cloud SQL."
        where += database.engine.authority_hint
    name = ' If the certificate does not name the host, also set tls = "verify-ca".'
    name = name if database.effective_tls == "verify" else ""
    return f"Name the file of the server's authority in ca_file (CA file). {where}{name}"


def sentence(text: str) -> str:
    """A driver's or server's words on one line, with a full stop."""
    text = " ".join(text.split())
    return text if text.endswith((".", "?", "!")) else f"{text}."
