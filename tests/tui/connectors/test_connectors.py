import threading
from contextlib import closing

import pytest

from hull_tui.api import demo
from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.connectors.destinations.postgres import PostgresExporter
from hull_tui.connectors.sources.firehose import Firehose
from hull_tui.databases.settings import Database
from tests.tui.conftest import QUERY, add, change, saved
from tests.tui.driver import LARGE, using


async def test_a_wrong_setting_is_named_and_a_right_one_becomes_a_revision(shop):
    async with using(shop) as user:
        await user.press("s", "up", "up")
        await user.type("2.5")
        await user.press("ctrl+s")
        await user.sees("Incremental days must be a whole number")
        await user.press("ctrl+u", "9", "up", "up", "up", "right", "ctrl+s")
        await user.sees("5 → 9", "on → off")
        await user.press("enter")
        await user.sees("A revision needs a message")
        await user.paste("Look further")
        await user.press("tab")
        await user.paste("Late rows")
        await user.press("enter")
        await user.sees("Saved revision 2")
    revision = shop.settings.newest("people")
    assert (revision.message, revision.description) == ("Look further", "Late rows")
    assert (revision.settings.incremental_days, revision.settings.overwrite) == (9, False)


async def test_saving_over_someone_elses_revision_shows_it_and_keeps_both(shop, monkeypatch):
    async with using(shop, LARGE) as user:
        await user.press("e")
        await user.paste(" LIMIT 3")
        await user.sees("unsaved")
        monkeypatch.setenv("HULL_AUTHOR", "grace")
        change(shop, "people", "Prefix the ids", id_prefix="crm:")
        await user.save("Only three")
        await user.sees("grace saved revision 2", "Their changes", "crm:", "+ FROM people LIMIT 3")
        assert saved(shop).query == QUERY
        await user.press("enter")
        await user.sees("Saved revision 3")
    assert (saved(shop).query, saved(shop).id_prefix) == (f"{QUERY} LIMIT 3", "crm:")


async def test_a_revision_shows_its_line_diff_and_can_be_reverted(shop):
    change(shop, "people", "Break it", query=QUERY.replace("people", "peeple"))
    async with using(shop) as user:
        await user.press("e")
        await user.sees("no such table")
        await user.press("escape", "r")
        await user.sees("#2 Break it", "2 - FROM people", "2 + FROM peeple")
        await user.press("j", "u")
        await user.sees("Revert to revision 1", "+ FROM people")
        await user.press("tab", "enter")
        await user.sees("#3 Revert to revision 1")
        await user.press("e")
        await user.sees("FROM people", "Ready to import")


async def test_the_list_follows_changes_made_elsewhere(shop):
    async with using(shop) as user:
        await user.press("l")
        with closing(Workspace(shop.folder)) as other:
            other.sync("people", Cancel())
            await user.sees("Done: 151 read")
            await user.press("v")
            await user.sees_no("Done: 151 read")
            add(other, "second", saved(shop).database, QUERY)
            other.settings.remove("people")
        await user.sees("It was deleted meanwhile")
        await user.press("escape", "escape")
        await user.sees("╭─ Connectors", "second", "It has not run yet")
        assert "● people" not in user.screen


async def test_copy_filter_and_delete(shop):
    async with using(shop) as user:
        await user.press("n")
        await user.sees("Bring data in")
        await user.press("up", "enter")
        await user.sees("people_copy")
        await user.press("ctrl+s")
        await user.sees("Save people_copy")
        await user.press("enter")
        await user.sees("● people_copy", "Ready to import")
        assert saved(shop, "people_copy") == saved(shop)
        await user.press("escape", "/", "z")
        await user.sees("Nothing matches")
        await user.press("backspace", "c", "o", "p", "enter", "d")
        await user.sees("Delete people_copy?")
        await user.press("enter")  # not a yes
        await user.sees_no("Delete people_copy?")
        await user.press("d", "y")
        await user.until(lambda: list(shop.settings.current()) == ["people"])


