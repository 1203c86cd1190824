"""Saving a password or secret: its value goes to the keyring, and the journal learns only that it changed."""

from hull_tui.cancel import Cancel
from hull_tui.errors import SettingsError, UsageError
from hull_tui.journal.revisions import Revisions
from hull_tui.settings import secrets
from hull_tui.settings.diff import Change
from hull_tui.settings.model import Settings
from hull_tui.settings.secrets import Login


def store_password(name: str, settings: Settings, connector_id: str, password: str, cancel: Cancel) -> Login:
    login = settings.login(connector_id)
    if login is None:
        raise UsageError(f"{name} takes no password.")
    if login.variable:
        hint = "Clear that setting to use the keyring."
        raise SettingsError(f"The {login.noun} comes from {login.key}.", hint, login.key)
    secrets.store(login, settings.checked_secret(password), cancel)
    return login


def record_password(revisions: Revisions, login: Login, through: str, message: str) -> Change:
    """Note that the keyring has the login, and give a revision to the other connectors that share it."""
    had_one = revisions.has_login(login.account)
    change = Change(login.label, "(hidden)" if had_one else None, "(changed)")
    revisions.add_login(login.account)
    for name, settings in revisions.current(Settings).items():
        if name != through and settings.login(revisions.saved_id(name)) == login:
            revisions.add(name, settings, [change], message, f"It shares its login with {through}.")
    return change
