"""Passwords, which live in the system keyring or the environment and nowhere else."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from hull_tui.cancel import Cancel
from hull_tui.errors import HullError, SettingsError
from hull_tui.settings.model import Database

_SERVICE = "hull"
_PATIENCE_SECONDS = 60  # long enough to answer a desktop's unlock dialog
_REMEDY = (
    "Unlock or install a system keyring, or put the password in an environment variable"
    " and name that in database.password_env (Password variable)."
)


def account(database: Database) -> str:
    """Whose password it is. Connectors share it, and an edited host never gets it."""
    through = f" via {database.ssh.host.lower()}" if database.ssh.host else ""
    return f"{database.type}://{database.user}@{database.host.lower()}:{database.effective_port}{through}"


def from_environment(database: Database) -> str:
    if database.password_env not in os.environ:
        # The name is left out: people paste the password itself there.
        raise SettingsError(
            "The environment variable that database.password_env names is not set.",
            "Export it before starting hull, or clear that setting to use the keyring.",
            "database.password_env",
        )
    return os.environ[database.password_env]


def from_keyring(database: Database, cancel: Cancel) -> str:
    password = _ask_keyring(lambda keyring: keyring.get_password(_SERVICE, account(database)), cancel)
    if password is None:
        raise HullError(
            f"The keyring no longer has the password for {account(database)}.",
            "Enter it again, with `hull login NAME` or in the Database Login form.",
        )
    return password


def store(database: Database, password: str, cancel: Cancel) -> None:
    def set_and_read_back(keyring: Any) -> Any:
        keyring.set_password(_SERVICE, account(database), password)
        return keyring.get_password(_SERVICE, account(database))

    if _ask_keyring(set_and_read_back, cancel) != password:
        raise HullError("The system keyring did not keep the password.", _REMEDY)


def _ask_keyring(call: Callable[[Any], Any], cancel: Cancel) -> str | None:
    """A locked keyring can block for ever, so it gets a thread that can be left behind."""
    answer: Future[str | None] = Future()

    def ask() -> None:
        try:
            import keyring

            answer.set_result(call(_without_plain_files(keyring.get_keyring())))
        except Exception as error:  # each backend has errors of its own
            answer.set_exception(error)

    asking = threading.Thread(target=ask, name="hull-keyring", daemon=True)
    asking.start()
    for _ in range(_PATIENCE_SECONDS * 20):
        asking.join(0.05)
        cancel.check()
        if not answer.done():
            continue
        if error := answer.exception():
            raise HullError(f"There is no usable system keyring ({type(error).__name__}).", _REMEDY)
        return answer.result()
    raise HullError(f"The system keyring did not answer in {_PATIENCE_SECONDS} s.", _REMEDY)


def _without_plain_files(backend: Any) -> Any:
    """With keyrings.alt installed, keyring would quietly fall back to a readable file."""
    from keyring.errors import NoKeyringError

    for each in getattr(backend, "backends", [backend]):
        if not type(each).__module__.startswith("keyrings.alt"):
            return each
    raise NoKeyringError
