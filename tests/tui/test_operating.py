"""An admin's work: repairs, outgoing connectors, secrets and the schedule."""

from datetime import UTC, datetime, timedelta

import pytest

from hull_tui.cancel import Cancel
from hull_tui.connectors.destinations.postgres import PostgresExporter
from hull_tui.connectors.destinations.webhook import Webhook
from hull_tui.journal.store import stamp
from hull_tui.settings.model import Segment
from hull_tui.tui.state import scheduler
from tests.tui.conftest import QUERY, add, change, saved
from tests.tui.driver import LARGE, using
from tests.tui.test_postgres import SLOW, sleeping


def names(workspace):
    with workspace._hub.session(Cancel()) as session:
        return [name for (name,) in session.run("SELECT name FROM users ORDER BY hull_id LIMIT 2")]


async def test_an_admin_finds_who_broke_a_connector_reverts_it_and_undoes_the_run(shop, monkeypatch):
    shop.sync("people", Cancel())
    monkeypatch.setenv("HULL_AUTHOR", "grace")
    change(shop, "people", "Tidy up", query=QUERY.replace("name", "'oops' AS name"))
    shop.sync("people", Cancel())
    monkeypatch.setenv("HULL_AUTHOR", "alan")
    change(shop, "people", "Look further", incremental_days=9)
    async with using(shop) as user:
        await user.press("4")
        await user.sees("Revision 2 by grace", "150 replaced", "Ada → oops")
        await user.press("r")
        await user.sees("people #3 Look further", "5 → 9")
        await user.press("f", "j")
        await user.sees("by grace", "that changed Query")
        await user.press("enter")
        await user.sees("Revisions · by grace", "Revision 2 · grace", "+ SELECT id AS external_id, email, 'oops'")
        assert "Look further" not in user.screen
        await user.press("escape", "home", "c", "end")
        await user.sees("From people #1 to people #3", "5 → 9", "'oops'")
        await user.press("u")
        await user.sees("Revert to revision 1 of people", "9 → 5")
        await user.press("tab", "enter")
        await user.sees("#4 Revert to revision 1")

        await user.press("n", "u")
        await user.sees("Undo run 2 of people", "Nothing has changed yet", "restored", "oops → Ada")
        assert names(shop) == ["oops", "oops"]
        await user.press("y")
        await user.sees("Undo finished", "#2 · undone")
        await user.press("u")
        await user.sees("Run 2 was undone already")
    assert (names(shop), saved(shop).query) == (["Ada", "Person 2"], QUERY)


async def test_log_filters_search_the_journal_and_new_lines_are_followed(shop):
    shop.sync("people", Cancel())
    logs = shop._journal.logs
    with shop._journal.transaction():
        logs.add("people", 9, "error", "a needle")
        for number in range(520):
            logs.add("people", 9, "info", f"hay {number}")
        logs._store.run("UPDATE logs SET time = ? WHERE run = 1", stamp(datetime.now(UTC) - timedelta(hours=1)))
    async with using(shop) as user:
        await user.press("l")
        await user.sees("hay 519", "following")
        logs.add("people", 9, "info", "late news")
        await user.sees("late news")
        await user.press("/")
        await user.paste("NEEDLE")
        await user.sees("error a needle")
        await user.press("escape", "f")
        await user.sees("Every run")
        await user.press("j", "enter")
        await user.sees("Logs · run 1", "Done: 151 read")
        await user.press("w", "j", "enter")
        await user.sees("run 1 · last 5 minutes", "No line matches")


async def test_a_warehouse_is_filtered_checked_and_kept_in_step(shop, postgres, monkeypatch):
    monkeypatch.setattr(scheduler, "HEAD_START_SECONDS", 0)
    shop.sync("people", Cancel())
    settings = {"ada": Segment(where="name = 'Ada'"), "dwh": PostgresExporter(database=postgres.database)}
    shop.settings.apply(settings, "Add both")
    async with using(shop, LARGE) as user:
        await user.sees("Waiting: 150 users")
        await user.press("e")
        await user.sees("has every right", "Columns · 1 attribute")
        await user.press("ctrl+r", "d")
        await user.sees("Nothing has changed yet", "CREATE TABLE")
        await user.press("escape", "escape", "s", *["up"] * 14)
        await user.sees("Deliver by itself")
        await user.press("space", "down")
        await user.sees("F2 lists them")
        await user.press("f2")
        await user.sees("○ ada · users")
        await user.press("space", "enter", "ctrl+s")
        await user.sees("all → ada", "saving sends 1 user")
        await user.paste("Only Ada")
        await user.press("enter")
        await user.until(lambda: any(run.status == "ok" and not run.dry for run in shop.activity.runs("dwh")))
        assert postgres.sql("DELETE FROM hullusers RETURNING name") == [("Ada",)]
        await user.press("escape", "o")
        await user.sees("Nothing is waiting", "▁█ 1")
        await user.until(lambda: not user.app.main.state.running.runs)
        await user.press("t")
        await user.sees("Everyone")
        await user.press("j", "enter")
        await user.sees("Delivery finished", "dwh: 1 user.")
    assert postgres.sql("SELECT name FROM hullusers") == [("Ada",)]


async def test_a_webhook_drops_its_backlog_and_a_firehose_gets_a_secret(shop, vault):
    # Its sync is off and nothing is sent, so nothing needs to listen.
    shop.settings.save("alerts", Webhook(url="http://127.0.0.1:9/hull"), "Add", base=0, password="s3cret")
    async with using(shop) as user:
        await user.press("a")
        await user.sees("Deactivate alerts?")
        await user.press("y")
        await user.sees("○ inactive")
        shop.sync("people", Cancel())
        await user.sees("Waiting: 150 users")
        await user.press("a")
        await user.sees("sends 150 users", "Drop the backlog")
        await user.press("j", "j", "enter")
        await user.sees("Nothing is waiting", "● ok")

        await user.add("Firehose")
        await user.press("ctrl+s")
        await user.sees("Save firehose")
        await user.press("enter")
        await user.sees("none yet")
        await user.sees(shop.connector("firehose").id)
        await user.press("g", "y")
        secret = user.app.clipboard
        await user.sees("A new secret", secret)
        await user.press("enter")
        await user.sees("Set a new secret", "(changed)")
        await user.press("enter")
        await user.sees("in the keyring")
    assert len(secret) == 64
    assert secret in vault.passwords.values()


@pytest.mark.one_way("local", "a server's runs outlive the TUI, as test_server.py checks")
async def test_a_scheduled_run_shows_in_the_header_and_quitting_stops_it(workspace, postgres, monkeypatch):
    monkeypatch.setattr(scheduler, "HEAD_START_SECONDS", 0)
    add(workspace, "slow", postgres.database, SLOW, sync_enabled=True)
    async with using(workspace) as user:
        await user.until(lambda: sleeping(postgres))
        await user.sees("slow Reading")
        await user.press("ctrl+q")
        await user.sees("Scheduled run of slow is under way")
        await user.press("y")
    assert not sleeping(postgres)
    assert workspace.activity.runs("slow")[0].status == "cancelled"
