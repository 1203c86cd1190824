import threading

from hull_tui.cancel import Cancel
from hull_tui.connectors.destinations.webhook import Webhook
from hull_tui.settings.model import Segment
from tests.connectors.destinations.delivery.receiver import listening
from tests.tui.conftest import add, change, imported
from tests.tui.driver import LARGE, SMALL, using


async def test_a_user_browses_during_an_import_and_learns_why_a_customer_is_in_a_segment(workspace, postgres):
    postgres.sql("""CREATE TABLE people AS
                    SELECT n AS id, 'p' || n || '@x.example' AS email, 'Person ' || n AS name, n AS seats
                    FROM generate_series(1, 5000) n""")
    query = "SELECT id AS external_id, email, name, seats FROM people"
    add(workspace, "people", postgres.database, f"{query} WHERE id <= 300")
    workspace.sync("people", Cancel())
    for name, where in {"large": "seats >= 250", "tiny": "seats < 3"}.items():
        workspace.settings.save(name, Segment(where=where), "Add", base=0)
    change(workspace, "people", "Everyone", query=query)
    gate, sync = threading.Event(), workspace.sync

    def held_up(name, cancel, mode, force, on_progress, **options):
        return sync(name, cancel, mode, force, lambda progress: (on_progress(progress), gate.wait(60)), **options)

    workspace.sync = held_up
    try:
        async with using(workspace, SMALL) as user:
            await user.press("ctrl+r")
            await user.sees("Ready to import")
            await user.press("e")
            await user.sees("^c cancel")
            await user.press("2")
            await user.sees("1–100 of 300")
            await user.press("/")
            await user.type("p277@")
            await user.sees("Users · 1 ", "─ Person 277")
            await user.press("enter", "enter")
            await user.sees("● large", "seats >= 250", "seats is 277", "people · revision 1 · run 1", "^c cancel")
            await user.press("end")
            await user.sees("Not in", "○ tiny")
            gate.set()
            await user.press("escape", "escape")
            await user.sees("1–100 of 5,000")
            await user.press("3")
            await user.sees("4,751 users")
    finally:
        gate.set()


async def test_profiles_are_paged_and_lead_to_each_other(shop):
    async with using(shop, LARGE) as user:
        await user.press("2")
        await user.sees("No users yet")
        shop.sync("people", Cancel())
        imported(shop, "links", "SELECT id AS external_id, 'acme' AS account_id FROM people WHERE id > 76")
        imported(shop, "crm", "SELECT 77 AS external_id, 'Renamed' AS name")
        visits = "SELECT 77 AS external_id, 'Paid' AS event, '2026-01-02' AS timestamp, id AS event_id, id AS total"
        imported(shop, "visits", f"{visits} FROM people WHERE id <= 52", entity="events")
        await user.sees("1–100 of 150", "ada@x.example")
        await user.press("]")
        await user.sees("101–150 of 150", "─ Person 101")
        await user.press("up")
        await user.sees("1–100 of 150", "─ Person 100")
        await user.press("/")
        await user.type("p77@")
        await user.sees("Users · 1 ", "─ Renamed", "Events · 52", "2026-01-02 00:00  Paid total: ", "crm · 1 earlier")
        await user.press("enter", "enter", "j", "j", "j", "j", "enter")
        await user.sees("Before", "Person 77", "people · revision 1 · run 1", "crm · revision 1 · run 3")
        await user.press("escape", "end")
        await user.sees("2 older events")
        await user.press("enter")
        await user.sees_no("older events")
        await user.press("home")
        await user.click("→ acme")
        await user.sees("Renamed › acme", "Members · 74")
        await user.press("escape")
        await user.sees("Events · 52")
        await user.press("enter")
        await user.sees("Members · 74")
        await user.press("end", "enter")
        await user.sees("Members of acme · 74")
        await user.press("a")
        await user.sees("Accounts · 1")
        await user.press("u", "escape", "/")
        await user.paste("149 PERSON")
        await user.sees("Users · 1 ", "─ Person 149")


async def test_a_person_is_sent_and_erased_and_an_attribute_is_dropped(shop, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", "s" * 32)
    shop.sync("people", Cancel())
    imported(shop, "crm", "SELECT 'twin' AS external_id, 'ada@x.example' AS email, 'x1' AS hash")
    with listening() as receiver:
        shop.settings.save("hook", Webhook(url=receiver.url, secret_env="HOOK_SECRET"), "Add", base=0)
        async with using(shop) as user:
            await user.press("2", "t")
            await user.sees("hash  text", "<1%  crm", "1 of 151 users", "x1  ▇")
            await user.press("d")
            await user.sees("Drop hash?")
            await user.press("y")
            await user.sees("It came from crm")
            await user.press("escape")
            await user.sees("Attributes · 1 ")
            await user.press("e")
            await user.sees("ada@x.example", "2 users  1, twin")
            await user.press("enter")
            await user.sees("Users · 2 ", "─ Ada")
            await user.press("s")
            await user.sees("Send Ada to")
            await user.press("enter")
            await user.sees("Delivery finished")
            assert [run.counts["users"] for run in shop.activity.runs("hook")] == [1]
            await user.press("d")
            await user.sees("Erase Ada?", "hook may hold them")
            await user.press("tab", "enter")
            await user.sees("The person is gone", "hook may hold them")
            await user.press("escape")
            await user.sees("Users · 1 ", "twin")
