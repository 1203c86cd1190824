import random
import secrets

import pytest

from hull_tui.cancel import Cancel
from hull_tui.databases import extraction
from hull_tui.databases.engines.sqlite import driver as sqlite
from hull_tui.errors import HullError
from hull_tui.tui.connectors.area import ConnectorsArea
from hull_tui.tui.connectors.setup.form import Form
from tests.tui.conftest import add, change, saved
from tests.tui.driver import LARGE, SMALL, using

HOSTILE = "[/bold]\x1b[2J\x9b\u202e漢"
AS_SHOWN = "[/bold]␛[2J��漢"


async def test_data_is_never_markup_or_terminal_control(shop, monkeypatch):
    monkeypatch.setenv("HULL_AUTHOR", HOSTILE)
    query = f"""SELECT 1 AS external_id, '{HOSTILE}' || char(10) || hex(zeroblob(500000)) AS name, 1 AS "[/i]"
UNION ALL SELECT NULL, '{HOSTILE}', 2"""
    add(shop, "[/bold]", saved(shop).database, query, description=HOSTILE)
    change(shop, "[/bold]", HOSTILE, id_prefix="[/b]")
    async with using(shop, LARGE) as user:
        for keys, expected in [
            ([], f"ok · {AS_SHOWN}"),
            (["e"], f"{AS_SHOWN}↵000"),
            (["tab", "tab", "right", "enter"], "1,000,015 characters"),
            (["escape", "s"], f"Description              {AS_SHOWN}"),
            (["escape", "r"], f"#2 {AS_SHOWN}"),
            (["ctrl+r"], "Ready to import"),
            (["s"], "[/bold]: 2 read"),
            (["l"], "[/i]"),
            (["n"], "│ [/bold]"),
            (["escape", "2"], f"─ {AS_SHOWN}"),
            (["4"], "Rejected rows"),
        ]:
            await user.press(*keys)
            await user.sees(expected)
            assert not set(user.screen) & set("\x1b\x9b\u202e")


async def test_a_failing_job_is_reported_and_the_app_goes_on(shop, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("[/boom]")

    monkeypatch.setattr(shop.sources, "preview", fail)
    monkeypatch.setattr(shop.activity, "logs", fail)
    async with using(shop) as user:
        await user.press("e")
        await user.sees("✗ ", " failed unexpectedly: RuntimeError")
        await user.press("escape", "l")
        await user.sees_no("✗ ")
        await user.sees(" failed unexpectedly:")


async def test_a_crash_report_has_no_local_variables(shop, monkeypatch, capfd):
    token = secrets.token_hex(8)

    def crash(form):
        password = token
        raise RuntimeError(f"{len(password)} crashed")

    monkeypatch.setattr(Form, "action_test", crash)
    with pytest.raises(RuntimeError):
        async with using(shop) as user:
            await user.press("s", "f5")
            await user.until(lambda: False)
    report = capfd.readouterr().err
    assert "16 crashed" in report
    assert token not in report


KEYS = [
    *"12233344jjkndoeslruvyatmc/[] .:'",
    *("enter", "escape", "tab") * 4,
    *("up", "down", "left", "right", "backspace", "end", "pagedown", "shift+tab"),
    *("f1", "f2", "f3", "f5", "f8", "f9", "ctrl+s", "ctrl+r", "ctrl+t", "ctrl+p", "ctrl+c", "ctrl+z", "ctrl+@"),
]


@pytest.mark.parametrize("seed", range(2))
async def test_random_keys_never_crash_the_app(shop, seed, monkeypatch):
    def refuse(*_, **__):
        raise HullError("Only SQLite is within reach here.")

    # The keys may type any host name, and nothing should go there.
    monkeypatch.setattr(extraction, "_driver", lambda database: sqlite if database.type == "sqlite" else refuse())
    for sender in ("postgres.permissions.missing_rights", "postgres.delivery.deliver", "delivery.loop.deliver"):
        monkeypatch.setattr(f"hull_tui.connectors.destinations.{sender}", refuse)
    monkeypatch.chdir(shop.folder.parent)
    shop.sync("people", Cancel())
    chance = random.Random(seed)
    async with using(shop, SMALL if seed % 2 else LARGE) as user:
        for _ in range(120):
            await user.press(chance.choice(KEYS))
            if chance.random() < 0.02:
                await user.pilot.resize_terminal(*chance.choice([SMALL, LARGE, (20, 6)]))
            if user.app.return_code is not None:  # the palette has Quit in it
                break
            assert "Unexpected" not in user.screen
        assert not user.app.return_code


async def test_a_draft_that_cannot_be_written_holds_up_quitting_and_is_tried_again(shop):
    async with using(shop) as user:
        obstacle = user.app.main.state.backend.drafts / f"{shop.connector('people').id}.partial"
        obstacle.mkdir(parents=True)
        await user.press("e")
        await user.paste(" -- mine")
        await user.sees("Cannot keep your draft")
        await user.press("ctrl+q")
        await user.sees("The Query typed for people is not saved")
        obstacle.rmdir()
        await user.until(lambda: any("-- mine" in file.read_text() for file in obstacle.parent.glob("*.json")))


async def test_an_idle_interface_leaves_the_connectors_unread(shop, monkeypatch):
    calls, version, connectors = [], shop.version, shop.connectors
    monkeypatch.setattr(shop, "version", lambda: calls.append("version") or version())
    monkeypatch.setattr(shop, "connectors", lambda: calls.append("connectors") or connectors())
    async with using(shop) as user:
        await user.until(lambda: calls[-3:] == ["version"] * 3)


async def test_a_tab_that_is_opened_while_the_screen_closes_is_no_error(shop):
    async with using(shop) as user:
        area = user.app.main.query_one(ConnectorsArea)
        shop.settings.apply({"second": saved(shop)}, "Add")
        await user.sees("second")
        area._list.current = "second"
        closed = user.app.main.remove()  # as quitting does
        await area.on_listing_moved()
        await area.action_tab("Query")
        await closed
