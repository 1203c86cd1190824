"""To a lake and back."""

import shutil
from contextlib import closing
from dataclasses import replace

import pytest

from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.errors import HullError, UsageError
from hull_tui.hub.storage.lake.session import LakeSession
from hull_tui.settings import secrets
from tests import lakes
from tests.driver import Driver, erase, files_holding, hull, values
from tests.faults.processes import dying_at
from tests.lake.conftest import in_bucket

EVERYTHING = "FROM users ORDER BY hull_id"


def people(plan="free"):
    return values("external_id email plan", ["u1", "ada@x.example", plan], ["u2", "bo@x.example", "team"])


def test_a_hub_moves_there_and_back_whole(space, any_site):
    wide = [f"c{number}" for number in range(55)]
    space.load("users", values(" ".join(["external_id", *wide]), ["u1", *range(55)]), "wide")
    space.load("users", people())
    space.load("events", values("external_id event timestamp total", ["u1", "Order", "2026-01-01", 1.5]))
    space.segment("paying", "plan = 'team'")
    before, events = space.rows(EVERYTHING), space.rows("FROM events")

    any_site.take(space)
    assert not (space.workspace.folder / "hub.duckdb").exists()
    assert (space.rows(EVERYTHING), space.rows("FROM events")) == (before, events)
    run = space.attempt("users", people("team"))
    assert space.column("SELECT external_id FROM users WHERE in_segment('paying') ORDER BY 1") == ["u1", "u2"]
    changed = space.rows(EVERYTHING)

    space.workspace.lake.move_out(Cancel())
    assert (any_site.files(), any_site.schemas(), space.rows(EVERYTHING)) == ([], [], changed)
    assert space.workspace.undo(run.id, Cancel()).status == "ok"
    assert space.column("SELECT plan FROM users ORDER BY external_id") == ["free", "team"]


def test_unchanged_rows_are_skipped_in_a_lake_and_after_it(space, site, skips):
    space.load("users", people())
    site.take(space)
    space.load("users", people())  # all are compared after a move, since a lake rejects some rows that a file takes
    assert space.load("users", people("team")) == {"updated": 1, "unchanged": 1}
    space.workspace.lake.move_out(Cancel())

    space.load("users", people("team"))
    assert space.load("users", people()) == {"updated": 1, "unchanged": 1}
    assert skips == [1, 1]


def test_the_commands_move_a_new_hub_and_an_open_workspace_follows(space, site):
    where = site.choice.catalog_url, site.choice.data_path
    assert "--yes" in hull("move-to-lake", *where, status=2).stderr
    assert "is in a lake" in hull("move-to-lake", *where, "--yes").stderr
    space.load("users", people())
    assert site.files_holding("ada@x.example")
    assert "in its file" in hull("move-to-file", "--yes").stderr
    assert space.column("SELECT count(*) FROM users") == [2]


@pytest.mark.parametrize("moment", ["storage.folder:HubFolder.switch", "storage.folder:HubFolder.remove_file"])
def test_a_kill_on_the_way_there_leaves_one_hub_and_no_copy_unnoticed(space, site, moment):
    space.source(f"CREATE TABLE people AS {people()}")  # so that the values are in no revision
    space.load("users", "SELECT * FROM people")
    before = space.rows(EVERYTHING)
    dying_at(f"hull_tui.hub.{moment}", "move-to-lake", site.choice.catalog_url, site.choice.data_path, "--yes")
    has_moved = moment.endswith("remove_file")
    assert (bool(space.workspace.lake.place().catalog), space.rows(EVERYTHING)) == (has_moved, before)
    traces = erase(space, "u1").traces
    if not has_moved:
        assert traces.remedy == "move_to_file"
        space.workspace.lake.move_out(Cancel())
    assert files_holding("ada@x.example", space.workspace.folder) + site.files_holding("ada@x.example") == []


def test_a_kill_on_the_way_back_leaves_the_lake_in_use(space, site):
    space.load("users", people())
    site.take(space)
    dying_at("hull_tui.hub.storage.folder:HubFolder.switch", "move-to-file", "--yes")
    assert space.workspace.lake.place().catalog
    assert space.column("SELECT count(*) FROM users") == [2]


def test_a_copy_that_differs_is_not_switched_to(space, site, monkeypatch):
    space.load("users", people())
    run = LakeSession.run
    lossy = "INSERT INTO store.users_0 BY NAME FROM file.store.users_0"
    monkeypatch.setattr(LakeSession, "run", lambda self, sql: run(self, f"{sql} LIMIT 1" if sql == lossy else sql))
    with pytest.raises(HullError, match="users_0 differs"):
        site.take(space)
    assert (site.files(), site.schemas(), space.column("SELECT count(*) FROM users")) == ([], [], [2])


def test_a_store_that_refuses_leaves_nothing_in_the_way(space, site, s3, monkeypatch):
    good = in_bucket(site, s3, monkeypatch)
    with pytest.raises(HullError, match="The lake's store s3://no-such-bucket failed"):
        space.workspace.lake.move_in(replace(good.choice, data_path="s3://no-such-bucket"), Cancel())
    assert (site.schemas(), space.workspace.lake.place().unused) == ([], [])


def test_a_password_is_in_no_file_and_no_error_and_can_be_renewed(space, site, monkeypatch):
    keyring, role = {}, site.database.name
    monkeypatch.setattr(secrets, "store", lambda login, password, _: keyring.update({login.account: password}))
    monkeypatch.setattr(secrets, "from_keyring", lambda login, _: keyring[login.account])
    site.database.sql(f"CREATE ROLE {role} LOGIN PASSWORD 'first ''word'; GRANT CREATE ON DATABASE {role} TO {role}")
    choice = replace(site.choice, catalog_url=lakes.url_of(site.database, f"{role}:first%20'word"))
    space.workspace.lake.move_in(choice, Cancel())
    site.database.sql(f"ALTER ROLE {role} PASSWORD 'second-word'")
    with pytest.raises(HullError, match="password authentication failed") as refused:
        space.rows("FROM users")
    assert "first" not in str(refused.value)
    space.workspace.lake.move_in(
        replace(choice, catalog_url=lakes.url_of(site.database, role)), Cancel(), "second-word"
    )
    assert (space.rows("FROM users"), len(site.schemas())) == ([], 1)
    assert files_holding("first", space.workspace.folder) + files_holding("second-word", space.workspace.folder) == []


def test_a_backup_is_a_workspace_of_its_own_that_can_move_to_a_lake(space, site, tmp_path):
    space.load("users", people())
    site.take(space)
    before = space.rows(EVERYTHING)
    (tmp_path / "restored").mkdir()
    space.workspace.back_up(str(tmp_path / "restored/workspace"), Cancel())
    space.load("users", people("team"))
    restored = Driver(tmp_path / "restored")
    with closing(restored.workspace):
        assert restored.rows(EVERYTHING) == before
        site.take(restored)
        assert restored.rows(EVERYTHING) == before != space.rows(EVERYTHING)


def test_a_workspace_may_be_moved_but_not_copied(space, site, tmp_path):
    site.take(space)
    space.workspace.close()
    shutil.copytree(space.workspace.folder, tmp_path / "other")
    with closing(Workspace(tmp_path / "other")) as other:
        with pytest.raises(UsageError, match="is a copy of the workspace"):
            list(other.queries.run("FROM users", Cancel()))
        shutil.rmtree(space.workspace.folder)
        list(other.queries.run("FROM users", Cancel()))
