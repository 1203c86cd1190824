"""Lakes for tests, and the switch that puts every test's hub in one."""

import os
import shutil
import sys
import tempfile
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import duckdb
import httpx

from hull_tui.api.folder import has_hub
from hull_tui.api.lake import LakeChoice
from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.hub.storage.folder import LAKE
from hull_tui.hub.storage.lake.address import LakeAddress
from tests import servers
from tests.driver import Driver

IS_ON = os.environ.get("HULL_TEST_STORAGE") == "lake"
EXTENSIONS = Path(sys.prefix) / "duckdb-extensions"
S3_KEY, S3_SECRET = "hull-test-key", "hull-test-s3-secret"


def install_extensions():
    """Install the copies that tests/lake/requirements.txt names. DuckDB loads one only with its makers' signature."""
    config = {"extension_directory": str(EXTENSIONS), "autoinstall_known_extensions": False}
    with duckdb.connect(config=config) as connection:
        for name in ("ducklake", "postgres_scanner", "httpfs"):
            package = Path(find_spec(f"duckdb_extension_{name}").submodule_search_locations[0])
            connection.install_extension(str(package / f"extensions/v{duckdb.__version__}/{name}.duckdb_extension"))


def url_of(database, user="postgres"):
    return f"postgres://{user}@{servers.HOST}:{database.server.port}/{database.name}"


@contextmanager
def for_every_driver():
    """The catalog has a server of its own, since some tests stop the one that they import from."""
    with servers.postgres_server() as server, tempfile.TemporaryDirectory() as folder:

        @cache
        def empty_lake():
            with closing(Workspace(Path(folder) / "workspace")) as workspace:
                choice = LakeChoice(catalog_url=url_of(server.empty_database()), data_path=f"{folder}/lake")
                workspace.lake.move_in(choice, Cancel())
                return LakeAddress.read(workspace.folder / LAKE)

        def put_in_a_lake(workspace):
            """Copying an empty lake takes a fraction of the time that a move does."""
            if has_hub(workspace.folder):
                return
            model, here = empty_lake(), workspace.folder.resolve()
            database = server.empty_database(f"TEMPLATE {model.catalog['dbname']}")
            catalog = model.catalog | {"dbname": database.name}
            lake = replace(model, catalog=catalog, data_path=str(here / "lake"), workspace=str(here))
            shutil.copytree(model.files, lake.files)
            database.sql(f"UPDATE {lake.name}.ducklake_metadata SET value = '{lake.files}' WHERE key = 'data_path'")
            lake.write(here / LAKE)
            with workspace._hub.session(Cancel(), writing=True) as session:
                session.run("UPDATE store.hub SET id = uuid()")

        with patch.object(Driver, "prepare", staticmethod(put_in_a_lake)):
            yield


@contextmanager
def s3_server(port=None):
    """moto's stand-in for S3, with the bucket `hub`. Yields its address and its process."""
    port = port or servers.free_port()
    url = f"http://{servers.HOST}:{port}"

    def make_bucket():
        try:
            httpx.put(f"{url}/hub", trust_env=False).raise_for_status()
        except httpx.TransportError as error:
            raise OSError from error

    command = [sys.executable, "-m", "moto.server", "--host", servers.HOST, "--port", str(port)]
    with servers.server_folder() as folder, servers.running(command, folder, make_bucket, user=None) as process:
        yield url, process


def s3_client(url):
    import boto3

    login = {"aws_access_key_id": S3_KEY, "aws_secret_access_key": S3_SECRET, "region_name": "us-east-1"}
    return boto3.client("s3", endpoint_url=url, **login)


if __name__ == "__main__":
    install_extensions()
