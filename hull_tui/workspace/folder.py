"""Where workspaces live."""

import os
from pathlib import Path

import platformdirs

from hull_tui.errors import SettingsError, UsageError
from hull_tui.settings.model import ConnectorSettings, Database, Settings, SqlImporter
from hull_tui.settings.readers import expanded

DEMO_MARK = "this-is-the-demo"
JOURNAL = "journal.sqlite"


def chosen_folder(option: Path | None = None) -> Path:
    """The user's own workspace: the one asked for, else HULL_WORKSPACE, else the default."""
    return option or Path(os.environ.get("HULL_WORKSPACE") or default_folder())


def default_folder() -> Path:
    return platformdirs.user_data_path("hull") / "workspace"


def demo_folder() -> Path:
    return platformdirs.user_data_path("hull") / "demo"


def prepare(folder: Path) -> Path:
    """Create the folder if need be, private to its owner."""
    folder = expanded(folder).absolute()
    # DuckDB would read these as a pattern, or as options.
    if not str(folder).isprintable() or set(folder.as_posix()) & set("*?[\\"):
        raise UsageError(f"Cannot use {folder} as a workspace.", "Choose a path of plain text, without *, ?, [ or \\.")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (folder / JOURNAL).exists():
            # A mistyped `--workspace .` must not lock others out of a folder that has another use.
            if any(
                not each.name.startswith(("journal.", "locks", DEMO_MARK, "lost+found", ".DS_"))
                for each in folder.iterdir()
            ):
                raise UsageError(f"{folder} has other files in it and is no workspace.", "Name a new or empty folder.")
            folder.chmod(0o700)
        (folder / "locks").mkdir(exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot use {folder} as a workspace: {error.strerror}.") from None
    return folder


def leaves_demo(demo: Path | None, database: Database) -> bool:
    """The demo reads only its own sample, so that real customers never mix with made-up ones."""
    return demo is not None and (database.type != "sqlite" or Path(database.name).parent != demo)


def check_stays_in_demo(demo: Path | None, settings: Settings | None) -> None:
    is_sample = isinstance(settings, SqlImporter) and not leaves_demo(demo, settings.database)
    if demo and isinstance(settings, ConnectorSettings) and not is_sample:
        raise SettingsError(
            "This is the demo workspace, and its made-up people must not mix with real data.",
            "Add this connector in your own workspace: run `hull` without `demo` or `--workspace`.",
        )
