import asyncio
from pathlib import Path

import pytest

from hull_tui.cancel import Cancel
from hull_tui.tui.sql.chart import bars
from tests.driver import files_holding
from tests.tui.conftest import change, saved
from tests.tui.driver import LARGE, using


@pytest.fixture
def hub(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    change(shop, "people", "More", query='SELECT id AS external_id, email, name, "Home Town" AS home_town FROM people')
    shop.sync("people", Cancel())
    return shop


async def run(user, sql, *expected):
    await user.write_query(sql)
    await user.press("ctrl+j")
    await user.sees(*expected)


async def test_completion_errors_pages_and_the_way_out(hub):
    async with using(hub) as user:
        await user.press("5")
        await user.type("FROM us")
        await user.sees("users  view")
        await user.press("tab")
        await user.type(" WHERE ema")
        await user.sees("email ", "varchar")
        await run(user, "SELECT nme FROM users", "There is no attribute nme", "quotes. ", "Line 1, column 8")
        await run(user, "5", 'syntax error at or near "5". Line 1, column 1.')
        await run(user, "SELECT '[/bold]' || range FROM range(20000)", "1–200 of the first 10,000 rows", "[/bold]0")
        await user.press("escape", "]")
        await user.sees("201–400 of", "[/bold]200")
        await user.press("up")
        await user.sees("1–200 of", "[/bold]199")
        await user.press("2")
        await user.sees("Search by email")


async def test_a_slow_query_is_cancelled_and_frees_the_hub(hub):
    async with using(hub) as user:
        await user.press("5")
        await run(user, "SELECT sum(hash(range)) FROM range(1000000000000)", "esc cancels")
        await user.press("escape")
        await user.sees("Cancelled")
        await user.until(lambda: not hub._hub.file._sessions)


async def test_labels_and_numbers_get_a_chart_and_ids_do_not(hub):
    async with using(hub) as user:
        await user.press("5")
        await run(user, "SELECT home_town, count(*) AS people FROM users GROUP BY 1", "2 rows", "Oslo  ██████████")
        await run(user, "SELECT name, hull_id FROM users", "150 rows")
        assert "█" not in user.screen


def test_bars_share_a_zero_and_only_zero_has_none():
    assert [bar.plain for bar in bars([-2, 0, 0.001, 6], -2, 6, 8)] == ["██", "  ", "  ▏", "  ██████"]
    assert [bar.plain for bar in bars([0], 0, 0, 8)] == [""]
    assert [bar.plain for bar in bars([-1.7e308, 1.7e308], -1.7e308, 1.7e308, 4)] == ["██", "  ██"]


async def test_a_draft_survives_a_restart_but_an_erased_person_leaves_it(hub, tmp_path, way):
    async with using(hub) as user:
        await user.press("5")
        await run(user, "FROM users WHERE email = 'p77@x.example'", "1 row")
        await user.write_query("FROM users WHERE name = 'Person 77' AND home_town = 'Oslo'")
    async with using(hub) as user:
        await user.press("5")
        await user.sees("name = 'Person 77'")
        await asyncio.to_thread(user.app.main.state.backend.erase, hub.removals.find_erasable("77", Cancel()), Cancel())
        await user.sees("name = '…' AND home_town = 'Oslo'")
        await user.type(" -- more")
        if way == "local":  # beside a server, the whole history goes
            await user.press("f4")
            await user.sees("email = '…'")
    for folder in filter(Path.exists, (hub.folder, tmp_path / "laptop")):
        assert files_holding("p77@x.example", folder) == files_holding("Person 77", folder) == []


async def test_a_result_and_a_list_are_saved_with_a_question_before_replacing(hub, tmp_path):
    (file := tmp_path / "result.csv").write_text("mine")
    async with using(hub) as user:
        await user.press("5")
        await user.paste("SELECT email FROM users")
        await user.press("ctrl+f", "enter")
        await user.sees("Replace the file?")
        await user.press("enter")
        await user.sees_no("Replace the file?")
        assert file.read_text() == "mine"
        await user.press("enter")
        await user.sees("Replace the file?")
        await user.press("tab", "enter")
        await user.sees("Wrote 150 rows")
        await user.press("escape", "2", "/", *"p14", "ctrl+f", "enter")
        await user.sees("Wrote 11 rows")
    assert (tmp_path / "users.csv").read_text().count("@x.example") == 11


async def keep_as(user, steps, heading):
    await user.press("ctrl+s")
    await user.sees("Keep this query")
    await user.press(*["down"] * steps, "enter")
    await user.sees(heading)


async def finish(user, name):
    await user.press("ctrl+s")
    await user.sees("enter save")
    await user.until(lambda: "Counting" not in user.screen)
    await user.press("enter")
    await user.sees(f"Saved revision 1 of {name}", "SQL on the hub")


async def test_a_query_becomes_a_segment_a_computation_and_an_exporter_that_runs(hub, tmp_path, way):
    async with using(hub, LARGE) as user:
        await user.press("5")
        await user.paste("SELECT hull_id, upper(name) AS loud FROM users WHERE name = 'Ada'")
        await keep_as(user, 0, "New segment")
        await finish(user, "segment")
        await keep_as(user, 1, "New computation")
        await finish(user, "computation")
        await keep_as(user, 2, "New file exporter")
        await user.press("down")
        await user.paste("ada.jsonl" if way == "local" else str(tmp_path / "ada.jsonl"))  # a server's path is in full
        await finish(user, "export")
        await user.press("escape", "1")
        await user.sees("file · never run")
        await user.press("k", "e")
        await user.sees("ADA", "Ready to export", "accounts")
        await user.press("ctrl+r")
        await user.sees("Write now")
        await user.press("s")
        await user.sees("export: 1 row.")
    assert saved(hub, "segment").where == "name = 'Ada'"
    assert saved(hub, "computation").query == saved(hub, "export").query
    assert '"loud": "ADA"' in (tmp_path / "ada.jsonl").read_text()
