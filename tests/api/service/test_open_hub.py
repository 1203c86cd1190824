"""A server keeps the hub's file open between reads, and that holds up nobody."""

from contextlib import closing

import pytest

from hull_tui.api import Cancel, profiles, service
from hull_tui.api.workspace import Workspace
from tests.driver import files_holding, values
from tests.team import team_of


@pytest.fixture
def laptop(space, monkeypatch):
    monkeypatch.setattr(service, "_OPEN_SECONDS", 3600)
    space.load("users", values("external_id email", ("1", "ada@example.com")))
    with team_of(space.workspace) as team:
        yield team.connect()
    assert space.workspace._hub.file._connection is None


def test_another_process_gets_its_turn_and_its_change_is_seen(space, laptop):
    laptop.profiles.find("1", Cancel())
    assert space.workspace._hub.file._connection
    space.save_importer("users", values("external_id", ("2",)), "more")
    with closing(Workspace(space.workspace.folder)) as other:
        assert other.sync("more", Cancel()).status == "ok"
    assert laptop.profiles.find("2", Cancel()) == ("users", 2)


def test_an_erasure_rewrites_the_file_at_once(space, laptop):
    _, hull_id = laptop.profiles.find("1", Cancel())
    assert laptop.removals.erase(hull_id, Cancel()).traces is None
    assert "hub.duckdb" not in str(files_holding("ada@example.com", space.workspace.folder))


def test_a_look_up_sees_one_moment_though_a_merge_commits_meanwhile(space, laptop, monkeypatch):
    space.load("users", values("external_id", ("2",)), "more")
    read, before = profiles.read_profile, laptop.profiles.look_up("2", Cancel())

    def after_a_merge(*arguments):
        assert space.workspace.repairs.merge("users", 1, 2, Cancel()).status == "ok"
        return read(*arguments)

    monkeypatch.setattr(profiles, "read_profile", after_a_merge)
    assert laptop.profiles.look_up("2", Cancel()) == before
