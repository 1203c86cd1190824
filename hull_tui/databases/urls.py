"""Reading a pasted connection URL."""

import re
from urllib.parse import unquote

from hull_tui.errors import UsageError
from hull_tui.settings.model import ENGINE_ALIASES, ENGINES

_TYPES = {engine: engine for engine in ENGINES} | ENGINE_ALIASES
_TLS = {
    **dict.fromkeys(["verify-full", "verify-ca", "verify_identity", "verify_ca", "strict", "true", "yes"], "verify"),
    **dict.fromkeys(["require", "required"], "require"),
    **dict.fromkeys(["disable", "disabled", "false", "no"], "off"),
}
# What libpq, MySQL's connectors, JDBC and ODBC call each setting, in lower case.
_OPTIONS = {
    "host": ("host", "unix_socket", "socket"),
    "port": ("port",),
    "name": ("dbname", "database", "databasename"),
    "user": ("user", "username"),
    "password": ("password",),
    "tls": ("sslmode", "ssl-mode", "ssl_mode", "ssl", "encrypt"),
    "ca_file": ("sslrootcert", "ssl-ca", "ssl_ca"),
}
# People paste a bare @ in a password or an option. The login ends at the first @ that a well-formed rest follows.
_LOGIN_AND_REST = re.compile(
    r"""(?: (?P<login> [^/:?]*? (?: :.*? )? ) @ )??
        (?P<rest> (?: \[[^\]]*\] | [^@/:?]* ) (?: :\d+ )? (?: /[^@?]* )? (?: \?[\w.-]* (?: [=&].* )? )? )""",
    re.VERBOSE,
)
_JDBC_PROPERTY = re.compile(r";([^;=]*)=(?:\{((?:[^}]|\}\})*)\}|([^;]*))")  # a value in braces may hold a ;


def parse_url(url: str) -> tuple[dict[str, object], str | None]:
    """The database settings that the URL gives, and its password."""
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    # No message quotes the URL, as it may hold a password.
    refusal = UsageError("That is not a connection URL.", "One looks like postgres://user:password@host:5432/name.")
    text, properties = url.strip().strip("'\"").removeprefix("jdbc:"), {}
    if text.startswith("sqlserver://") and "@" not in text.partition(";")[0]:
        listed = _JDBC_PROPERTY.findall(text)
        properties = {name.strip().lower(): braced.replace("}}", "}") or bare for name, braced, bare in listed}
        text = text.partition(";")[0]
    try:
        parsed = make_url(_with_ats_escaped(text))
    except (ArgumentError, ValueError):
        raise refusal from None
    if not (engine := _TYPES.get(parsed.get_backend_name().lower())):
        raise refusal

    options = {name.lower(): values[-1] for name, values in parsed.normalized_query.items()} | properties
    found = {
        "host": unquote(parsed.host or ""),
        "port": str(parsed.port or ""),
        "name": parsed.database or "",
        "user": parsed.username or "",
        "password": parsed.password or "",
    }
    found |= {key: options[name] for key, names in _OPTIONS.items() for name in names if name in options}
    found["tls"] = _TLS.get(found.get("tls", "").lower(), "")
    if found["tls"] == "verify" and options.get("trustservercertificate", "").lower() in ("true", "yes"):
        found["tls"] = "require"
    if found.get("ca_file") == "system":
        del found["ca_file"]
    if engine == "postgres" and found["host"].endswith(
        (".redshift.amazonaws.com", ".redshift-serverless.amazonaws.com")
    ):
        engine = "redshift"

    password, port = found.pop("password"), found.pop("port")
    settings: dict[str, object] = {"type": engine, **{key: value for key, value in found.items() if value}}
    if port:
        if not (port.isdecimal() and len(port) <= 5 and 0 < int(port) < 65536):
            raise refusal
        settings["port"] = int(port)
    return settings, password or None


def _with_ats_escaped(url: str) -> str:
    """Or SQLAlchemy would put a part of the password in a setting, which is shown and saved."""
    scheme, mark, address = url.partition("://")
    if not (parts := _LOGIN_AND_REST.fullmatch(address)):
        return url
    return scheme + mark + "@".join(part.replace("@", "%40") for part in parts.groups() if part is not None)
