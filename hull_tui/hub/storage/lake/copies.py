"""Copying a whole hub from a file to a lake or back, and checking the copy."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hull_tui.cancel import Cancel
from hull_tui.errors import HullError
from hull_tui.hub.sql.literals import literal, quoted
from hull_tui.hub.storage.folder import HubFolder
from hull_tui.hub.storage.lake import upkeep
from hull_tui.hub.storage.lake.address import Credentials, LakeAddress
from hull_tui.hub.storage.lake.connection import attached, in_catalog, lake_session
from hull_tui.hub.storage.lake.session import LakeSession
from hull_tui.hub.storage.lake.statistics import limit_bounds, start_statistics
from hull_tui.hub.store import schema
from hull_tui.hub.store.commits import head
from hull_tui.hub.store.schema import LAKE_ROW_GROUP
from hull_tui.hub.store.session import Session

Tables = dict[str, dict[str, str]]  # the SQL type of each column of each


def create(folder: HubFolder, lake: LakeAddress, credentials: Credentials, cancel: Cancel) -> None:
    """Make an empty lake."""
    with _opened(folder, lake, credentials, folder.spools, cancel, create=True) as session:
        session.run(f"CALL hub.set_option('parquet_row_group_size', {LAKE_ROW_GROUP})")
        limit_bounds(session, lake.name)


def copy_to_lake(folder: HubFolder, lake: LakeAddress, credentials: Credentials, cancel: Cancel) -> None:
    """Fill a new lake from the hub's file, which must be closed."""
    with _opened(folder, lake, credentials, folder.path, cancel) as session:
        session.run(f"ATTACH {literal(str(folder.file))} AS file (READ_ONLY)")
        _copy(session, "file")
        start_statistics(session, [each for each in _tables(session, "file") if not session.any(f"file.store.{each}")])
        _check(session, "file")


def copy_to_file(folder: HubFolder, lake: LakeAddress, file: Path, cancel: Cancel) -> int:
    """Make a new file of a lake that nobody writes. Returns the number of its newest commit."""
    with _opened(folder, lake, lake.credentials(cancel), file.parent, cancel) as on_lake:
        session = Session(on_lake.cursor, cancel)
        session.run(f"ATTACH {literal(str(file))} AS file; USE file")
        _copy(session, "hub")
        _check(session, "hub")
        newest = head(session)
        session.run("CHECKPOINT file; USE hub; DETACH file")
    return newest


def destroy(folder: HubFolder, lake: LakeAddress, credentials: Credentials, cancel: Cancel) -> None:
    """Delete a lake's files and its schema, however much of them is there."""
    with _opened(folder, lake, credentials, folder.spools, cancel, create=True) as session:
        with session.transaction():
            for table in _tables(session, "hub"):
                session.run(f"DROP TABLE store.{table}")
        upkeep.delete_unused_files(session, orphans_too=True)
        in_catalog(session, f"DROP SCHEMA {lake.name} CASCADE")


def check_opens(folder: HubFolder, lake: LakeAddress, credentials: Credentials, cancel: Cancel) -> None:
    with _opened(folder, lake, credentials, folder.spools, cancel) as session:
        session.run("FROM store.hub")


@contextmanager
def _opened(
    folder: HubFolder, lake: LakeAddress, credentials: Credentials, reach: Path, cancel: Cancel, create: bool = False
) -> Iterator[LakeSession]:
    """A session on an instance of its own, which may also use the folder `reach`."""
    if create and not lake.is_on_s3:
        Path(lake.files).mkdir(mode=0o700, parents=True, exist_ok=True)
    with (
        folder.spill_folder() as spill,
        attached(lake, credentials, spill, [reach], create) as connection,
        lake_session(connection, lake, credentials, cancel) as session,
    ):
        yield session


def _copy(session: Session, source: str) -> None:
    """Fill the session's database, which is empty, from the one named `source`."""
    tables = _tables(session, source)
    session.make_room(max(map(len, tables.values())))
    with session.transaction():
        schema.create(session)
        made = _tables(session, session.one("SELECT current_database()"))
        for table, types in tables.items():
            new = [
                f"{quoted(name)} {schema.STAMP if name.endswith('_stamp') else sql_type}"
                for name, sql_type in types.items()
                if name not in made.get(table, ())
            ]
            if table not in made:
                session.define(f"CREATE TABLE store.{table} ({', '.join(new)})")
            elif new:
                session.define("; ".join(f"ALTER TABLE store.{table} ADD COLUMN {each}" for each in new))
    session.run("DELETE FROM store.hub")
    for table in tables:
        session.run(f"INSERT INTO store.{table} BY NAME FROM {source}.store.{table}")
    with session.transaction():
        for entity in schema.ENTITIES.values():
            schema.create_view(session, entity)


def _check(session: Session, source: str) -> None:
    for table, types in _tables(session, source).items():
        digest = f"SELECT count(*), sum(hash({', '.join(map(quoted, types))})) FROM"
        if session.run(f"{digest} store.{table}") != session.run(f"{digest} {source}.store.{table}"):
            raise HullError(f"The copy of the hub's table {table} differs from the original.", "The hub is as it was.")


def _tables(session: Session, database: str) -> Tables:
    tables: Tables = {}
    for table, column, sql_type in session.run(f"""
        SELECT table_name, column_name, data_type FROM duckdb_columns()
        WHERE database_name = '{database}' AND schema_name = 'store' ORDER BY table_name, column_index"""):
        tables.setdefault(table, {})[column] = sql_type
    return tables
