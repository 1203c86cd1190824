import os
import time
from contextlib import nullcontext

import pytest

from hull_tui.connectors.sources import row_filter
from hull_tui.hub.bulk_merge.unchanged_rows import StoredDigests
from hull_tui.hub.storage.lake.connection import EXTENSIONS_VARIABLE
from tests import lakes, servers
from tests.driver import Driver


def pytest_configure(config):
    os.environ[EXTENSIONS_VARIABLE] = str(lakes.EXTENSIONS)  # so that DuckDB downloads none, in a fixture of any scope
    config.addinivalue_line("markers", "one_way(way, reason): a front's test that runs only locally, or only served")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Keeps every test off the real keyring and data folder, in a local zone that is not UTC."""
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.setenv("HULL_WORKSPACE", str(tmp_path / "workspace"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.delenv("HULL_SERVER", raising=False)
    monkeypatch.delenv("HULL_TOKEN", raising=False)
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    time.tzset()


@pytest.fixture(scope="session")
def postgres_server():
    with servers.postgres_server() as server:
        yield server


@pytest.fixture(scope="session")
def mysql_server():
    with servers.mysql_server() as server:
        yield server


@pytest.fixture(scope="session", autouse=True)
def storage():
    """With HULL_TEST_STORAGE=lake, the hub of every Driver is in a lake."""
    with lakes.for_every_driver() if lakes.IS_ON else nullcontext():
        yield


@pytest.fixture
def postgres(postgres_server):
    """An empty database, with `.sql(text)`, `.settings` and `.database`."""
    with postgres_server.new_database() as source:
        yield source


@pytest.fixture
def mysql(mysql_server):
    """The same on MariaDB."""
    with mysql_server.new_database() as source:
        yield source


@pytest.fixture
def space(tmp_path):
    """A workspace that imports from SQLite."""
    driver = Driver(tmp_path)
    yield driver
    driver.workspace.close()


@pytest.fixture
def pg_space(space, postgres):
    """A workspace that imports from the `postgres` database."""
    space.database = postgres.settings
    return space


@pytest.fixture
def skips(monkeypatch):
    """Has even the smallest import skip rows. The list gains how many profiles each attempt at that skips."""
    counts, count = [], StoredDigests.count_skipped
    monkeypatch.setattr(row_filter, "FEWEST_ROWS", 0)
    monkeypatch.setattr(row_filter, "MOST_PASSING", 1000)
    monkeypatch.setattr(StoredDigests, "count_skipped", lambda self: (counts.append(count(self)), counts[-1])[1])
    return counts


@pytest.fixture
def team(space):
    """The workspace of `space`, served on loopback. See tests/team.py."""
    from tests.team import team_of

    with team_of(space.workspace) as served:
        yield served
