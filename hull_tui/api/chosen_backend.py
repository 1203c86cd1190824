"""Which workspace a front works on, and the connection to a server that is kept between launches.

The first of these decides: a folder that is given, HULL_SERVER, HULL_WORKSPACE, the saved connection, the default
folder. A token is kept under its server's URL, and HULL_TOKEN goes only to HULL_SERVER.
"""

import os
from pathlib import Path

from hull_tui.api.backend import Backend, LocalBackend
from hull_tui.api.folder import chosen_folder, default_folder
from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.errors import HullError, NotAllowedError, UsageError
from hull_tui.roles import Member
from hull_tui.settings import secrets


class MissingTokenError(NotAllowedError):
    """A server is chosen, and this machine has no token for it."""

    @property
    def url(self) -> str:
        return str(self.as_message().facts["url"])


def open_backend(folder: Path | None = None) -> Backend:
    if folder or not (url := chosen_server()):
        return LocalBackend(Workspace(chosen_folder(folder)))
    url = server_url(url)
    if not (token := _variable("HULL_TOKEN") or _saved_token(url)):
        raise MissingTokenError(
            f"There is no token for {url}.", "Set HULL_SERVER and HULL_TOKEN.", remedy="connect", url=url
        )
    return _server_backend(url, token)


def chosen_server() -> str:
    """The server that is used unless a folder is given. Empty for a workspace on this machine."""
    if url := server_in_environment():
        return url
    if _variable("HULL_WORKSPACE"):
        return ""
    if _variable("HULL_TOKEN"):  # a script whose HULL_SERVER is unset must not change another workspace
        raise UsageError("HULL_TOKEN is set, but HULL_SERVER is not.", "Set both, or neither.")
    return saved_server()


def server_url(typed: str) -> str:
    """The one spelling of a server's address."""
    from hull_tui.api.remote.connection import checked_url

    return checked_url(typed)


def server_in_environment() -> str:
    return _variable("HULL_SERVER")


def token_in_environment(url: str) -> str:
    """HULL_TOKEN, unless HULL_SERVER says that it is another server's."""
    return _variable("HULL_TOKEN") if server_url(server_in_environment() or url) == url else ""


def log_in(url: str, token: str) -> tuple[Backend, Member]:
    """The server's backend, and whose token this is, if the server takes it."""
    backend = _server_backend(url, token)
    try:
        return backend, backend.workspace.me()
    except HullError:
        backend.close()
        raise


def save_connection(url: str, token: str, cancel: Cancel) -> str:
    """Use this server from now on. Returns a warning if a variable will overrule that."""
    try:
        secrets.store(_login(url), token.strip(), cancel)
    except HullError as error:
        cancel.check()
        raise HullError(error.message, "Unlock or install one, or set HULL_SERVER and HULL_TOKEN.") from None
    if (before := saved_server()) not in ("", url):
        secrets.forget(_login(before), cancel)
    _file().parent.mkdir(parents=True, exist_ok=True)
    _file().write_text(f"{url}\n", "utf-8")
    if other := server_in_environment():
        return "" if server_url(other) == url else f"HULL_SERVER is set, so hull uses {other} until you unset it."
    folder = _variable("HULL_WORKSPACE")
    return folder and f"HULL_WORKSPACE is set, so hull uses {folder} and not the server until you unset it."


def forget_connection(cancel: Cancel) -> str:
    """Forget the saved server and its token, but not its drafts. Returns its URL, or nothing if there was none."""
    if url := saved_server():
        _file().unlink()
        secrets.forget(_login(url), cancel)
    return url


def saved_server() -> str:
    try:
        return _file().read_text("utf-8", "replace").strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""


def _server_backend(url: str, token: str) -> Backend:
    from hull_tui.api.server_backend import ServerBackend

    return ServerBackend(url, token)


def _saved_token(url: str) -> str:
    if url != saved_server():
        return ""
    try:
        return secrets.from_keyring(_login(url), Cancel())
    except HullError as error:
        raise MissingTokenError(error.message, "Set HULL_SERVER and HULL_TOKEN.", remedy="connect", url=url) from None


def _login(url: str) -> secrets.Login:
    return secrets.Login(f"the server {url}", "", "HULL_TOKEN", "token")


def _file() -> Path:
    return default_folder().with_name("server")


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
