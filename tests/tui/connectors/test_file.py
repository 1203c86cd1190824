from tests.tui.conftest import rows, saved
from tests.tui.driver import using


async def test_a_file_of_this_machine_is_picked_previewed_and_imported(workspace, tmp_path, monkeypatch, way):
    (folder := tmp_path / "here").mkdir()
    monkeypatch.chdir(folder)
    (file := folder / "leads.csv").write_text("external_id,plan\n1,free\n")
    async with using(workspace) as user:
        await user.add("File")
        await user.sees("Choose a file", "leads.csv")
        await user.press("enter")
        await user.sees_no("Choose a file")
        await user.press("ctrl+s")
        await user.sees("enter save")
        await user.press("enter")
        await user.sees("free", "Ready to import")
        assert (saved(workspace, "leads").path == str(file)) == (way == "local")

        (folder / "newer.csv").write_text("external_id,plan\n1,team\n")
        user.app.main.state.edit("leads").set("path", "newer.csv")
        await user.sees("team", "Ready to import")
        await user.save("Read the newer one")
        await user.sees("Saved revision 2")
        await user.press("ctrl+r")
        await user.sees("Import now", "✓ Ready")
        await user.press("s")
        await user.sees("Import finished")
    assert rows(workspace, "SELECT plan FROM users") == [("team",)]
