from dataclasses import dataclass, replace
from pathlib import Path

import duckdb
import pytest

from hull_tui.api.lake import LakeChoice
from hull_tui.cancel import Cancel
from tests import lakes
from tests.driver import Driver, files_holding
from tests.servers import Source


def pytest_ignore_collect():
    """These need the environment that `make test-lake` makes."""
    return not lakes.IS_ON or None


@dataclass
class Site:
    """A place for a lake: an empty catalog, and a folder or a bucket."""

    database: Source
    choice: LakeChoice
    scratch: Path

    def take(self, space):
        return space.workspace.lake.move_in(self.choice, Cancel())

    def files(self):
        """Every file of the store, after a download if it is a bucket."""
        if not self.choice.s3_endpoint:
            return [file for file in Path(self.choice.data_path).rglob("*") if file.is_file()]
        client, files = lakes.s3_client(self.choice.s3_endpoint), []
        listed = client.list_objects_v2(Bucket="hub", Prefix=self.choice.data_path.removeprefix("s3://hub/"))
        for each in listed.get("Contents", []):
            files.append(self.scratch / Path(each["Key"]).name)
            client.download_file("hub", each["Key"], files[-1])
        return files

    def files_holding(self, text):
        """Those that have it in a row or in their own statistics, whichever snapshot they belong to."""
        with duckdb.connect() as connection:
            return [
                file
                for file in self.files()
                if text.encode() in file.read_bytes()
                or text
                in str(connection.execute("SELECT COLUMNS(*)::VARCHAR FROM read_parquet(?)", [str(file)]).fetchall())
            ]

    def catalog_files_holding(self, text):
        """The server's own files, which have dead rows and its log too."""
        self.database.sql("CHECKPOINT")
        return files_holding(text, self.database.server.socket)

    def schemas(self):
        return [name for (name,) in self.database.sql("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'hull%'")]

    def count(self, table):
        return self.database.sql(f"SELECT count(*) FROM {self.schemas()[0]}.{table}")[0][0]


@pytest.fixture(autouse=True)
def hubs_start_in_files(monkeypatch):
    monkeypatch.setattr(Driver, "prepare", staticmethod(lambda workspace: None))


@pytest.fixture(scope="session")
def s3():
    with lakes.s3_server() as (url, _):
        yield url


@pytest.fixture
def site(postgres, tmp_path):
    (scratch := tmp_path / "downloads").mkdir()
    return Site(postgres, LakeChoice(catalog_url=lakes.url_of(postgres), data_path=str(tmp_path / "parquet")), scratch)


def in_bucket(site, endpoint, monkeypatch):
    monkeypatch.setenv("S3_SECRET", lakes.S3_SECRET)
    login = {"s3_endpoint": endpoint, "s3_key_id": lakes.S3_KEY, "s3_secret_env": "S3_SECRET"}
    return replace(site, choice=replace(site.choice, data_path=f"s3://hub/{site.database.name}", **login))


@pytest.fixture(params=["folder", "s3"])
def any_site(request, site, monkeypatch):
    return in_bucket(site, request.getfixturevalue("s3"), monkeypatch) if request.param == "s3" else site
