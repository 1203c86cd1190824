"""What only a server brings: logging in, runs that outlive the TUI, and a network that fails."""

import threading
from contextlib import closing

import pytest

from hull_tui.api import server_backend
from hull_tui.api.backend import LocalBackend
from hull_tui.api.chosen_backend import MissingTokenError, open_backend, saved_server
from hull_tui.api.server_backend import ServerBackend
from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.connectors.registry import parse_connector
from hull_tui.tui.app import HullApp
from hull_tui.tui.state import scheduler
from tests.driver import files_holding
from tests.slow_link import slow_link
from tests.team import team_of
from tests.tui.conftest import add
from tests.tui.driver import LARGE, SMALL, User, using, using_backend
from tests.tui.test_postgres import SLOW, sleeping

pytestmark = pytest.mark.one_way("server", "it is about servers")


@pytest.fixture
def team(shop, monkeypatch):
    monkeypatch.setattr(scheduler, "HEAD_START_SECONDS", 0)
    with team_of(shop) as served:
        yield served


async def test_logging_in_again_with_a_new_token_and_out(team, vault, tmp_path, monkeypatch):
    monkeypatch.setenv("HULL_WORKSPACE", str(tmp_path / "own"))
    token = team.token("analyst", "ada")
    with closing(Workspace(tmp_path / "own")) as own:
        async with using_backend(LocalBackend(own), LARGE) as user:
            await user.press("L")
            await user.paste(team.url)
            await user.press("enter")
            await user.paste("hull_wrong")
            await user.press("enter")
            await user.sees("✗")
            assert (saved_server(), vault.passwords) == ("", {})
            await user.press("ctrl+u")
            await user.paste(token)
            await user.press("enter")
            await user.sees("ada (analyst) on 127.0.0.1", "Recent revisions", "HULL_WORKSPACE is set")
            assert (saved_server(), list(vault.passwords.values())) == (team.url, [token])

            await user.press("e")
            await user.paste(" -- mine")
            token = team.workspace.members.new_token("ada")
            await user.sees("L logs in")
            await user.press("escape", "L")
            await user.sees("Log in to a server")
            await user.paste(token)
            await user.press("enter")
            await user.sees_no("Log in to a server")
            await user.sees("Recent revisions", "unsaved")

            await user.press("L")
            await user.sees("log out")
            await user.press("f8")
            await user.sees("Welcome")
    assert (saved_server(), vault.passwords, files_holding(token, tmp_path)) == ("", {}, [])


async def test_a_run_outlives_the_tui_shows_again_and_can_be_cancelled(team, postgres):
    add(team.workspace, "a_slow", postgres.database, SLOW)
    async with using(team.connect("operator", "olga")) as user:
        user.app.main.state.running.start("a_slow", "sync")
        await user.until(lambda: sleeping(postgres))
        await user.press("ctrl+q")
        await user.until(lambda: user.app.return_code == 0)
    async with using(team.connect("admin")) as user:
        await user.sees("a_slow by olga · Reading")
    assert sleeping(postgres)
    async with using(team.connect("operator", "olga")) as user:
        await user.sees("a_slow Reading")
        await user.press("ctrl+c")
        await user.sees("Cancel the run of a_slow?")
        await user.press("y")
        await user.sees("Run cancelled")
        await user.sees_no("a_slow Reading")
    assert not sleeping(postgres)


async def test_a_lost_connection_shows_in_place_keeps_the_draft_and_mends_itself(team):
    team.workspace.sync("people", Cancel())
    with slow_link(team.url) as link, closing(ServerBackend(link.url, team.token())) as backend:
        async with using_backend(backend, LARGE) as user:
            await user.press("e")
            await user.sees("Ready to import")
            link.is_cut = True
            await user.paste(" WHERE id = 77")
            await user.until(lambda: user.screen.count("Cannot reach") == 2, "it in the header and the preview")
            await user.until(lambda: files_holding("id = 77", backend.drafts))
            await user.press("escape", "4", "3", "2")
            await user.until(lambda: user.screen.count("Cannot reach") == 2, "it in the header and the list")
            assert not user.app._notifications
            link.is_cut = False
            await user.sees("Users · 1–100 of 150")
            await user.sees_no("Cannot reach")
            await user.press("1", "e")
            await user.sees("WHERE id = 77", "p77@x.example", "1 row")
    assert not (team.workspace.folder / "drafts").exists()


async def test_a_colleagues_erasure_clears_the_history_of_queries(team):
    team.workspace.sync("people", Cancel())
    async with using(team.connect("viewer")) as user:
        drafts = user.app.main.state.backend.drafts
        await user.press("5")
        await user.paste("SELECT name FROM users WHERE email = 'ada@x.example'")
        await user.press("ctrl+j")
        await user.sees("1 row")
        await user.write_query("SELECT 'next'")
        await user.until(lambda: files_holding("next", drafts) and files_holding("ada@x.example", drafts))
        removals = team.workspace.removals
        removals.erase(removals.find_erasable("ada@x.example", Cancel()), Cancel())
        await user.until(lambda: not user.app.main.state.hub_query().history)
        await user.sees("SELECT 'next'")
    assert files_holding("ada@x.example", drafts) == []


async def test_without_a_token_it_starts_with_the_login_form(team, vault, monkeypatch):
    monkeypatch.setenv("HULL_SERVER", team.url)
    monkeypatch.delenv("HULL_TOKEN", raising=False)
    with pytest.raises(MissingTokenError) as missing:
        open_backend()
    for token in ("", team.token("operator", "olga")):
        app = HullApp(missing.value)
        async with app.run_test(size=SMALL) as pilot:
            user = User(app, pilot)
            await user.sees("Log in to a server", "There is no token")
            if token:
                await user.paste(token)
                await user.press("enter")
                await user.sees("olga", "Recent revisions")
            else:
                await user.press("ctrl+p", "escape", "escape")
                await user.until(lambda app=app: app.return_code == 0)
    with closing(open_backend()) as backend:
        assert backend.workspace.me().name == "olga"


async def test_an_upload_shows_its_progress(team, tmp_path, monkeypatch):
    (file := tmp_path / "leads.csv").write_text("external_id\n1\n")
    team.workspace.settings.apply({"a_file": parse_connector({"kind": "file_importer", "path": str(file)})}, "Add")
    (newer := tmp_path / "newer.csv").write_text("external_id\n" + "700\n" * 497)
    monkeypatch.setattr(server_backend, "PIECE_BYTES", 1000)
    send, seen = ServerBackend._send, threading.Event()

    def send_half_until_seen(backend, upload, files, cancel, on_progress):
        send(backend, upload, files, cancel, lambda progress: (on_progress(progress), progress.rows and seen.wait(120)))

    monkeypatch.setattr(ServerBackend, "_send", send_half_until_seen)
    async with using(team.connect("analyst")) as user:
        user.app.main.state.edit("a_file").set("path", str(newer))
        await user.press("e")
        await user.sees("50% of 2.0 kB")
        await user.press("ctrl+s")
        await user.sees("enter save")
        await user.press("x", "enter")
        await user.until(lambda: user.screen.count("50% of 2.0 kB") == 2, "it in the dialog too")
        seen.set()
        await user.sees("Saved revision 2")
        await user.sees_no("Uploading")
