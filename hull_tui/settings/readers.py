"""The types that a setting can have.

`read` takes a value from TOML or from a form, as people type it, and returns the clean value. It raises
ValueError with the rest of a sentence. That never quotes the value: it may be a misplaced password.
"""

import re
import zoneinfo
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Protocol


class Reader(Protocol):
    def read(self, value: object) -> object: ...


@dataclass(frozen=True)
class Text:
    multiline: bool = False
    pattern: str = ".*"
    expected: str = "one line of text"

    def read(self, value: object) -> str:
        if not isinstance(value, str):
            raise ValueError("must be text, in quotes")
        if "\0" in value:
            raise ValueError("cannot hold a NUL character")
        text = value.replace("\r\n", "\n").strip()
        if text and not self.multiline and not re.fullmatch(self.pattern, text):
            raise ValueError(f"must be {self.expected}")
        return text


@dataclass(frozen=True)
class Choice:
    options: dict[str, str]  # value: label
    aliases: tuple[tuple[str, str], ...] = ()

    def read(self, value: object) -> str:
        text = str(value).strip().lower()
        text = dict(self.aliases).get(text, text)
        if text not in self.options:
            raise ValueError(f"must be one of {', '.join(self.options)}")
        return text


@dataclass(frozen=True)
class Whole:
    least: int
    most: int
    optional: bool = False

    def read(self, value: object) -> int | None:
        text = "" if value is None else str(value).strip()
        if self.optional and not text:
            return None
        digits = re.fullmatch(r"([0-9]{1,18})(\.0)?", text)
        if not digits or not self.least <= int(digits[1]) <= self.most:
            raise ValueError(f"must be a whole number from {self.least} to {self.most}")
        return int(digits[1])


@dataclass(frozen=True)
class Flag:
    def read(self, value: object) -> bool:
        text = str(value).strip().lower()
        if text not in ("true", "yes", "on", "false", "no", "off"):
            raise ValueError("must be true or false")
        return text in ("true", "yes", "on")


@dataclass(frozen=True)
class Zone:
    def read(self, value: object) -> str:
        text = Text().read(value).lower().replace(" ", "_")
        if text in ("", "utc"):
            return "UTC"
        zones = {zone.lower(): zone for zone in zoneinfo.available_timezones() - {"localtime", "Factory"}}
        if text not in zones:
            nearest = get_close_matches(text, zones, 1) or ["europe/paris"]
            raise ValueError(f"must be the name of a time zone, such as {zones[nearest[0]]}")
        return zones[text]


def anchored(file: str, folder: Path) -> str:
    """A path that means the same from any working directory, such as cron's."""
    return file if not file or file.startswith("~") else str((folder / file).absolute())
