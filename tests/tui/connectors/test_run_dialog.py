"""The import dialog's guards, missing rows, and the settings that bear on identity."""

from hull_tui.cancel import Cancel
from tests.tui.conftest import QUERY, change, imported, rows, saved
from tests.tui.driver import LARGE, SMALL, using


async def test_missing_rows_are_removed_after_a_dry_run_and_a_hold(shop):
    shop.sync("people", Cancel())
    change(shop, "people", "Fewer", query=f"{QUERY} WHERE id <= 50")
    shop.sync("people", Cancel())
    async with using(shop, LARGE) as user:
        await user.sees("ctrl+r, then m", "100 missing")
        await user.press("ctrl+r", "m")
        await user.sees("A real run would be held")
        await user.press("y")
        await user.sees("This run looks like a mistake", "take away 100 of the 150", "Import anyway")
        assert rows(shop, "SELECT count(*) FROM users") == [(150,)]
        await user.press("tab", "enter")
        await user.sees("100 removed")
        await user.sees_no("ctrl+r, then m")
    assert rows(shop, "SELECT count(*) FROM users") == [(50,)]
    assert saved(shop).missing_rows == "keep"


async def test_the_saved_query_runs_instead_of_an_edited_one_only_after_a_question(shop):
    async with using(shop, SMALL) as user:
        await user.press("e")
        await user.sees("Ready to import")
        await user.write_query(f"{QUERY} WHERE id = 1")
        await user.sees("^s Save")
        await user.press("ctrl+r", "e")
        await user.sees("Run without your changes?", "WHERE id = 1")
        await user.press("y", "e", "enter")
        await user.sees_no("Run without your changes?")
        assert shop.activity.runs() == []
        await user.press("enter")
        await user.sees("enter save")
        await user.press("escape", "ctrl+r", "e")
        await user.sees("Run without your changes?")
        await user.press("tab", "enter")
        await user.sees("150 created")


async def test_the_overview_and_the_report_show_how_a_second_system_fits_in(shop):
    shop.sync("people", Cancel())
    query = "SELECT id AS external_id, email FROM people WHERE id < 4 UNION ALL SELECT 99, 'noreply@x.example'"
    imported(shop, "crm", query, id_prefix="crm:", priority=-2, missing_rows="remove")
    change(shop, "crm", "Keep apart", match_by_email=False)
    async with using(shop, LARGE) as user:
        await user.sees("ID prefix       crm:", "Priority        -2", "Match by email  off", "Missing rows    removed")
        await user.press("j")
        await user.sees("FROM people", "Looks back  5 days")
        assert "Priority" not in user.screen
        await user.press("4")
        await user.sees("placeholder", "gain an id: 3.")


async def test_the_workspaces_settings_are_edited_before_and_after_their_first_revision(shop):
    async with using(shop, SMALL) as user:
        for number, typed in enumerate(["guest, -1", "0"], 1):
            await user.press("W")
            await user.sees("Workspace settings")
            await user.press("down", "down", "down", "end", "ctrl+u")
            await user.paste(typed)
            await user.press("ctrl+s")
            await user.sees("enter save")
            await user.paste("Nobody")
            await user.press("enter")
            await user.sees(f"Saved revision {number} of workspace")
            await user.until(lambda: user.app.main.state.limits == shop.settings.newest("workspace"))
            assert saved(shop, "workspace").extra_placeholders == tuple(typed.split(", "))


async def test_the_preview_is_copied_without_formulas(shop):
    change(shop, "people", "Odd", query="""SELECT 1 AS external_id, '=1' || '+1' AS "@sum", -5 AS debt""")
    async with using(shop, LARGE) as user:
        await user.press("e")
        await user.click("=1+1")
        await user.press("Y")
        assert user.app.clipboard == "external_id,'@sum,debt\n1,'=1+1,-5\n"
