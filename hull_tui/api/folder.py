"""Where workspaces live."""

import os
from pathlib import Path

import platformdirs

from hull_tui.errors import IF_DAMAGED, IF_READ_ONLY, HullError, UsageError, storage_hint
from hull_tui.hub.storage.folder import FILE, LAKE
from hull_tui.settings.model import Settings
from hull_tui.settings.readers import expanded

DEMO_MARK = "this-is-the-demo"
HUB = FILE
JOURNAL = "journal.sqlite"
UPLOADS = "uploads"  # the files that members have sent to be imported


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
        names = {each.name for each in folder.iterdir()}  # once, as another process may be creating it too
        if JOURNAL not in names:
            _check_unused(folder, names)
            folder.chmod(0o700)
        for path in (folder, *(folder / name for name in sorted(names & {JOURNAL, HUB, "locks", "spool"}))):
            if not os.access(path, os.R_OK | os.W_OK):
                raise UsageError(f"{path} is read-only, and hull writes to a workspace even to read it.", IF_READ_ONLY)
        (folder / "locks").mkdir(exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot use {folder} as a workspace: {error.strerror}.", storage_hint(str(error))) from None
    return folder


def has_hub(folder: Path) -> bool:
    return (folder / HUB).exists() or (folder / LAKE).exists()


def _check_unused(folder: Path, names: set[str]) -> None:
    if names & {HUB, LAKE}:
        raise HullError(f"The journal {folder / JOURNAL} is missing, though its hub is there.", IF_DAMAGED)
    # A mistyped `--workspace .` must not lock others out of a folder that has another use.
    if any(not name.startswith(("journal.", "locks", DEMO_MARK, "lost+found", ".DS_")) for name in names):
        raise UsageError(f"{folder} has other files in it and is no workspace.", "Name a new or empty folder.")


def fits_the_demo(demo: Path, settings: Settings) -> bool:
    """Whether the demo takes these settings. It reads only its own sample, so that no real customer gets in."""
    if "export" in settings.features or settings.section not in ("connectors", "databases"):
        return True
    return Path(getattr(settings, "local_file", "")).parent == demo
