"""Taking an erased person out of the unsaved edits and query histories that the TUI keeps."""

import json
import re
import secrets
from collections.abc import Callable, Iterable
from pathlib import Path

DRAFTS = "drafts"
Texts = dict[str, str]

_DISTINCTIVE = 6  # characters. A shorter id could as well be a LIMIT, or part of a word
_SHORTEST_WORD = 3
_WHOLE_TEXT = r"(?<=['%])(?:{})(?=['%])"
_IDS_COMPARED = re.compile(r"(?i)external_id\"?\s*(?:[!=<>]+\s*\d+|(?:not\s+)?in\s*\([\d,\s]*)")


class Mentions:
    """Where a query names a person."""

    def __init__(self, identifiers: Iterable[str], values: Iterable[str]) -> None:
        """`values` are those that only this person has, such as their name."""
        self._identifiers, values = set(identifiers), set(values)
        whole = {spelling for each in self._identifiers | values for spelling in (each, each.replace("'", "''"))}
        words = {word for each in values for word in each.split() if len(word) >= _SHORTEST_WORD}
        anywhere = rf"(?<!\w)(?:{_any_of(each for each in whole if len(each) >= _DISTINCTIVE)})(?!\w)"
        self._pattern = re.compile(f"{anywhere}|{_WHOLE_TEXT.format(_any_of(whole | words))}", re.IGNORECASE)

    def are_in(self, text: str) -> bool:
        return self.blanked(text) != text

    def blanked(self, text: str) -> str:
        def numbers(compared: re.Match[str]) -> str:
            return re.sub(r"\d+", lambda found: "'…'" if found[0] in self._identifiers else found[0], compared[0])

        return self._pattern.sub("…", _IDS_COMPARED.sub(numbers, text))


def blank_in_drafts(folder: Path, mentions: Mentions) -> None:
    def blanked(changes: Texts, history: Texts) -> tuple[Texts, Texts]:
        return (
            {key: mentions.blanked(text) for key, text in changes.items()},
            {mentions.blanked(query): time for query, time in history.items()},
        )

    _rewrite(folder, blanked)


def forget_histories(folder: Path) -> None:
    """For a machine that learns of an erasure, but not of whom."""
    _rewrite(folder, lambda changes, history: (changes, {}))


def _rewrite(folder: Path, cleaned: Callable[[Texts, Texts], tuple[Texts, Texts]]) -> None:
    """A draft that changes gets a new `erasure` mark, by which an open TUI knows to read it again."""
    for file in sorted(folder.glob("*.partial")):
        file.unlink(missing_ok=True)
    for file in sorted(folder.glob("*.json")):
        try:
            kept = json.loads(file.read_text("utf-8"))
            changes, history = cleaned(kept["changes"], kept["history"])
        except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):  # the TUI cannot read it either
            file.unlink(missing_ok=True)
            continue
        if (changes, history) != (kept["changes"], kept["history"]):
            partial = file.with_suffix(".erasure.partial")
            blanked = {"changes": changes, "history": history, "erasure": secrets.token_hex(8)}
            partial.write_text(json.dumps(kept | blanked), "utf-8")
            partial.replace(file)


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(filter(None, texts), key=len, reverse=True))) or "(?!)"
