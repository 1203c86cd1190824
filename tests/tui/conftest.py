import inspect
import sqlite3
from contextlib import closing
from dataclasses import replace

import keyring
import pytest
from keyring.backend import KeyringBackend

from hull_tui.api import server_backend
from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.connectors.sources.sql import SqlImporter
from hull_tui.databases.settings import Database
from hull_tui.tui import main_screen
from hull_tui.tui.query import tab
from tests.tui import driver
from tests.ways import run_each_way

QUERY = "SELECT id AS external_id, email, name\nFROM people"


def pytest_generate_tests(metafunc):
    if inspect.iscoroutinefunction(metafunc.function):  # the others start no app
        run_each_way(metafunc)


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(main_screen, "REFRESH_SECONDS", 0.25)
    monkeypatch.setattr(tab, "PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(server_backend, "POLL_SECONDS", 0.25)


@pytest.fixture(autouse=True)
def way(request, monkeypatch):
    monkeypatch.setattr(driver, "WAY", getattr(request, "param", "local"))
    return driver.WAY


@pytest.fixture
def workspace(tmp_path):
    with closing(Workspace(tmp_path / "workspace")) as opened:
        yield opened


@pytest.fixture
def shop(workspace, tmp_path):
    """A workspace with one connector, `people`, that has not run."""
    path = tmp_path / "shop.sqlite"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute('CREATE TABLE people (id INTEGER, email TEXT, name TEXT, "Home Town" TEXT)')
        rows = [(1, "ada@x.example", "Ada", ""), (None, None, "Nobody", None)]
        rows += [(number, f"p{number}@x.example", f"Person {number}", "Oslo") for number in range(2, 151)]
        database.executemany("INSERT INTO people VALUES (?, ?, ?, ?)", rows)
    add(workspace, "people", Database(type="sqlite", name=str(path)), QUERY)
    return workspace


class MemoryKeyring(KeyringBackend):
    priority = 0

    def __init__(self):
        self.passwords = {}

    def get_password(self, service, account):
        return self.passwords.get(account)

    def set_password(self, service, account, password):
        self.passwords[account] = password

    def delete_password(self, service, account):
        del self.passwords[account]


@pytest.fixture
def vault(monkeypatch):
    backend = MemoryKeyring()
    monkeypatch.setattr(keyring, "get_keyring", lambda: backend)
    return backend


def add(workspace, name, database, query, **settings):
    workspace.settings.save(name, SqlImporter(database=database, query=query, **settings), f"Add {name}", base=0)


def change(workspace, name, message, **settings):
    newest = workspace.settings.newest(name)
    workspace.settings.save(name, replace(newest.settings, **settings), message, base=newest.number)


def saved(workspace, name="people"):
    return workspace.settings.newest(name).settings


def imported(shop, name, query, **settings):
    add(shop, name, saved(shop).database, query, **settings)
    assert shop.sync(name, Cancel()).status == "ok"


def rows(workspace, sql):
    with workspace._hub.session(Cancel()) as session:
        return session.run(sql)
