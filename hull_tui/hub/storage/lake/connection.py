"""Opening a lake in a DuckDB instance, and wording its failures."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from hull_tui.cancel import Cancel
from hull_tui.errors import CommitError, HullError, UnstorableError, storage_hint
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.storage.lake.address import Credentials, LakeAddress
from hull_tui.hub.storage.lake.session import LakeSession
from hull_tui.hub.store.lake_faults import is_catalog_fault, is_unstorable
from hull_tui.hub.store.session import CONFIG, confine, session_on

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

EXTENSIONS_VARIABLE = "HULL_DUCKDB_EXTENSIONS"

_LIBPQ = {
    "application_name": "hull",
    "connect_timeout": "10",
    "gssencmode": "disable",  # libpq would prefer it to TLS
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
}
_CATALOG_REASON = re.compile(r"(?:FATAL|ERROR):  (.+)|(?<=failed: )(?!FATAL).+|server closed the .+|could not .+")


@contextmanager
def attached(
    lake: LakeAddress, credentials: Credentials, spill: Path, folders: Sequence[Path], create: bool = False
) -> Iterator["DuckDBPyConnection"]:
    """An instance with the lake as the database `hub`, which reaches nothing else but `folders`."""
    import duckdb

    config: dict[str, Any] = CONFIG | {"temp_directory": str(spill), "allow_persistent_secrets": False}
    config["dynamic_or_filter_threshold"] = 250  # a join with so few keys reads only their row groups
    if extensions := os.environ.get(EXTENSIONS_VARIABLE):
        config["extension_directory"] = extensions
    with duckdb.connect(config=config) as connection:
        for name in ("ducklake", "postgres_scanner", *(["httpfs"] if lake.is_on_s3 else [])):
            _load(connection, name, may_install=not extensions)
        with faults_explained(lake, credentials):
            if lake.is_on_s3:
                _log_in_to_s3(connection, lake, credentials)
            if create:  # so that a store which refuses leaves no schema. The file goes as an orphan.
                connection.execute(f"COPY (SELECT 1) TO {literal(f'{lake.files}probe.parquet')} (USE_TMP_FILE false)")
            # With no retry, a transaction commits only onto the very snapshot that it has read. That is the fence:
            # two writers collide on the next snapshot's key, or on the statistics of the table of commits.
            # Inlined rows would put customers' data in the catalog.
            connection.execute(f"""
                SET GLOBAL ducklake_max_retry_count = 0;
                CREATE SECRET catalog (TYPE postgres, PASSWORD {literal(credentials.password)});
                ATTACH {literal(f"ducklake:postgres:{_connection_string(lake)}")} AS hub (
                    DATA_PATH {literal(lake.files)}, METADATA_SCHEMA {literal(lake.name)}, META_SECRET 'catalog',
                    DATA_INLINING_ROW_LIMIT 0, CREATE_IF_NOT_EXISTS {create})""")
            confine(connection, [lake.files, *map(str, folders)])
        yield connection


@contextmanager
def lake_session(
    connection: "DuckDBPyConnection", lake: LakeAddress, credentials: Credentials, cancel: Cancel
) -> Iterator[LakeSession]:
    with ExitStack() as stack:
        stack.enter_context(faults_explained(lake, credentials))
        session = LakeSession(stack.enter_context(session_on(connection, cancel)).cursor, cancel)
        session.run("USE hub")
        yield session


def in_catalog(session: LakeSession, statements: str) -> None:
    """Have PostgreSQL itself run the statements, as the session's last."""
    # With the lake as its database the call would read the catalog too, and wait for its own locks there.
    session.run(f"USE memory; CALL postgres_execute('__ducklake_metadata_hub', {literal(statements)})")


@contextmanager
def faults_explained(lake: LakeAddress, credentials: Credentials) -> Iterator[None]:
    """Say whether the catalog or the store has failed, and why. DuckLake's own words may quote customers' data."""
    import duckdb

    try:
        yield
    except duckdb.Error as error:
        raise _explained(lake, credentials, error, HullError) from None
    except HullError as error:
        if type(error) not in (HullError, CommitError) or not isinstance(error.__cause__, duckdb.Error):
            raise
        raise _explained(lake, credentials, error.__cause__, type(error)) from None


def _explained(lake: LakeAddress, credentials: Credentials, cause: Exception, kind: type[HullError]) -> HullError:
    import duckdb

    def told(what: str, reason: str) -> HullError:
        for secret in filter(None, (credentials.password, credentials.s3_secret)):
            reason = reason.replace(secret, "(hidden)")
        return kind(f"{what} failed: {reason.rstrip('.')}.", storage_hint(reason))

    text = str(cause)
    first = text.partition("\n")[0]
    if re.search(r"ERROR: .*(ducklake_snapshot_pkey|could not serialize access)", text):
        hint = "Nothing was written. Only one workspace may use a lake: see that no copy of this one does."
        return HullError("Another writer has changed the lake meanwhile.", hint)
    if "Existing DuckLake at metadata catalog" in first:
        hint = "Restore a backup of the workspace."
        return HullError(f"The catalog {lake.server} has no lake {lake.name}.", hint)
    if is_unstorable(cause):
        return UnstorableError()
    if is_catalog_fault(cause):
        found = _CATALOG_REASON.search(text)
        return told(f"The lake's catalog {lake.server}", (found[1] or found[0]) if found else "the connection was lost")
    if isinstance(cause, duckdb.IOException) and (lake.name in first or "HTTP" in first):
        return told(f"The lake's store {lake.data_path}", first)
    return told("The hub", first)


def _load(connection: "DuckDBPyConnection", name: str, may_install: bool) -> None:
    import duckdb

    try:
        try:
            connection.load_extension(name)
        except duckdb.IOException:
            if not may_install:
                raise
            connection.install_extension(name)
            connection.load_extension(name)
    except duckdb.Error as error:
        reason = str(error).splitlines()[0].rstrip(".")
        hint = f"Without the internet, install it in a folder of extensions, and name that in {EXTENSIONS_VARIABLE}."
        raise HullError(
            f"The lake needs the extension {name} for DuckDB {duckdb.__version__}: {reason}.", hint
        ) from None


def _log_in_to_s3(connection: "DuckDBPyConnection", lake: LakeAddress, credentials: Credentials) -> None:
    options = {"KEY_ID": lake.s3_key_id, "SECRET": credentials.s3_secret, "REGION": lake.s3_region, "SCOPE": lake.files}
    if lake.s3_endpoint:
        url = urlsplit(lake.s3_endpoint)
        options |= {"ENDPOINT": url.netloc, "URL_STYLE": "path", "USE_SSL": str(url.scheme == "https").lower()}
    connection.execute(f"CREATE SECRET (TYPE s3, {', '.join(f'{k} {literal(v)}' for k, v in options.items())})")


def _connection_string(lake: LakeAddress) -> str:
    escaped = {key: re.sub(r"(['\\])", r"\\\1", value) for key, value in (_LIBPQ | lake.catalog).items()}
    return " ".join(f"{key}='{value}'" for key, value in escaped.items())
