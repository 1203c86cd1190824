"""Workspaces that are wide or crowded, and ones that change while they are on view."""

from textual import events
from textual.widgets import TextArea

from hull_tui.cancel import Cancel
from hull_tui.settings.model import Segment
from hull_tui.tui.activity import runs
from hull_tui.tui.segments.condition import ConditionTab
from tests.tui.conftest import add, change, saved
from tests.tui.driver import LARGE, using


async def test_every_row_and_column_of_a_wide_preview_is_within_reach(shop):
    columns = ", ".join(f"id * 1000000 + {number} AS c{number}" for number in range(500))
    change(shop, "people", "Widen", query=f"SELECT id AS external_id, {columns} FROM people WHERE id")
    async with using(shop) as user:
        await user.press("e")
        await user.sees("first 100 rows · 501 columns", "›")
        await user.press("tab", "end", *["pagedown"] * 14)
        await user.sees("‹", "c499", "100000499")
        await user.click("99000498")
        await user.press("y")
        assert user.app.clipboard == "99000498"
        await user.press("home")
        await user.sees("external_id")


async def test_a_value_that_the_edge_cuts_off_says_so(shop):
    change(shop, "people", "Widen", query=f"SELECT 1 AS external_id, '{'a' * 30}' AS a, '{'7' * 30}' AS b")
    async with using(shop) as user:
        await user.press("e")
        await user.sees("777…│")


async def test_an_import_takes_the_word_new_out_of_the_preview(shop):
    async with using(shop) as user:
        await user.press("e")
        await user.sees("text · new")
        shop.sync("people", Cancel())
        await user.sees_no("text · new")


async def test_a_held_key_skips_the_segments_on_its_way_and_few_are_kept(shop, monkeypatch):
    shop.sync("people", Cancel())
    shop.settings.apply({f"s{n:02}": Segment(where=f"name = 'Person {n}'") for n in range(20)}, "Add")
    built, compose = [], ConditionTab.compose
    monkeypatch.setattr(ConditionTab, "compose", lambda tab: built.append(tab) or compose(tab))
    async with using(shop, LARGE) as user:
        await user.press("3")
        await user.sees("name = 'Person 0'")
        await user.press("enter")
        await user.until(lambda: isinstance(user.app.focused, TextArea))
        await user.paste(" OR true")
        await user.sees("name = 'Person 0' OR true")
        await user.press("escape")
        for _ in range(10):
            user.app.post_message(events.Key("j", "j"))
        await user.sees("p10@x.example", "name = 'Person 10'")
        assert len(built) < 10
        await user.press(*"j" * 9)
        await user.sees("name = 'Person 19'")
        await user.until(lambda: len(user.app.main.query(ConditionTab)) < 10)
        await user.press("home")
        await user.sees("name = 'Person 0' OR true")


async def test_a_long_profile_is_crossed_by_sections_and_its_events_come_newest_first(shop):
    database = saved(shop).database
    add(shop, "wide", database, f"SELECT 1 AS external_id, {', '.join(f'{n} AS c{n}' for n in range(120))}")
    events = "SELECT 1 AS external_id, 'Step ' || id AS event, 1700000000 + id AS timestamp FROM people WHERE id"
    add(shop, "steps", database, events, entity="events")
    for name in ("wide", "steps"):
        shop.sync(name, Cancel())
    async with using(shop) as user:
        await user.press("2")
        await user.sees("Identifiers")
        await user.press("enter", "J", "J")
        await user.sees("Events · 150", "Step 150", "Step 140")
        await user.press("end", "enter")
        await user.sees("Step 100")
        await user.press("K")
        await user.sees("Attributes", "c100")


async def test_the_open_profile_stays_when_an_earlier_one_goes(shop):
    shop.sync("people", Cancel())
    async with using(shop, LARGE) as user:
        await user.press("2")
        await user.sees("─ Ada")
        await user.press("j", "j", "enter")
        await user.sees("─ Person 3")
        shop.removals.erase(1, Cancel())
        await user.sees("of 149")
        await user.press("d")
        await user.sees("Erase Person 3?")


async def test_old_runs_are_reached_by_the_end_of_the_list_or_by_their_connector(shop, monkeypatch):
    monkeypatch.setattr(runs, "_RUNS_AT_A_TIME", 2)
    add(shop, "busy", saved(shop).database, "SELECT 1 AS external_id")
    for name in ("people", *["busy"] * 4):
        shop.sync(name, Cancel())
    async with using(shop) as user:
        await user.press("4")
        await user.sees("busy · #4")
        assert "#3" not in user.screen
        await user.press("end")
        await user.sees("busy · #2")
        await user.press("f", "end", "k", "enter")
        await user.sees("Runs · people", "Run 1 · people", "Rejected rows")
