"""Importing a file in one step, through a connector that is made for it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hull_tui.api.calls import OnProgress, ignore
from hull_tui.api.configuration import Configuration
from hull_tui.api.edit_rights import EditRights
from hull_tui.api.operations import operation
from hull_tui.api.uploads import source_of
from hull_tui.cancel import Cancel
from hull_tui.connectors.kind import ConnectorSettings
from hull_tui.connectors.registry import parse_connector
from hull_tui.connectors.runner import Runner
from hull_tui.errors import UsageError
from hull_tui.journal.runs import Run
from hull_tui.settings.declaration import flatten
from hull_tui.settings.model import Limits
from hull_tui.settings.parser import unused_name

_KIND = "file_importer"


class FileImports:
    def __init__(
        self, folder: Path, settings: Configuration, runner: Runner, sync: Callable[..., Run], rights: EditRights
    ) -> None:
        self._folder, self._rights = folder, rights
        self._settings, self._runner, self._sync = settings, runner, sync

    @operation("analyst")
    def connector_for(self, path: str, name: str, values: dict[str, str]) -> tuple[str, ConnectorSettings]:
        """A name and settings: those that this file was imported with before, if it was, with `values` on top."""
        from hull_tui.connectors.sources.file.paths import format_of, matching_files

        self._rights.check_path(path)  # first, as an error would tell which files there are
        format_of(matching_files(path))
        if fixed := sorted(values.keys() & {"kind", "path"}):
            raise UsageError(f"The {fixed[0]} cannot be set, since it follows from the file.")
        new = parse_connector({"kind": _KIND, **values, "path": path}).anchored(Path.cwd())
        given = {key: flatten(new)[key] for key in (*values, "path")}
        current = self._settings.current()
        saved = {each.name: flatten(it) for each in current.values() if (it := each.settings) and it.kind == _KIND}
        if not name:
            # Another file of the same name gets a connector of its own, or its rows would clear the first one's values.
            telling = given.keys() & {"path", "entity", "sheet"}
            alike = [
                other for other, each in saved.items() if self._origin(each, telling) == self._origin(given, telling)
            ]
            name = alike[0] if alike else free_name(path, [*current, Limits.kind])
        return name, parse_connector({"kind": _KIND, **saved.get(name, {}), **given})

    @operation("analyst", "run")
    def run(
        self,
        name: str,
        settings: ConnectorSettings,
        cancel: Cancel,
        dry: bool = False,
        on_progress: OnProgress = ignore,
    ) -> Run:
        """Save the connector and import its file. A dry run saves nothing."""
        if settings.kind != _KIND:
            raise UsageError(f"A {settings.kind} imports no file.")
        self._settings.apply({name: settings}, f"Import {settings.address}", dry_run=dry, force=True, cancel=cancel)
        if dry:
            return self._runner.run(name, 0, "sync", True, cancel, on_progress, settings.run)
        return self._sync(name, cancel, on_progress=on_progress)

    def _origin(self, values: dict[str, Any], keys: set[str]) -> dict[str, Any]:
        return {key: values[key] for key in keys} | {"path": source_of(self._folder, values["path"])}


def free_name(path: str, taken: list[str]) -> str:
    """A name for a file's connector that nothing has yet."""
    stem = Path(Path(path).name.removesuffix(".gz")).stem
    return unused_name(re.sub(r"[^\w-]+", "_", stem).strip("_-")[:60] or "file", taken)
