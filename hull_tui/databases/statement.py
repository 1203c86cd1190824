"""A query as typed, checked and made ready for a server."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches

from hull_tui.databases import guard
from hull_tui.databases.engines import ENGINES
from hull_tui.databases.scanner import scan
from hull_tui.databases.tokens import Token
from hull_tui.errors import QueryError

_PLACEHOLDERS = ("import_start_date", "last_updated_at")
_IGNORED_AT_THE_START = (";", "\ufeff")  # T-SQL's habit of `;WITH`, and a saved file's byte order mark


def placeholders_in(query: str, engine: str) -> set[str]:
    """The names of the placeholders that the query uses outside strings and comments."""
    return {token.text[1:] for token in scan(query, engine) if token.kind == "placeholder"} & set(_PLACEHOLDERS)


@dataclass(frozen=True)
class Sql:
    """The text for the server, and the literals that replaced its placeholders."""

    text: str
    replaced: list[tuple[Token, str]]

    def typed_position(self, position: int) -> int:
        """Where an offset into this text lies in the text as typed."""
        for token, literal in self.replaced:
            if position > token.start:
                position = max(token.start, position - len(literal) + len(token.text))
        return position

    def line_start(self, number: int) -> int:
        """The offset of a line, counted from 1 as servers do."""
        return sum(len(line) + 1 for line in self.text.split("\n")[: number - 1])


class Statement:
    """A query that is known to be one SELECT or WITH. Anything else raises QueryError."""

    def __init__(self, query: str, engine: str, placeholders: Mapping[str, datetime]) -> None:
        if found := re.search(ENGINES[engine].unsafe_characters, query):
            raise QueryError(f"The query holds the character U+{ord(found[0]):04X}.", "Remove it.", found.start())
        tokens = list(scan(query, engine))
        if tokens and tokens[-1].kind == "unclosed":
            raise QueryError("A quote or comment is never closed.", position=tokens[-1].start)
        query = _with_plain_spaces(query, tokens)
        code = [token for token in tokens if token.kind != "comment"]
        end = len(query)
        while code and code[0].text in _IGNORED_AT_THE_START:
            ignored = code.pop(0)
            query = f"{query[: ignored.start]} {query[ignored.end :]}"
        while code and code[-1].text == ";":
            end = code.pop().start
        if not code:
            raise QueryError("The query is empty.", "Write a SELECT.")
        guard.check(code, ENGINES[engine])
        self._text = query[:end]
        self.instants: dict[Token, datetime] = {}
        for token in (token for token in code if token.kind == "placeholder"):
            name = token.text[1:]
            if name in placeholders:
                self.instants[token] = placeholders[name]
            elif near := get_close_matches(name.lower(), placeholders, 1, 0.8):
                raise QueryError(f"{token.text} is not a placeholder.", f"Did you mean :{near[0]}?", token.start)

    def render(self, literal: Callable[[datetime], str]) -> Sql:
        """Replace the placeholders with literals, so that drivers take no `%` or `?` for a parameter."""
        replaced = [(token, f"({literal(instant)})") for token, instant in self.instants.items()]
        text = self._text
        for token, value in reversed(replaced):
            text = text[: token.start] + value + text[token.end :]
        return Sql(text, replaced)


def _with_plain_spaces(query: str, tokens: list[Token]) -> str:
    """Replace no-break spaces and the like outside quotes. Servers would take them for part of a name."""
    text = list(re.sub(r"[^\S\0-\x7f]", " ", query))
    for token in tokens:
        if token.kind == "quoted":
            text[token.start : token.end] = token.text
    return "".join(text)
