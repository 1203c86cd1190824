"""The types that a setting can have.

`read` takes a value from TOML or from a form, as people type it, and returns the clean value. It raises
ValueError with the rest of a sentence. That never quotes the value: it may be a misplaced password.
"""

import ipaddress
import json
import os
import re
import zoneinfo
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit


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
class FilePath(Text):
    """A path. One that is relative counts from the settings file's folder, or in a form from the working one."""

    endings: tuple[str, ...] = ()  # of the files that a form offers to pick from


VARIABLE = Text(pattern=r"[A-Za-z_][A-Za-z0-9_]*", expected="the name of an environment variable, not the password")


@dataclass(frozen=True)
class Choice:
    options: dict[str, str]  # value: label
    aliases: dict[str, str] = field(default_factory=dict)

    def read(self, value: object) -> str:
        """Letter case, what stands between words, and a plural's s make no difference."""
        spellings = {_stem(each): each for each in self.options} | {_stem(k): v for k, v in self.aliases.items()}
        if (chosen := spellings.get(_stem(str(value)))) is None:
            raise ValueError(f"must be one of {', '.join(self.options)}")
        return chosen


@dataclass(frozen=True)
class Whole:
    least: int
    most: int
    optional: bool = False

    def read(self, value: object) -> int | None:
        text = "" if value is None else str(value).strip()
        if self.optional and not text:
            return None
        digits = re.fullmatch(r"([-+]?[0-9]{1,18})(\.0)?", text)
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


@dataclass(frozen=True)
class Names:
    """The word all, or a list. A form types the list with commas, or as JSON where a name has one."""

    def read(self, value: object) -> str | list[str]:
        if isinstance(value, str):
            if value.strip().lower() in ("all", "none"):
                return "all" if value.strip().lower() == "all" else []
            value = _json(value) if value.lstrip().startswith("[") else value.split(",")
        if not isinstance(value, list) or not all(isinstance(name, str) and name.strip() for name in value):
            raise ValueError("must be all, none, or a list of names")
        return list(dict.fromkeys(Text().read(name) for name in value))


@dataclass(frozen=True)
class Texts:
    """A list of texts or whole numbers. A form types it with commas, or as JSON where an item has one."""

    def read(self, value: object) -> tuple[str, ...]:
        if isinstance(value, str):
            value = _json(value) if value.lstrip().startswith("[") else value.split(",")
        if not isinstance(value, list | tuple) or not all(type(each) in (str, int) for each in value):
            raise ValueError('must be a list, such as ["-1", "guest@example.com"]')
        return tuple(filter(None, dict.fromkeys(Text().read(str(each)) for each in value)))


@dataclass(frozen=True)
class Renames:
    """The word all, or chosen attributes with their new names. A form types `crm/stage = stage, plan`."""

    def read(self, value: object) -> str | dict[str, str]:
        if isinstance(value, str) and value.lstrip().startswith("{"):
            value = _json(value)
        if not isinstance(value, dict):
            names = Names().read(value)
            if isinstance(names, str):
                return names
            value = {old: new or old for old, _, new in (name.partition("=") for name in names)}
        renames = {Text().read(old).lower(): Text().read(new) for old, new in value.items()}
        if not all(renames) or not all(renames.values()) or len(set(renames.values())) < len(value):
            raise ValueError("must give each attribute a name of its own")
        return renames


@dataclass(frozen=True)
class Url:
    def read(self, value: object) -> str:
        text = Text().read(value)
        try:
            parts = urlsplit(text)
            fine = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in text
        except ValueError:
            fine = False
        if text and not fine:
            raise ValueError("must be an address such as https://example.com/hull")
        if text and "@" in parts.netloc:
            raise ValueError("cannot hold a login, since settings are no place for secrets")
        if text and parts.scheme == "http" and not is_loopback(parts.hostname or ""):
            raise ValueError("must start with https, so that customers' data does not cross a network in the clear")
        return text


@dataclass(frozen=True)
class SchedulerAddress:
    """A Dask scheduler's. Dask runs whatever it is sent, and carries customers' rows."""

    def read(self, value: object) -> str:
        if not (text := Text().read(value).rstrip("/").lower()):
            return ""
        found = re.fullmatch(r"(?:(tcp|tls)://)?([\w.-]+|\[[0-9a-f:]+])(?::([0-9]{1,5}))?", text)
        if not found or not 0 < int(port := found[3] or 8786) < 65536:
            raise ValueError("must be an address such as tls://dask.example.com:8786")
        is_near = is_loopback(found[2].strip("[]"))
        if found[1] == "tcp" and not is_near:
            raise ValueError("must start with tls://, so that customers' data does not cross a network in the clear")
        return f"{found[1] or ('tcp' if is_near else 'tls')}://{found[2]}:{port}"


def as_typed(value: object) -> str:
    """Text for a form's field, which the setting's reader turns back into the value."""
    if isinstance(value, tuple):
        is_plain = not any("," in each or each.startswith("[") for each in value)
        return ", ".join(value) if is_plain else json.dumps(value, ensure_ascii=False)
    if not isinstance(value, list | dict):
        return "" if value is None else str(value)
    items = (
        [old if old == new else f"{old} = {new}" for old, new in value.items()] if isinstance(value, dict) else value
    )
    text = ", ".join(items) or "none"
    with suppress(ValueError):
        if (Renames() if isinstance(value, dict) else Names()).read(text) == value:
            return text
    return json.dumps(value, ensure_ascii=False)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _stem(word: str) -> str:
    return re.sub(r"[\s_-]", "", word.lower()).removesuffix("s")


def _json(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError("starts like JSON, but is not") from None


def expanded(path: str | Path) -> Path:
    """The path with `~` replaced. Path.expanduser raises for a user who does not exist."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def anchored(file: str, folder: Path) -> str:
    """A path that means the same from any working directory, such as cron's."""
    return file if not file or file.startswith("~") else str((folder / file).absolute())
