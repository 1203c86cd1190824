"""Finding a database's password."""

from hull_tui.cancel import Cancel
from hull_tui.journal import Journal
from hull_tui.settings import secrets
from hull_tui.settings.model import Database


def password_for(journal: Journal, database: Database, cancel: Cancel) -> str | None:
    if database.type == "sqlite":
        return None
    if database.password_env:
        return secrets.from_environment(database)
    # The keyring is asked only for what was put there, so a server without passwords needs none.
    if journal.revisions.has_login(secrets.account(database)):
        return secrets.from_keyring(database, cancel)
    return None
