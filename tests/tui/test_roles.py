"""The TUI as each role sees it, on a served workspace, and an admin's own screens."""

from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from hull_tui.api.values import AuditFilter, Member, Segment
from hull_tui.cancel import Cancel
from hull_tui.connectors.named_database import NamedDatabase
from hull_tui.connectors.registry import parse_connector
from hull_tui.journal.audit import Act
from hull_tui.tui.keys import actions
from tests.team import team_of
from tests.tui.conftest import QUERY, saved
from tests.tui.driver import LARGE, using

pytestmark = pytest.mark.one_way("server", "only a server has roles")


@pytest.fixture
def team(shop):
    hook = parse_connector({"kind": "http", "on_change": {"url": "http://127.0.0.1:9/in"}})
    named = {"sender": hook, "all": Segment(where="true"), "shop": NamedDatabase(database=saved(shop).database)}
    shop.settings.apply(named, "Add")
    with team_of(shop) as served:
        yield served


@asynccontextmanager
async def as_member(team, role):
    async with using(team.connect(role), LARGE) as user:
        await user.sees("people", "Overview")
        yield user


def offered(user):
    here = list(actions(user.app.screen))
    return " | ".join(each.title for each in (*here, *user.app.main.actions_elsewhere(here)))


FIRST_OFFERED = {
    "viewer": ["Run the query", "Compare"],
    "operator": ["Import: sync now", "Cancel what is running", "Send this profile"],
    "analyst": ["Add a new connector", "Delete the connector", "Undo this run", "Merge this profile", "Revert to"],
    "admin": ["Erase this", "Drop this attribute", "team's members", "audit log", "workspace's settings", "a backup"],
}


@pytest.mark.parametrize("role", FIRST_OFFERED)
async def test_each_role_is_offered_its_own_and_no_screen_meets_a_refusal(team, role):
    team.workspace.sync("people", Cancel())
    async with as_member(team, role) as user:
        titles = offered(user).replace("Mark this revision, to compare", "Compare")
        for least, wanted in FIRST_OFFERED.items():
            assert {each in titles for each in wanted} == {Member("", role).may(least)}, wanted
        for _ in ("people", "sender", "shop"):
            await user.press("enter", *["ctrl+t"] * 5)
            await user.pilot.pause(0.4)
            await user.press("escape", "down")
        await user.press("2", "3", "4", "r", "5")
    assert team.workspace.audit.entries(AuditFilter(kind="refusal")) == []


async def test_a_viewer_reads_a_connector_and_cannot_type_into_it(team):
    async with as_member(team, "viewer") as user:
        await user.press("d")
        await user.sees("That needs the role analyst.")
        await user.press("e")
        await user.sees("read-only", "A preview needs the role analyst.")
        await user.sees_no("Schema")
        await user.press("x", "backspace", "enter", "ctrl+t", "x", "down", "space")
        await user.sees("Changing it needs the role")
        assert user.app.main.state.edit("people").values()["query"] == QUERY
        assert not user.app.main.state.edit("people").unsaved
        await user.press("escape", "3")
        await user.sees("Where · read-only")


async def test_an_operator_imports_without_a_preview(team):
    async with as_member(team, "operator") as user:
        await user.press("ctrl+r")
        await user.sees("Import everything", "Imports users")
        await user.press("e")
        await user.sees("Import finished")
    assert team.workspace.activity.runs()[0].author == "operator"


async def test_an_analyst_adds_an_importer_on_a_named_database(team):
    async with as_member(team, "analyst") as user:
        await user.press("n")
        await user.sees("Add a connector")
        assert [tile.template.title for tile in user.app.screen.query("Tile")] == ["shop", "File", "people"]
        await user.press("enter")
        await user.sees("shop_users")
        await user.press("ctrl+s")
        await user.sees("enter save")
        await user.press("enter")
        await user.sees("Write a SELECT")
        await user.write_query(QUERY)
        await user.sees("ada@x.example")
    assert team.workspace.settings.newest("shop_users").author == "analyst"


async def test_a_new_role_counts_in_an_open_tui(team):
    async with as_member(team, "viewer") as user:
        assert "n New" not in user.screen
        team.workspace.members.set_role("viewer", "analyst")
        await user.sees("n New")


@pytest.mark.one_way("local", "it starts from a workspace without members")
async def test_an_admin_manages_members_and_browses_the_audit_log(shop):
    async with using(shop) as user:
        await user.press("M")
        await user.sees("Nobody yet")
        await user.press("n", *"ana", "up", "enter")
        await user.sees("The token of ana")
        token = next(word for word in user.screen.split() if word.startswith("hull_"))
        assert shop.members.authenticate(token) == Member("ana", "analyst")
        await user.press("escape")
        await user.sees("token from")
        await user.press("r", "up", "enter")  # from the role that she has
        await user.until(lambda: shop.members.authenticate(token).role == "operator")
        await user.press("t", "y")
        await user.sees("The token of ana")
        assert shop.members.authenticate(token) is None
        with shop._journal.transaction():
            for number in range(250):
                shop._journal.audit.add(Act("ana", "server", "query", "queries.run", "", f"column_{number}"), "ok")
        await user.press("escape", "d", "y")
        await user.sees("Nobody yet")
        await user.press("escape", "A")
        await user.sees("members.remove", "column_249")
        await user.press("end")
        await user.until(lambda: len(user.app.screen._entries) > 250)
        await user.press("v", "down", "enter")
        await user.sees("Entries · change", "members.add")
        await user.press("/", *"set_role")
        await user.sees_no("members.add")
        await user.sees("role=operator")
        await user.press("escape")
        await user.sees("column_249")


async def test_advice_and_empty_screens_name_no_key_that_the_role_lacks(team):
    team.workspace.settings.set_active("people", False, "", "")
    async with as_member(team, "viewer") as user:
        await user.sees("An analyst can resume")
        for keys, text in ((["2"], "No users yet"), (["t"], "None yet"), (["4"], "No runs yet")):
            await user.press(*keys)
            await user.sees(text)
            assert "ctrl+r" not in user.screen
    async with as_member(team, "analyst") as user:
        await user.sees("a in Connectors resumes it")


async def test_a_database_in_use_stays_and_the_audit_log_shows_that_deleting_it_failed(team):
    user_of_it = replace(saved(team.workspace), database=replace(saved(team.workspace).database, use="shop"))
    team.workspace.settings.apply({"people": user_of_it}, "Share")
    async with as_member(team, "admin") as user:
        await user.press("end", "d")
        await user.sees("Delete database", "Delete shop?")
        await user.press("y")
        await user.sees("people uses the database shop")
        await user.press("A")
        await user.sees("failed · settings.remove · shop")
