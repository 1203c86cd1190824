"""Splits SQL into tokens, by each dialect's own rules for quotes and comments."""

import re
from collections.abc import Iterator
from functools import cache

from hull_tui.databases.engines import ENGINES
from hull_tui.databases.tokens import Token

_COMMENT_MARK = re.compile(r"/\*|\*/")


def scan(text: str, engine: str) -> Iterator[Token]:
    """Yield every token but white space. A quote or comment that never closes takes the rest of the text."""
    pattern, offset = _pattern(engine), 0
    while match := pattern.search(text, offset):
        kind, offset = str(match.lastgroup), match.end()
        if match.groupdict().get("nested"):
            kind, offset = _nested_comment(text, match.start())
        yield Token(kind, text[match.start() : offset], match.start())


@cache
def _pattern(engine: str) -> re.Pattern[str]:
    dialect = ENGINES[engine]
    kinds = {
        "comment": dialect.comment,
        "quoted": dialect.quoted,
        "unclosed": f"(?:{dialect.opener}).*",
        "placeholder": r"(?<!:):[^\W\d]\w*",
        "number": r"0[xX][0-9a-fA-F]*|\d+\.?\d*(?:[eE][+-]?\d*)?",
        "word": dialect.word,
        "symbol": r"\S",
    }
    return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items()), re.DOTALL)


def _nested_comment(text: str, start: int) -> tuple[str, int]:
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return "comment", mark.end()
    return "unclosed", len(text)
