"""A consistent copy of a workspace."""

import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from hull_tui.api import alerts
from hull_tui.api.calls import OnWait
from hull_tui.api.configuration import Configuration
from hull_tui.api.folder import DEMO_MARK, HUB, JOURNAL, prepare
from hull_tui.cancel import Cancel
from hull_tui.connectors.kind import ConnectorSettings
from hull_tui.connectors.registry import restore
from hull_tui.errors import HullError, UsageError, hub_faults_explained
from hull_tui.hub import Hub
from hull_tui.hub.store.session import connect, session_on
from hull_tui.journal import Journal
from hull_tui.settings.declaration import build, flatten
from hull_tui.settings.model import Settings
from hull_tui.settings.readers import expanded


def back_up(journal: Journal, hub: Hub, target: Path, cancel: Cancel, on_wait: OnWait) -> None:
    target = expanded(target)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise UsageError(f"{target} is not empty.", "Name a new or empty folder.")
    with hub.session(cancel, on_wait=on_wait):
        pass  # a hub that is lost must not become a backup that looks good
    target = prepare(target)
    try:
        _copy(journal, hub, target, cancel, on_wait)
    except BaseException:
        # It was empty, and must be so for the next try.
        for path in target.iterdir():
            (path.rmdir if path.is_dir() else path.unlink)()
        raise


def _copy(journal: Journal, hub: Hub, target: Path, cancel: Cancel, on_wait: OnWait) -> None:
    # The journal gets its name last, so that a copy which was cut short does not pass for a workspace.
    draft = target / "unfinished-journal.sqlite"
    with hub.copied_to(target, cancel, on_wait):
        journal.copy_to(draft)
    _check_blocks(target / HUB, cancel)
    with closing(Journal(draft, restore)) as copy:
        copy.members.drop_tokens()  # or restoring it would let in those who were removed since
        settings = Configuration(copy, None, lambda _: None)
        if (hub.folder.path / DEMO_MARK).exists():
            _copy_demo(hub.folder.path, target, copy, settings)
        for name in (name for name, each in copy.revisions.current(Settings).items() if each.section == "connectors"):
            settings.set_active(name, False, "Deactivate in the backup", "So that the copy never runs by itself.")
        if alerts.are_on(copy):
            silent = replace(copy.revisions.limits(), alerts=False)
            settings.save(
                silent.kind, silent, "Turn alerts off in the backup", base=settings.newest(silent.kind).number
            )
        # Closing does it too but hides a failure, and the renamed file would then lack these revisions.
        copy.checkpoint()
    draft.with_suffix(".lock").unlink(missing_ok=True)
    draft.rename(target / JOURNAL)


def _check_blocks(file: Path, cancel: Cancel) -> None:
    """Read every column of the copy, since DuckDB notices a damaged block only when it reads it."""
    import duckdb

    columns = "SELECT table_name, count(*) FROM duckdb_columns() WHERE schema_name = 'store' GROUP BY 1"
    with hub_faults_explained():
        try:
            connection = connect(file, file.parent / "spool")
        except duckdb.Error as error:
            raise HullError(f"Cannot open the copy of the hub: {str(error).splitlines()[0]}") from error
        with connection, session_on(connection, cancel) as session:
            for table, width in session.run(columns):
                session.make_room(width)
                session.run(f"SELECT bit_xor(hash(COLUMNS(*))) FROM store.{table}")


def _copy_demo(demo: Path, target: Path, copy: Journal, settings: Configuration) -> None:
    """Give the copy the demo's samples, since it is a demo too, and may read only those in its own folder."""
    shutil.copy(demo / DEMO_MARK, target)
    moved = {}
    for name, importer in copy.revisions.current(ConnectorSettings).items():
        if (sample := Path(importer.local_file)).parent == demo:
            if sample.is_file():
                shutil.copy(sample, target)
            values = {
                key: str(target / sample.name) if each == str(sample) else each
                for key, each in flatten(importer).items()
            }
            moved[name] = build(type(importer), values)
    settings.apply(moved, "Read the backup's own sample", force=True)