async def test_other_kinds_of_connector_have_settings_but_no_query(workspace, vault):
    workspace.settings.apply({"site": Firehose(), "warehouse": PostgresExporter(user_segments=[])}, "Add both")
    async with using(workspace, LARGE) as user:
        await user.sees("firehose", "warehouse", "Overview  Credentials  Settings  Logs")
        await user.press("ctrl+r", "s")
        await user.sees("Credentials")
        await user.paste("0123456789abcdef0123456789abcdef")
        await user.save("Set the secret")
        await user.sees("Saved revision 2", "in the keyring")
        await user.press("escape", "j", "s")
        await user.sees("What to Send", "hullusers", "User segments            none")
    assert list(vault.passwords.values()) == ["0123456789abcdef0123456789abcdef"]


async def test_an_import_is_not_offered_for_a_query_that_cannot_be_imported(shop):
    change(shop, "people", "No identifier", query="SELECT name FROM people")
    async with using(shop) as user:
        await user.press("ctrl+r")
        await user.sees("▲", "external_id")
        await user.press("e", "enter")
        await user.sees("Import people")
    assert shop.activity.runs() == []


async def test_a_held_run_shows_its_evidence_and_can_be_forced(shop):
    shop.sync("people", Cancel())
    add(shop, "crm", saved(shop).database, "SELECT id AS external_id, 'other' || email AS email FROM people")
    async with using(shop) as user:
        await user.press("ctrl+r")
        await user.sees("Ready to import")
        await user.press("s")
        await user.sees("This run looks like a mistake", "prefix")
        await user.type("any")  # as if it had opened in the middle of typing
        await user.sees("This run looks like a mistake")
        await user.press("tab", "enter")
        await user.sees("Import finished")
    assert [run.status for run in shop.activity.runs("crm")] == ["ok", "held"]


@pytest.mark.one_way("local", "the demo is always opened on one's own machine")
async def test_a_real_database_leaves_the_demo_with_what_was_typed(tmp_path, workspace):
    with closing(demo.build(tmp_path / "demo")) as sample:
        async with using(sample) as user:
            await user.add("Firehose")  # that is real too
            await user.press("ctrl+s")
            await user.sees("Leave the demo")
            await user.press("n", "escape")
            await user.sees_no("New connector")
            await user.press("n", "enter")
            await user.sees("New connector")
            await user.press("down")
            await user.paste("mysql://reader@localhost/billing")
            await user.sees("Filled in from the URL")
            await user.press("ctrl+s")
            await user.sees("Leave the demo")
            await user.press("y")
            await user.until(lambda: not user.app.main.state.backend.demo and "What lists" in user.screen)
            await user.press("ctrl+s")
            await user.sees("enter save")
            await user.press("enter")
            await user.until(workspace.settings.current)
        assert "postgres" not in sample.settings.current()
    assert saved(workspace, "postgres").database == Database(type="mysql", name="billing", user="reader")


async def test_a_stalled_keyring_freezes_nothing_and_no_draft_holds_a_password(workspace, vault):
    unlocked = threading.Event()
    vault.set_password = lambda *_: unlocked.wait()
    add(workspace, "app", Database(name="app"), "")
    async with using(workspace) as user:
        await user.press("s")
        await user.paste("postgres://reader:s3cret@localhost/crm")
        await user.sees("Filled in from the URL")
        await user.save("Log in")
        await user.sees("Waiting for the keyring")
        await user.press("escape", "down", "down")
        await user.type("u:s3cret@h")
        await user.press("ctrl+q")
        await user.sees("The password typed for app is not saved")
        unlocked.set()
    [draft] = user.app.main.state.backend.drafts.glob("*.json")
    assert "reader" in draft.read_text()
    assert "s3cret" not in draft.read_text()


async def test_coming_back_to_a_filtered_list_leaves_keys_as_commands(shop):
    async with using(shop) as user:
        await user.press("/", "p", "e", "enter", "l")
        await user.sees("nothing is logged yet")
        await user.press("escape", "3")
        await user.sees("╭─ Segments")
        await user.press("1", "r")
        await user.sees("Revision 1")


async def test_the_last_run_appears_with_the_first_and_a_dry_run_does_not_replace_it(shop):
    async with using(shop, LARGE) as user:
        await user.sees("It has not run yet")
        assert "Last run" not in user.screen
        shop.sync("people", Cancel())
        shop.sync("people", Cancel(), "everything", dry=True)
        await user.sees("Last run", "#2 dry run", "ok · sync")
