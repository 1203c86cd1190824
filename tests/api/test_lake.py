"""What is refused before anything is moved. The lake itself is tested in tests/lake."""

import gzip
from pathlib import Path

import duckdb
import pytest

from hull_tui.api.lake import LakeChoice
from hull_tui.cancel import Cancel
from hull_tui.errors import HullError, UsageError
from hull_tui.hub.storage.lake.connection import EXTENSIONS_VARIABLE
from tests import lakes
from tests.driver import Driver

URL = "postgres://hull:hunter2@127.0.0.1:1/lake"


@pytest.fixture(autouse=True)
def hubs_start_in_files(monkeypatch):
    monkeypatch.setattr(Driver, "prepare", staticmethod(lambda workspace: None))


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        ({"catalog_url": "hunter2"}, "not a connection URL"),
        ({"catalog_url": "mysql://hull:hunter2@127.0.0.1/lake"}, "must be a PostgreSQL database"),
        ({"catalog_url": f"{URL}?sslmode=prefer"}, "cannot honour sslmode"),
        ({"password_env": "NAME"}, "not both"),
        ({"password_env": "hunter2!"}, "name of an environment variable"),
        ({"data_path": "gs://bucket"}, "must be a folder"),
        ({"data_path": "/tmp/a*"}, "cannot hold"),
        ({"data_path": "s3://bucket"}, "id of an access key"),
        ({"data_path": "s3://bucket", "s3_key_id": "key"}, "key's secret"),
        ({"s3_key_id": "key"}, "starts with s3://"),
    ],
)
def test_a_wrong_place_is_refused(space, tmp_path, typed, says):
    choice = LakeChoice(**{"catalog_url": URL, "data_path": str(tmp_path / "parquet")} | typed)
    with pytest.raises(UsageError, match=says) as refused:
        space.workspace.lake.move_in(choice, Cancel())
    assert "hunter2" not in str(refused.value)


def test_a_missing_extension_is_named_and_nothing_is_left(space, postgres, tmp_path, monkeypatch):
    monkeypatch.setenv(EXTENSIONS_VARIABLE, str(tmp_path / "none"))
    choice = LakeChoice(catalog_url=lakes.url_of(postgres), data_path=str(tmp_path / "parquet"))
    with pytest.raises(HullError, match="needs the extension ducklake"):
        space.workspace.lake.move_in(choice, Cancel())
    assert (space.workspace.lake.place().unused, space.rows("FROM users")) == ([], [])


@pytest.mark.skipif(duckdb.__version__ >= "2", reason="it needs a DuckDB that is not the newest")
def test_a_file_of_a_later_duckdb_is_not_called_damaged(space):
    later = gzip.decompress(Path(__file__).with_name("empty-of-duckdb-2.gz").read_bytes())
    (space.workspace.folder / "hub.duckdb").write_bytes(later)
    with pytest.raises(HullError, match=r"written by a newer DuckDB .* Nothing is damaged"):
        space.rows("FROM users")


@pytest.mark.skipif(duckdb.__version__ < "2", reason="it needs a DuckDB that writes a later version of the file")
def test_the_file_stays_in_the_version_that_the_lakes_duckdb_reads(space):
    space.rows("FROM users")
    with duckdb.connect(space.workspace.folder / "hub.duckdb") as hub:
        [(tags,)] = hub.execute("SELECT tags FROM duckdb_databases() WHERE database_name = 'hub'").fetchall()
    assert tags["storage_version"].startswith("v1.5")
