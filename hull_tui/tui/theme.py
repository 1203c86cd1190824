"""The look. Text names its colours as a terminal does, and the theme says what they are."""

from rich.style import Style
from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.theme import Theme
from textual.widgets.text_area import TextAreaTheme

GOOD, WARN, BAD, ACCENT, MUTED, NUMBER, KEY = "green", "yellow", "red", "cyan", "bright_black", "blue", "bold yellow"
ADDED, REMOVED = "green on #16302a", "red on #38202a"

_NIGHT, _INK, _SLATE, _LINE = "#0e1621", "#d5deea", "#8798b0", "#2b3b52"
_RED, _GREEN, _AMBER, _BLUE, _VIOLET, _TEAL = "#f4798b", "#86d993", "#f2c078", "#82b4ff", "#c4a2f7", "#4fd6c8"

THEME = Theme(
    name="hull",
    primary=_TEAL,
    secondary=_BLUE,
    accent=_AMBER,
    success=_GREEN,
    warning=_AMBER,
    error=_RED,
    foreground=_INK,
    background=_NIGHT,
    surface="#152030",
    panel="#1e2c41",
    variables={
        "border": _TEAL,
        "border-blurred": _LINE,
        "text-muted": _SLATE,
        "block-cursor-background": "#183f4d",
        "block-cursor-foreground": "#f2f7fc",
        "block-cursor-text-style": "none",
        "block-cursor-blurred-background": "#1a2739",
        "input-cursor-background": _TEAL,
        "input-cursor-foreground": _NIGHT,
        "input-selection-background": "#2c5776",
        "scrollbar": _LINE,
        "scrollbar-hover": _SLATE,
        "scrollbar-background": _NIGHT,
        "scrollbar-corner-color": _NIGHT,
        "button-focus-text-style": "bold",
    },
)

_NAMED = [Color.parse(each).rgb for each in (_NIGHT, _RED, _GREEN, _AMBER, _BLUE, _VIOLET, _TEAL, _INK)]
TERMINAL_COLOURS = TerminalTheme(_NAMED[0], _NAMED[-1], _NAMED, [Color.parse(_SLATE).rgb, *_NAMED[1:]])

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
