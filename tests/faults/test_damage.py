"""Damaged and missing files are named, with what to do. None becomes an empty one that is then believed."""

import json
import os
import shutil
from contextlib import closing

import pytest

from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.errors import HullError
from tests.connectors.sources.firehose.sender import traits
from tests.driver import hull
from tests.faults.processes import dying_at
from tests.faults.samples import users, versions
from tests.tui.driver import using

HEADERS, BLOCK = 3 * 4096, 256 * 1024  # of DuckDB's file


def scribble(file, offset):
    with file.open("r+b") as opened:
        opened.seek(offset)
        opened.write(b"\xa5" * 100)


DAMAGE = {
    "missing": lambda file: file.unlink(),
    "emptied": lambda file: file.write_bytes(b""),
    "truncated": lambda file: os.truncate(file, file.stat().st_size // 4),
    "overwritten": lambda file: file.write_bytes(b"not a database" * 1000),
}


def failure_of(work):
    try:
        return work().error
    except HullError as error:
        return str(error)


@pytest.mark.parametrize("how", DAMAGE)
@pytest.mark.parametrize("name", ["hub.duckdb", "journal.sqlite"])
def test_nothing_runs_and_the_warehouse_keeps_its_rows(export, name, how):
    export.space.load("users", users(10, 0))
    export.deliver()
    delivered, folder = export.held(), export.workspace.folder
    export.workspace.close()
    DAMAGE[how](folder / name)
    (folder / "head").unlink()  # so that the journal alone has to tell

    def sync(connector):
        with closing(Workspace(folder)) as workspace:
            return workspace.sync(connector, Cancel())

    messages = [hull("query", "FROM users", status=1).stderr]
    messages += [failure_of(lambda each=each: sync(each)) for each in ("users", "warehouse")]
    assert all(name in message and "restore a backup" in message for message in messages), messages
    assert export.held() == delivered


def test_a_lost_hub_that_only_the_firehose_had_filled_keeps_the_inbox_and_is_not_backed_up(site, tmp_path):
    site.send(traits("u1", {}))
    for name in ("hub.duckdb", "head"):
        (site.space.workspace.folder / name).unlink()
    site.accept(traits("u2", {}))
    for work in (site.drain, lambda: site.space.workspace.back_up(str(tmp_path / "copy"), Cancel())):
        assert "hub.duckdb is missing" in failure_of(work)
    assert site.journal.inbox.waiting("site") == 1
    assert "[connectors.site]" in hull("dump").stdout


def test_json_has_its_object_when_the_workspace_cannot_be_opened(space):
    space.load("users", users(1, 0))
    space.workspace.close()
    (space.workspace.folder / "journal.sqlite").unlink()
    result = json.loads(hull("sync", "users", "--json", status=1).stdout)
    assert (result["status"], "restore a backup" in result["error"]) == ("failed", True)


def test_a_damaged_block_gives_the_right_rows_or_the_remedy(space, tmp_path):
    space.load("users", users(20000, 0, ", hex(randomblob(9)) AS noise"))
    file, everything = space.workspace.folder / "hub.duckdb", "SELECT count(*), sum(hash(users)) FROM users"
    right, whole, refusals = space.rows(everything), file.read_bytes(), 0
    for offset in range(HEADERS, len(whole), BLOCK):
        file.write_bytes(whole)
        scribble(file, offset + 500)
        try:
            assert space.rows(everything) == right
        except HullError as error:
            assert "restore a backup" in str(error)
            refusals += 1
    assert refusals > 1


def test_a_damaged_block_costs_the_firehose_no_item(site):
    site.space.load("users", users(20000, 0, ", hex(randomblob(9)) AS noise"))
    file = site.space.workspace.folder / "hub.duckdb"
    whole, refusals = file.read_bytes(), 0
    for offset in range(HEADERS, len(whole), BLOCK):
        for each in ("hub.duckdb.wal", "head"):
            file.with_name(each).unlink(missing_ok=True)
        file.write_bytes(whole)
        scribble(file, offset + 500)
        site.accept(traits("7", {"noise": "new"}))
        try:
            site.drain()
        except HullError as error:
            assert "restore a backup" in str(error)
            refusals += 1
        assert "Rejected" not in site.log()
    assert refusals > 1


def test_a_query_that_only_quotes_a_disks_fault_is_not_taken_for_one(space):
    assert "Could not convert" in failure_of(lambda: space.rows("SELECT 'disk is full'::INTEGER"))


@pytest.mark.parametrize("garbage", [b"", b"abc", b"\xff\xfe\0"])
def test_garbage_in_head_is_mended(space, garbage):
    space.load("users", users(10, 0))
    (space.workspace.folder / "head").write_bytes(garbage)
    assert space.workspace.connector("users").status == "ok"
    assert (versions(space), space.workspace._hub.head()) == ({0: 10}, 1)


@pytest.mark.parametrize("how", [*DAMAGE, "scribbled"])
def test_changes_that_are_lost_with_the_hubs_log_are_noticed(space, how):
    space.load("users", users(10, 0))
    space.save_importer("users", users(10, 1))
    dying_at("hull_tui.hub.storage.file:FileStorage._close", "sync", "users")
    log = space.workspace.folder / "hub.duckdb.wal"
    DAMAGE.get(how, lambda file: scribble(file, file.stat().st_size // 2))(log)

    message = failure_of(lambda: space.workspace.sync("users", Cancel()))
    assert "hub.duckdb" in message and "restore a" in message, message
    if "go on without them" in message:
        log.with_name("head").unlink()
        assert space.workspace.sync("users", Cancel(), "everything").counts["updated"] == 10


def test_a_journal_older_than_the_hub_never_gives_two_commits_one_run(space, tmp_path):
    folder = space.workspace.folder
    space.load("users", users(10, 0))
    space.workspace.back_up(str(tmp_path / "copy"), Cancel())
    for version in (1, 2):
        space.load("users", users(10, version))
    space.workspace.close()
    shutil.copy(tmp_path / "copy" / "journal.sqlite", folder)

    with closing(Workspace(folder)) as space.workspace:
        space.workspace.settings.set_active("users", True)
        assert "journal is older than the hub" in space.attempt("users", users(10, 3)).error
        run = space.attempt("users", users(10, 3))
        space.workspace.undo(run.id, Cancel())
        assert (run.id, versions(space)) == (4, {2: 10})


async def test_the_tui_says_so_too(space):
    space.load("users", users(10, 0))
    (space.workspace.folder / "hub.duckdb").unlink()
    async with using(space.workspace, (160, 48)) as user:
        await user.press("2")
        await user.sees("damaged", "restore")
