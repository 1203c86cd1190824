"""Keeping users' text from acting on a terminal."""

_PICTURES = {code: chr(0x2400 + code) for code in range(32)} | {9: "⇥", 10: "↵", 127: "␡"}
_INVISIBLE = (*range(0x80, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A), *range(0xD800, 0xE000))
_ONE_LINE = _PICTURES | dict.fromkeys(_INVISIBLE, "�")
_MANY_LINES = _ONE_LINE | {9: "    ", 10: "\n"}


def printable(text: str, lines: bool = False) -> str:
    """Control characters become pictures of themselves. With `lines`, line breaks stay."""
    return text.translate(_MANY_LINES if lines else _ONE_LINE)
