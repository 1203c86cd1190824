"""The role that saving or trying out settings takes, which follows from how they differ from what is set up."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hull_tui.api.folder import UPLOADS
from hull_tui.connectors.kind import Template
from hull_tui.connectors.named_database import USE, NamedDatabase
from hull_tui.journal.revisions import Revisions
from hull_tui.roles import ROLES, Role, current_member, require
from hull_tui.settings.declaration import build, declared, flatten
from hull_tui.settings.model import Settings

# With a login that has too many rights, these read the database server's files, or run SQL that is given as text.
_READS_FILES = re.compile(
    r"""(?ix) (?<![a-z_])(?: pg_read_\w*file\w* | pg_ls_\w+ | pg_stat_file | pg_\w*file_(?:settings|rules|mappings)
    | lo_import | query_to_xml\w* | ts_stat | ts_rewrite | load_file | openrowset | opendatasource | openquery
    | fn_\w*file\w* | dblink\w* ) \b | \bu&" """
)


class EditRights:
    def __init__(self, revisions: Revisions, workspace: Path | None) -> None:
        self._revisions = revisions
        self._uploads = workspace / UPLOADS if workspace else None

    def check_edits(self, edits: Mapping[str, Settings | None]) -> None:
        """Refuse unless the current member may make every one of these changes. An edit of None removes."""
        if current_member().may("admin"):
            return
        current = self._revisions.current(Settings)
        changed = {name: each for name, each in edits.items() if each != current.get(name)}
        if needs := [need for name, each in changed.items() for need in self._needs(name, each, current)]:
            require(*max(needs, key=lambda need: ROLES.index(need[0])))

    def check_use(self, name: str, settings: Settings) -> None:
        """Refuse unless the member could save these settings, before anything is read with them."""
        require(settings.least_role, f"Trying out a {settings.kind}")
        self.check_edits({name: settings})

    def check_saved(self, name: str, settings: Settings) -> None:
        """The same, but anybody may use what was once saved under the name."""
        if not current_member().may("admin") and all(each.settings != settings for each in self._revisions.of(name)):
            self.check_use(name, settings)

    def check_path(self, path: str) -> None:
        if not self._is_upload(path):
            require("admin", "Naming a path on the server")

    def usable(self, templates: list[Template]) -> list[Template]:
        """The templates that the member can finish. Below admin, one for each named database replaces the engines'."""
        member = current_member()
        if member.may("admin"):
            return templates
        allowed = [each for each in templates if member.may(each.settings.least_role)]
        models = dict.fromkeys(type(each.settings) for each in allowed if USE in flatten(each.settings))
        return [
            Template(name, database.database.title, f"{name}_users", build(model, _database(database) | {USE: name}))
            for model in models
            for name, database in self._revisions.current(NamedDatabase).items()
        ] + [each for each in allowed if type(each.settings) not in models]

    def _needs(self, name: str, new: Settings | None, current: Mapping[str, Settings]) -> Iterator[tuple[Role, str]]:
        old = current.get(name)
        for each in filter(None, (old, new)):
            yield each.least_role, f"{'Changing' if old and new else 'Adding' if new else 'Removing'} {name}"
        if new is None:
            return
        is_new = type(old) is not type(new)
        before, after = flatten(type(new)() if is_new else old), flatten(new)
        if database := _database(new):
            if not any(database == _database(each) for each in current.values() if _lends_database(each)):
                yield "admin", f"Giving {name} a database that no admin has set up"
            query = after.get("query", "")
            is_saved_so = old and (database, query) == (_database(old), before.get("query"))
            if not is_saved_so and (found := _READS_FILES.search(query)):
                yield "admin", f"A query with {found[0]}"
        elif is_new and new.login(""):
            yield "admin", f"Giving {name} a secret"
        for setting in declared(type(new)):
            value = after[setting.key]
            if value == before[setting.key] or setting.key in database:
                continue
            if not (setting.takes_upload and self._is_upload(value)):
                yield setting.role, f"Changing {setting.key} of {name}"

    def _is_upload(self, path: str) -> bool:
        """Whether it can match only the files of one upload, and so none that a colleague has yet to import."""
        if self._uploads is None or ".." in Path(path).parts or self._uploads not in Path(path).parents:
            return False
        parts = Path(path).relative_to(self._uploads).parts
        return len(parts) > 2 and all(map(str.isalnum, parts[:2]))


def _database(settings: Settings) -> dict[str, Any]:
    """All that says where and how it connects. The name of a named database does not, since its values are copied."""
    return {key: value for key, value in flatten(settings).items() if key.startswith("database.") and key != USE}


def _lends_database(settings: Settings) -> bool:
    """An exporter's own database was set up to be written to, not to be read by analysts."""
    return settings.kind == NamedDatabase.kind or "import" in settings.features
