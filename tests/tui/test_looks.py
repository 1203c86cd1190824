import re
from pathlib import Path

import pytest
from textual.color import Color

from hull_tui import tui
from hull_tui.tui.theme import DARK, LIGHT
from tests.tui.driver import using


def luminance(colour):
    parts = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in colour.normalized]
    return 0.2126 * parts[0] + 0.7152 * parts[1] + 0.0722 * parts[2]


def contrast(*colours):
    darker, lighter = sorted(luminance(Color.parse(each)) for each in colours)
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("look", [DARK, LIGHT], ids=["dark", "light"])
def test_every_ink_is_legible_on_every_ground(look):
    for ground in (*look.grounds.split()[:3], *look.tints.split()[:3]):
        for ink in (*look.inks.split(), *look.hues.split()):
            assert contrast(ink, ground) >= 4.5, (ink, ground)


def segments(user):
    return [segment for strip in user.app.screen._compositor.render_strips() for segment in strip]


def is_light(user):
    return min(segments(user)[-1].style.bgcolor.triplet) > 200


async def test_the_theme_is_remembered(workspace):
    async with using(workspace) as user:
        assert not is_light(user)
        await user.press("f9")
        await user.until(lambda: is_light(user))
    async with using(workspace) as user:
        assert is_light(user)


async def test_without_colour_the_focus_and_the_cursor_still_show(shop, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with using(shop) as user:
        await user.sees("┏━ Connectors")
        assert any(each.style.underline for each in segments(user) if "never run" in each.text)
        assert all(len(set(each.style.color.get_truecolor())) == 1 for each in segments(user) if each.style.color)


def test_the_style_sheets_name_only_widgets_that_exist():
    def found(pattern, files):
        texts = (re.sub(r"/\*.*?\*/", "", file.read_text()) for file in Path(tui.__file__).parent.rglob(files))
        return {name for text in texts for name in re.findall(pattern, text)}

    of_textual = {"App", "Button", "Grid", "Horizontal", "Label", "OptionList", "Static", "Toast", "ToastRack", "Tree"}
    assert found(r"\b[A-Z]\w+", "*.tcss") - found(r"\bclass (\w+)", "*.py") <= of_textual
