"""The interface over a real PostgreSQL."""

import time
from dataclasses import replace

import pytest
from textual import events

from hull_tui import databases
from hull_tui.tui.query import tab
from tests.tui.conftest import add, saved
from tests.tui.driver import using

SLOW = "SELECT 1 AS external_id, pg_sleep(600)::text AS nap"


def sleeping(postgres):
    """Whether the server is running the slow query."""
    return bool(
        postgres.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()")
    )


def url_of(postgres, password=""):
    return "postgres://{user}{login}@{host}:{port}/{name}".format(
        login=password and f":{password}", **postgres.settings
    )


async def test_from_an_empty_workspace_to_profiles(workspace, postgres, vault):
    postgres.sql("CREATE TABLE members AS SELECT 7 AS id, 'Ada@X.example' AS email, 'team' AS plan")
    async with using(workspace) as user:
        await user.sees("Press n to add your first connector")
        await user.press("n")
        await user.sees("PostgreSQL", "Redshift", "MySQL or MariaDB", "SQL Server", "SQLite")
        await user.press("enter")
        await user.sees("Database Connection", "Database Login")
        await user.type("app")
        await user.press("down")
        await user.paste(url_of(postgres, "s3cret"))
        await user.sees("Filled in from the URL", postgres.name, "••••••")
        assert "s3cret" not in user.screen
        await user.press("ctrl+j")
        await user.sees("✓ Connected to PostgreSQL")
        await user.press("ctrl+s")
        await user.sees("Save app")
        await user.press("enter")
        await user.sees("Write a SELECT above")
        assert list(vault.passwords.values()) == ["s3cret"]

        await user.paste("\n  SELECT id AS external_id, emial, plan\nFROM ")
        await user.type("mem")
        await user.sees("members  table")
        await user.press("tab")
        await user.sees('column "emial" does not exist', "Line 2, column 29")
        await user.write_query("SELECT id AS external_id, email, plan FROM members")
        await user.sees("ada@x.example", "identifier", "text · new", "1 row", "✓ Ready to import as users")
        await user.save("Read the members")
        await user.sees("Saved revision 2")
        await user.press("ctrl+r")
        await user.sees("Import everything")
        await user.press("e")
        await user.sees("app: 1 read, 1 created")
        await user.sees_no("text · new")
        await user.press("escape", "2")
        await user.sees("Users · 1", "ada@x.example", "plan         team")
    assert saved(workspace, "app").database == postgres.database
    assert workspace.activity.runs("app")[0].mode == "everything"
    assert not any(b"s3cret" in file.read_bytes() for file in workspace.folder.rglob("*") if file.is_file())


async def test_a_key_right_after_a_pasted_url_acts_on_that_server(workspace, postgres, monkeypatch):
    parse_url = databases.parse_url
    monkeypatch.setattr(databases, "parse_url", lambda url: time.sleep(0.2) or parse_url(url))
    add(workspace, "app", replace(postgres.database, name="gone"), "SELECT 1 AS external_id")
    async with using(workspace) as user:
        await user.press("s")
        await user.sees("Connection URL")
        user.app.post_message(events.Paste(url_of(postgres, "s3cret")))
        await user.press("ctrl+j")
        await user.sees("✓ Connected to PostgreSQL", postgres.name)


async def test_each_way_out_of_a_preview_stops_it_on_the_server(workspace, postgres, monkeypatch):
    monkeypatch.setattr(tab, "LIVE_SECONDS", 600)
    add(workspace, "slow", postgres.database, SLOW)
    async with using(workspace) as user:
        await user.press("e")
        for key in ("escape", "ctrl+c"):
            await user.until(lambda: sleeping(postgres))
            await user.sees("running", "esc cancels")
            await user.press(key)
            await user.sees("Cancelled.")
            await user.until(lambda: not sleeping(postgres))
            await user.press("f5")

        await user.until(lambda: sleeping(postgres))
        await user.write_query("SELECT 'quick' AS external_id")
        await user.sees("Ready to import")
        await user.until(lambda: not sleeping(postgres))

        await user.write_query(SLOW)
        await user.until(lambda: sleeping(postgres))
        await user.press("ctrl+q")
    assert not sleeping(postgres)


async def test_a_slow_query_pauses_the_live_preview_until_a_manual_one(workspace, postgres, monkeypatch):
    monkeypatch.setattr(tab, "LIVE_SECONDS", 1)
    add(workspace, "slow", postgres.database, SLOW)
    async with using(workspace) as user:
        await user.press("e")
        await user.sees("No rows within 1 s", "live paused")
        await user.until(lambda: not sleeping(postgres))
        await user.write_query("SELECT 1 AS external_id")
        await user.sees("The live preview is paused")
        monkeypatch.setattr(tab, "LIVE_SECONDS", 600)
        await user.press("ctrl+j")
        await user.sees("Ready to import")
        assert "paused" not in user.screen


async def test_an_import_runs_in_the_background_until_it_is_cancelled(workspace, postgres):
    await import_until(workspace, postgres, "ctrl+c")


@pytest.mark.one_way("local", "a server's runs outlive the TUI, as test_server.py checks")
async def test_quitting_cancels_an_import(workspace, postgres):
    await import_until(workspace, postgres, "ctrl+q")


async def import_until(workspace, postgres, key):
    postgres.sql("CREATE TABLE pace AS SELECT 0 AS seconds")
    add(workspace, "slow", postgres.database, "SELECT 1 AS external_id, pg_sleep(seconds)::text AS nap FROM pace")
    async with using(workspace) as user:
        await user.press("ctrl+r")
        await user.sees("Ready to import")
        postgres.sql("UPDATE pace SET seconds = 600")
        await user.press("s")
        await user.until(lambda: sleeping(postgres))
        await user.press("4")
        await user.sees("^c cancel", "Run 1 · slow", "running")
        await user.press(key)
        await user.sees("y yes")
        await user.press("n")
        await user.sees_no("y yes")
        assert sleeping(postgres)
        await user.press(key)
        await user.sees("y yes")
        await user.press("y")
        if key == "ctrl+c":
            await user.sees("Import cancelled")
    assert not sleeping(postgres)
    assert workspace.activity.runs("slow")[0].status == "cancelled"
