"""The look. Text names its colours as a terminal does, and the theme says what they are."""

from dataclasses import dataclass

from rich.style import Style
from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.theme import Theme
from textual.widgets.text_area import TextAreaTheme

GOOD, WARN, BAD, ACCENT, MUTED, NUMBER, KEY = "green", "yellow", "red", "cyan", "bright_black", "blue", "bold yellow"
# Bright red, green and blue stand for tints of the background, so that these suit both themes too.
ADDED, REMOVED = "green on bright_green", "red on bright_red"
FAULT, CURRENT_TAB = f"underline {REMOVED}", f"bold {ACCENT} on bright_blue"


@dataclass(frozen=True)
class Look:
    name: str
    dark: bool
    grounds: str  # background, surface, panel, lines
    inks: str  # text, muted text
    hues: str  # red, green, amber, blue, violet, teal
    tints: str  # red, green, cursor, selection

    @property
    def theme(self) -> Theme:
        background, surface, panel, line = self.grounds.split()
        ink, slate = self.inks.split()
        red, green, amber, blue, _, teal = self.hues.split()
        cursor, selection = self.tints.split()[2:]
        return Theme(
            name=self.name,
            dark=self.dark,
            primary=teal,
            secondary=blue,
            accent=amber,
            success=green,
            warning=amber,
            error=red,
            foreground=ink,
            background=background,
            surface=surface,
            panel=panel,
            variables={
                "border": teal,
                "border-blurred": line,
                "text-muted": slate,
                "block-cursor-background": cursor,
                "block-cursor-foreground": ink,
                "block-cursor-text-style": "none",
                "block-cursor-blurred-background": surface,
                "input-cursor-background": teal,
                "input-cursor-foreground": background,
                "input-selection-background": selection,
                "scrollbar": line,
                "scrollbar-hover": slate,
                "scrollbar-background": background,
                "scrollbar-corner-color": background,
                "button-focus-text-style": "bold",
            },
        )

    @property
    def terminal_colours(self) -> TerminalTheme:
        grounds, inks, hues, tints = (
            [Color.parse(each).rgb for each in colours.split()]
            for colours in (self.grounds, self.inks, self.hues, self.tints)
        )
        bright = [inks[1], *tints[:2], hues[2], grounds[2], *hues[4:], inks[0]]
        return TerminalTheme(grounds[0], inks[0], [grounds[0], *hues, inks[0]], bright)


# Grounds and inks are nearly grey, since a terminal of 256 colours turns a faint tint into a loud one.
DARK = Look(
    "hull-dark",
    dark=True,
    grounds="#14171a #1f2329 #292e36 #3d4550",
    inks="#d9dde3 #98a1ae",
    hues="#f4798b #86d993 #f2c078 #82b4ff #c4a2f7 #4fd6c8",
    tints="#38202a #16302a #163845 #2c5776",
)
LIGHT = Look(
    "hull-light",
    dark=False,
    grounds="#fbfbfb #ededeb #e4e5e3 #c0c4c9",
    inks="#23282e #58606b",
    hues="#b3243c #1a6e35 #8a5200 #1f56b8 #7136b5 #006b68",
    tints="#fbe1e3 #dcf2de #cfeae6 #b9d7f2",
)

_SYNTAX = {
    "bold magenta": ("keyword", "keyword.operator", "conditional", "attribute"),
    "green": ("string",),
    "yellow": ("boolean", "type.builtin"),
    "blue": ("function.call",),
    "cyan": ("type",),
    "bright_black": ("operator", "punctuation.bracket", "punctuation.delimiter"),
    "italic bright_black": ("comment",),
}
SQL_THEME = TextAreaTheme(
    "hull", syntax_styles={name: Style.parse(style) for style, names in _SYNTAX.items() for name in names}
)
