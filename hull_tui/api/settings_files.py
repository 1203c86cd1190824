"""Settings files: what `hull apply` reads and `hull dump` writes."""

import tomllib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import tomli_w

from hull_tui.connectors.named_database import NamedDatabase
from hull_tui.connectors.registry import parse_connector
from hull_tui.errors import SettingsError
from hull_tui.settings.model import Computation, Limits, Segment, Settings
from hull_tui.settings.parser import check_name, nearest, parse, to_table

Saved = Callable[[str], Settings | None]  # a name's current settings

_LARGEST_FILE = 10_000_000
_SECTIONS: dict[str, Callable[[Mapping[str, object]], Settings]] = {
    "databases": NamedDatabase.from_table,
    "connectors": parse_connector,
    "segments": partial(parse, Segment),
    "computed": partial(parse, Computation),
    Limits.kind: partial(parse, Limits),
}


def read_file(path: Path, saved: Saved = lambda name: None, anchor: bool = True) -> dict[str, Settings]:
    """All of a file's settings by name, or an error for the first fault. Without `anchor`, paths stay as written."""
    document = _load(path)
    try:
        return parse_document(document, path.parent if anchor else None, saved)
    except SettingsError as error:
        raise error.prefixed(f"{path}: ") from None


def parse_document(
    document: Mapping[str, object], folder: Path | None, saved: Saved = lambda name: None
) -> dict[str, Settings]:
    """The settings in a TOML document, by name. Relative paths count from `folder`, if there is one."""
    found: dict[str, Settings] = {}
    for section, tables in document.items():
        if section not in _SECTIONS or not isinstance(tables, dict):
            heading = nearest(section, _SECTIONS, cutoff=0.5) or "connectors"
            hint = f"Settings go under a heading such as [{heading}{'' if heading == Limits.kind else '.NAME'}]."
            raise SettingsError(f"{section} is not a section.", hint)
        for name, table in ({section: tables} if section == Limits.kind else tables).items():
            try:
                check_name(name)
                if name in found:
                    raise SettingsError(f"a {found[name].kind} has that name, and they cannot share a name.")
                if not isinstance(table, dict):
                    raise SettingsError("this must be a table.", f"Write [{section}.NAME] above the settings.")
                settings = _SECTIONS[section](table)
                found[name] = settings.anchored(folder) if folder else settings
            except SettingsError as error:
                # So a dump applies while a plug-in is missing, as long as its connectors are left as they are.
                if error.key == "kind" and (kept := saved(name)) and to_table(kept) == table:
                    continue
                heading = section if section == Limits.kind else f"{section}.{name}"
                raise error.prefixed(f"[{heading}] ") from None
    return found


def dump(named: Mapping[str, Settings]) -> str:
    document: dict[str, dict[str, object]] = {}
    for name, settings in named.items():
        if settings.section == Limits.section:
            document[name] = to_table(settings)
        else:
            document.setdefault(settings.section, {})[name] = to_table(settings)
    return tomli_w.dumps(document, multiline_strings=True)


def _load(path: Path) -> dict[str, object]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST_FILE + 1)
        if len(text) > _LARGEST_FILE:
            raise SettingsError(f"{path} is larger than the 10 MB that a settings file may have.")
        return tomllib.loads(text)
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid TOML: {error}.") from None
