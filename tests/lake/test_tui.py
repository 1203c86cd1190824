from tests.tui.driver import using


async def test_the_form_moves_the_hub_there_and_back(space, site):
    async with using(space.workspace) as user:
        await user.press("H")
        await user.sees("The hub is in its file")
        await user.paste(site.choice.catalog_url)
        await user.press("enter")
        await user.paste(site.choice.data_path)
        await user.press("enter", "y")
        await user.sees("✓ The hub is in a lake")
        assert site.schemas()
        await user.press("f8", "y")
        await user.sees("✓ The hub is in its file")
    assert not site.schemas()
