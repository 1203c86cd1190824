"""Making a backup."""

from contextlib import closing

from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from tests.tui.conftest import rows
from tests.tui.driver import using


async def test_a_backup_is_refused_a_used_folder_and_made_in_a_new_one(shop, tmp_path, way):
    shop.sync("people", Cancel())
    async with using(shop) as user:
        await user.press("ctrl+p")
        await user.paste("backup")
        await user.press("enter")
        await user.sees("The folder is on the server" if way == "server" else "A plain name goes to")
        await user.paste(str(tmp_path))
        await user.press("enter")
        await user.sees("✗", "empty.")
        await user.paste("/copy")
        await user.press("enter")
        await user.sees("✓ Copied to")
    with closing(Workspace(tmp_path / "copy")) as copy:
        assert rows(copy, "SELECT count(*) FROM users") == [(150,)]


async def test_escape_cancels_a_backup_and_leaves_no_files(shop, tmp_path, monkeypatch):
    monkeypatch.setattr("hull_tui.api.backup._check_blocks", lambda file, cancel: cancel.sleep(600))
    copy = tmp_path / "copy"
    async with using(shop) as user:
        await user.press("B")
        await user.paste(str(copy))
        await user.press("enter")
        await user.sees("Copying… esc cancels.")
        await user.until((copy / "hub.duckdb").exists)
        await user.press("escape")
        await user.until(lambda: not any(copy.iterdir()), "the unfinished copy to go")
