"""Identifiers on a profile, and the repairs by hand."""

import pytest

from hull_tui.cancel import Cancel
from tests.tui.conftest import QUERY, change, imported, rows
from tests.tui.driver import LARGE, SMALL, using

CRM = "SELECT 9 AS external_id, 'Ada <ADA@x.example>' AS email, '[/bold]' AS stage"


@pytest.fixture
def joined(shop):
    """Ada is 1 in `people` and crm:9 in `crm`."""
    shop.sync("people", Cancel())
    imported(shop, "crm", CRM, id_prefix="crm:")
    return shop


def ids_of(workspace, external_id, entity="users"):
    [(ids,)] = rows(workspace, f"SELECT hull_external_ids FROM {entity} WHERE '{external_id}' IN hull_external_ids")
    return ids


def real_repairs(workspace):
    return [run.mode for run in workspace.activity.runs("workspace") if not run.dry]


async def test_every_identifier_is_shown_with_its_source_and_is_found(joined):
    for email in ("old@y.example", "new@y.example"):
        change(joined, "people", "Move", query=f"SELECT 1 AS external_id, '{email}' AS email")
        joined.sync("people", Cancel())
    imported(joined, "site", "SELECT 1 AS external_id, 'c00kie' AS anonymous_id")
    async with using(joined, SMALL) as user:
        await user.press("2")
        for key in ("CRM:9", "old@y", "ada@x.example", "c00kie"):
            await user.sees("1–100 of 150")
            await user.press("/")
            await user.paste(key)
            await user.sees("Users · 1 ", "─ Ada")
            await user.press("enter", "escape")
        await user.sees("1–100 of 150")
        await user.press("enter")
        await user.sees("former email", "↳ joined by ada@x.example")
        lines = [line.strip("│ ▁▂▃▄▅▆▇").split() for line in user.screen.splitlines()]
        assert ["other", "id", "crm:9", "crm"] in lines
        assert ["other", "email", "ada@x.example", "crm"] in lines
        assert ["former", "email", "old@y.example", "people"] in lines
        assert ["anonymous_id", "c00kie", "site"] in lines
        await user.press("j", "enter")
        await user.sees("Comes from", "crm · revision 1 · run 2")


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_a_split_is_rehearsed_run_and_undone(joined, size):
    async with using(joined, size) as user:
        await user.press("2")
        await user.sees("crm:9")
        await user.press("x")
        await user.sees("crm:9 · from crm")
        await user.press("enter")
        await user.sees("y splits it off", "stays users/1", "[/bold]")
        await user.press("enter", "space", "n")
        await user.sees_no("y splits it off")
        assert real_repairs(joined) == []
        await user.press("x", "enter")
        await user.sees("y splits it off")
        await user.press("y")
        await user.sees("Split finished")
        assert ids_of(joined, "crm:9") == ["crm:9"]
        await user.press("4")
        await user.sees("1 | crm:9", "By hand", "before users/1")
        await user.press("u")
        await user.sees("Undo the split", "y undoes it")
        await user.press("y")
        await user.sees("Undo finished", "undone")
        assert ids_of(joined, "crm:9") == ["1", "crm:9"]


async def test_a_typed_key_comes_before_those_that_contain_it_and_the_user_says_who_survives(joined):
    imported(joined, "late", "SELECT 'son' AS external_id, 'Zed' AS name")  # every "Person" contains it
    async with using(joined, SMALL) as user:
        await user.press("2")
        await user.sees("─ Ada")
        await user.press("m")
        await user.sees("Type to find the other profile")
        await user.paste("son")
        await user.sees("Zed")
        await user.press("enter")
        await user.sees("Which profile survives?")
        await user.press("j", "enter")
        await user.sees("y merges them")
        await user.press("y")
        await user.sees("Merge finished")
        assert rows(joined, "SELECT external_id FROM users WHERE 'crm:9' IN hull_external_ids") == [("son",)]
        await user.press("/")
        await user.paste("crm:9")
        await user.sees("Users · 1 ")
        await user.press("enter", "enter")
        await user.sees("Merged in", "↳ by hand")


async def test_accounts_are_merged_too(shop):
    firms = "SELECT id AS external_id, 'Acme' AS name FROM people WHERE id < 3"
    imported(shop, "firms", firms, entity="accounts")
    async with using(shop, SMALL) as user:
        await user.press("2", "a")
        await user.sees("Accounts · 2", "─ Acme")
        await user.press("m")
        await user.until(lambda: "with whom?" in user.screen and user.app.screen._rows)
        await user.press("enter", "enter")
        await user.sees("y merges them", "accounts/2")
        await user.press("y")
        await user.sees("Accounts · 1")
    assert ids_of(shop, "2", "accounts") == ["1", "2"]


async def test_two_of_those_who_share_an_email_are_merged_from_the_review_list(shop):
    imported(shop, "desk", "SELECT id AS external_id, 'desk@x.example' AS email FROM people WHERE id < 4")
    async with using(shop, SMALL) as user:
        await user.press("2", "e")
        await user.sees("3 users  1, 2, 3")
        await user.press("m", "j", "enter")
        await user.sees("Which one merges into it?")
        await user.press("j", "enter")
        await user.sees("y merges them")
        await user.press("y")
        await user.sees("2 users  1, 2")
    assert ids_of(shop, "3") == ["2", "3"]


async def test_a_removed_person_is_erased_by_key_and_unblocked(shop):
    shop.sync("people", Cancel())
    change(shop, "people", "Without Ada", query=f"{QUERY} WHERE id > 1", missing_rows="remove")
    assert shop.sync("people", Cancel()).counts["removed"] == 1
    change(shop, "people", "With Ada", query=QUERY)
    async with using(shop, SMALL) as user:
        await user.press("2", "b")
        await user.paste("[/bold]")
        await user.press("enter")
        await user.sees("Nobody with the identifier [/bold] is blocked")
        await user.press("escape", "D")
        await user.paste("Ada@x.example")
        await user.press("enter")
        await user.sees("Erase Ada@x.example?")
        await user.press("y", "tab", "enter")
        await user.sees("The person is gone")
        assert shop.sync("people", Cancel()).counts["blocked"] == 1
        await user.press("escape", "b", "1", "enter")
        await user.sees("Unblocked")
    assert shop.sync("people", Cancel()).counts["created"] == 1


async def test_an_erasure_names_the_other_profile_with_the_email(shop):
    imported(shop, "desk", "SELECT 'h' || id AS external_id, 'desk@x.example' AS email FROM people WHERE id < 3")
    warning = "1 other profile has this person's email and stays: h2."
    async with using(shop, SMALL) as user:
        await user.press("2", "D")
        await user.paste("h1")
        await user.press("enter")
        await user.sees("Erase h1?", warning)
        await user.press("tab", "enter")
        await user.sees("The person is gone", warning)
