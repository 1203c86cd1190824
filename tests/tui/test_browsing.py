from hull_tui.cancel import Cancel
from tests.tui.conftest import add, saved
from tests.tui.driver import LARGE, using


async def test_profiles_are_paged_searched_and_opened(shop):
    database = saved(shop).database
    add(shop, "links", database, "SELECT 77 AS external_id, 'acme' AS account_id")
    add(
        shop,
        "visits",
        database,
        "SELECT 77 AS external_id, 'Paid' AS event, '2026-01-02' AS timestamp, 5 AS total",
        entity="events",
    )
    async with using(shop, LARGE) as user:
        await user.press("2")
        await user.sees("No users yet")
        for name in ("people", "links", "visits"):
            shop.sync(name, Cancel())
        await user.sees("1–100 of 150", "ada@x.example")
        await user.press("]")
        await user.sees("101–150 of 150", "p101@x.example")
        await user.press("[")
        await user.sees("1–100 of 150")
        await user.press("/")
        await user.type("p77@")
        await user.sees("Users · 1 ", "─ Person 77", "acme", "2026-01-02 00:00  Paid total: 5")
        await user.press("ctrl+u", "enter", "a")
        await user.sees("Accounts · 1", "Members · 1", "Person 77")


async def test_activity_shows_a_runs_counts_log_and_rejected_rows(shop):
    async with using(shop) as user:
        await user.press("4")
        await user.sees("No runs yet")
        shop.sync("people", Cancel())
        await user.sees("1 rejected", "Rejected rows · 1")
        await user.press("enter")
        await user.sees("151", "created", "Importing users")
        await user.press("tab", "right", "right", "enter")
        await user.sees('"Nobody"', "data ·")


async def test_help_and_the_palette_know_where_the_focus_is(shop):
    async with using(shop) as user:
        await user.press("e", "f1")
        await user.sees("Write one SELECT", "Preview now")
        await user.press("escape", "ctrl+p")
        await user.type("live")
        await user.sees("Turn the live preview on or off", "F3")
        await user.press("enter")
        await user.sees("live off", "F1 Help", "^p Commands")
        await user.press("ctrl+p")
        await user.type("go activ")
        await user.press("enter")
        await user.sees("No runs yet")


async def test_the_mouse_reaches_tabs_completions_and_areas(shop):
    async with using(shop) as user:
        await user.click("Query")
        await user.sees("Ready to import")
        await user.type(" WHERE ho")
        await user.click("Home Town")
        await user.sees('WHERE "Home Town"')
        await user.click("Activity")
        await user.click("Help")
        await user.sees("whichever process")
