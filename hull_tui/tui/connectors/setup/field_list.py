"""Which fields a form has: the declared settings, and a name, a connection URL and a password where they belong."""

from dataclasses import replace

from hull_tui.api.forms import CONNECTION, LOGIN, Setting, Text, declared
from hull_tui.tui.state.edit import Edit

# Fields that are not settings.
NAME = Setting("Name", Text(), "", "Connector", "What lists and commands call it, such as app_users.", False, "name")
URL = Setting(
    "Connection URL", Text(), "", CONNECTION, "Paste one to fill the form. It is not kept.", False, "connection_url"
)
PASSWORD = Setting("Password", Text(), "", LOGIN, "Kept in the system keyring once you save.", True, "password")


def field_list(edit: Edit) -> list[Setting]:
    """The fields in order, without the query, which has an editor of its own."""
    name = NAME if edit.saved.section == "connectors" else replace(NAME, form=NAME.label)
    settings = [name] if edit.is_new else []
    for each in declared(type(edit.saved)):
        if each.key == "database.type":
            settings.append(URL)
        elif each.key.endswith("_env") and each.label.endswith(" variable"):
            settings.append(replace(PASSWORD, label=each.label.removesuffix(" variable"), form=each.form))
        settings.append(each)
    return [each for each in settings if each.key != "query"]
