"""The DuckDB instance of one read, which reaches only that read's files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hull_tui.cancel import Cancel
from hull_tui.errors import HullError, storage_hint
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.store.session import THREADS, Session


@contextmanager
def file_session(folder: Path, readable: list[str], zone: str, cancel: Cancel) -> Iterator[Session]:
    import duckdb

    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "enable_external_file_cache": False,
        "threads": THREADS,
        "memory_limit": "300MB",
        "temp_directory": str(folder / "spill"),
    }
    if not duckdb.__version__.startswith("1."):
        config["disabled_optimizers"] = "type_pushdown"  # it moves a TRY_CAST into the CSV reader, which then fails
    try:
        with duckdb.connect(config=config) as connection, cancel.stopping(connection.interrupt):
            connection.execute(f"""
                SET enable_progress_bar = false;
                SET TimeZone = {literal(zone)};
                SET Calendar = 'gregorian';
                SET allowed_directories = [{literal(str(folder))}];
                SET allowed_paths = [{", ".join(map(literal, readable))}];
                SET allowed_configs = ['memory_limit', 'threads'];
                SET enable_external_access = false;
                SET lock_configuration = true""")
            yield Session(connection, cancel)
    except duckdb.Error as error:
        reason = str(error).splitlines()[0]
        raise HullError(f"The file could not be read: {reason}", storage_hint(reason)) from error
