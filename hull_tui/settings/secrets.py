"""Passwords and secrets, which live in the system keyring or the environment and nowhere else."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hull_tui.cancel import Cancel
from hull_tui.detached import detached
from hull_tui.errors import HullError, SettingsError
from hull_tui.messages import Remedy

_SERVICE = "hull"
_PATIENCE_SECONDS = 60  # long enough to answer a desktop's unlock dialog
_PROBE_SECONDS = 2


@dataclass(frozen=True)
class Login:
    """Where one password or secret is kept."""

    account: str  # its name in the keyring
    variable: str  # the environment variable that is used instead, if any
    key: str  # the setting that names that variable
    noun: str
    remedy: Remedy = "enter_secret"  # for putting it in the keyring

    @property
    def is_needed(self) -> bool:
        """Whether nothing works without it. A database may let its users in without a password."""
        return self.noun == "secret"

    @property
    def label(self) -> str:
        return self.noun[0].upper() + self.noun[1:]

    @property
    def without_keyring(self) -> str:
        return f"Unlock or install one, or put the {self.noun} in an environment variable and name that in {self.key}."


def how_to_enter(login: Login) -> tuple[str, Remedy | None]:
    """A hint and a remedy for giving a password or secret, in the way that works for this login on this machine."""
    if login.variable:
        return f"Put the {login.noun} in the environment variable that {login.key} names.", None
    if _has_keyring():
        return f"The {login.noun} comes from the keyring, or from {login.key}.", login.remedy
    return f"There is no system keyring, so put the {login.noun} in an environment variable named in {login.key}.", None


def from_environment(login: Login) -> str:
    if login.variable not in os.environ:
        # The name is left out: people paste the password itself there.
        hint = "Export it before starting hull, or clear that setting to use the keyring."
        raise SettingsError(f"The environment variable that {login.key} names is not set.", hint, login.key)
    return os.environ[login.variable]


def from_keyring(login: Login, cancel: Cancel) -> str:
    password = _ask_keyring(lambda keyring: keyring.get_password(_SERVICE, login.account), login, cancel)
    if password is None:
        message = f"The keyring no longer has the {login.noun} for {login.account}."
        raise HullError(message, remedy=login.remedy, name="NAME")
    return password


def store(login: Login, password: str, cancel: Cancel) -> None:
    def set_and_read_back(keyring: Any) -> Any:
        keyring.set_password(_SERVICE, login.account, password)
        return keyring.get_password(_SERVICE, login.account)

    if _ask_keyring(set_and_read_back, login, cancel) != password:
        raise HullError(f"The system keyring did not keep the {login.noun}.", login.without_keyring)


def forget(login: Login, cancel: Cancel) -> None:
    def delete(keyring: Any) -> None:
        if keyring.get_password(_SERVICE, login.account) is not None:
            keyring.delete_password(_SERVICE, login.account)

    _ask_keyring(delete, login, cancel)


def _ask_keyring(call: Callable[[Any], str | None], login: Login, cancel: Cancel) -> str | None:
    """Call the keyring within a time limit, since a locked one can block for ever."""

    def ask() -> str | None:
        try:
            import keyring

            return call(_without_plain_files(keyring.get_keyring()))
        except Exception as error:  # each backend has errors of its own
            raise HullError(
                f"There is no usable system keyring ({type(error).__name__}).", login.without_keyring
            ) from None

    too_late = HullError(f"The system keyring did not answer in {_PATIENCE_SECONDS} s.", login.without_keyring)
    return detached(ask, cancel, (_PATIENCE_SECONDS, too_late))


def _has_keyring() -> bool:
    def probe() -> bool:
        import keyring

        return bool(_without_plain_files(keyring.get_keyring()).priority > 0)

    try:
        return detached(probe, Cancel(), (_PROBE_SECONDS, HullError("The system keyring did not answer.")))
    except Exception:  # each backend has errors of its own
        return False


def _without_plain_files(backend: Any) -> Any:
    """The first backend that is not of keyrings.alt, which would quietly use a readable file."""
    from keyring.errors import NoKeyringError

    for each in getattr(backend, "backends", [backend]):
        if not type(each).__module__.startswith("keyrings.alt"):
            return each
    raise NoKeyringError
