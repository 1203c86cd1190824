"""Filling an edit's database settings all at once: from a connection URL, or from a named database."""

from hull_tui.api.forms import OPTIONAL_SETTINGS, Database
from hull_tui.api.values import Settings
from hull_tui.tui.state.edit import Edit, form_values

USE = "database.use"


def fill_from_url(edit: Edit, found: dict[str, object], password: str | None) -> None:
    # What the URL leaves out goes back to its default, so that nothing lingers from another server.
    defaults = form_values(Database())
    keys = {"host", "port", "name", "user", *found}
    if found.get("host", defaults["host"]) != edit.values()["database.host"]:
        keys |= {"tls", "ca_file", *OPTIONAL_SETTINGS}
    for key in keys:
        edit.set(f"database.{key}", str(found.get(key, defaults[key])))
    edit.password = password or ""
    if password:
        edit.set("database.password_env", "")


def use_named_database(edit: Edit, name: str, named: Settings | None) -> None:
    """Take a named database's settings, so that tests and previews use them before they are saved."""
    values = form_values(named) if named else {}
    for key, text in (values | {USE: name}).items():
        if key.startswith("database."):
            edit.set(key, text)
    edit.password = ""
