"""Lakes for tests, and the switch that puts every test's hub in one."""

import os
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import duckdb
import httpx
import pytest

from hull_tui.api.lake import LakeChoice
from hull_tui.cancel import Cancel
from tests import servers
from tests.driver import Driver

IS_ON = os.environ.get("HULL_TEST_STORAGE") == "lake"
EXTENSIONS = Path(sys.prefix) / "duckdb-extensions"
S3_KEY, S3_SECRET = "hull-test-key", "hull-test-s3-secret"

only_in_a_file = pytest.mark.skipif(IS_ON, reason="it is about the hub's file")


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
    with servers.postgres_server() as server:

        def move(workspace):
            if not workspace.lake.place().catalog:
                # DuckDB reads the list of all tables in a database, so one for all lakes would get ever slower.
                database = server.empty_database()
                choice = LakeChoice(catalog_url=url_of(database), data_path=str(workspace.folder / "lake"))
                workspace.lake.move_in(choice, Cancel())

        with patch.object(Driver, "prepare", staticmethod(move)):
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
