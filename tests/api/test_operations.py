"""Every operation takes and returns plain data, so that a network can stand between a front and the workspace."""

import dataclasses
import enum
import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import pytest

import hull_tui
from hull_tui.api.operations import declaration_of
from hull_tui.cancel import Cancel
from hull_tui.hub.store.session import Session

SCALARS = (str, bytes, int, float, bool, datetime, NoneType, None, ..., Any, object)  # the last two stand for JSON
CONTAINERS = (list, tuple, dict, Mapping, Sequence, Iterator, Union, UnionType)


def operations(workspace):
    groups = {name: each for name, each in vars(workspace).items() if name[0] != "_" and hasattr(each, "__dict__")}
    groups.pop("folder", None)
    for prefix, group in (groups | {"workspace": workspace}).items():
        for name, method in inspect.getmembers(group, inspect.ismethod):
            if declaration_of(method):
                yield f"{prefix}.{name}", method


def is_plain(hint):
    if hint in SCALARS or get_origin(hint) is Literal:
        return True
    if get_origin(hint):
        return get_origin(hint) in CONTAINERS and all(map(is_plain, get_args(hint)))
    if dataclasses.is_dataclass(hint):
        return all(is_plain(get_type_hints(hint)[each.name]) for each in dataclasses.fields(hint))
    if issubclass(hint, tuple):
        return all(map(is_plain, get_type_hints(hint).values()))
    return issubclass(hint, enum.StrEnum)


def is_part_of_the_call(name, hint):
    """Its Cancel, or a callback that hears plain news."""
    if name == "cancel":
        return hint in (Cancel, Cancel | None)
    return name.startswith("on_") and get_origin(hint) is Callable and all(map(is_plain, get_args(hint)[0]))


def test_only_plain_data_crosses(space):
    hints = {
        (name, key): hint for name, each in operations(space.workspace) for key, hint in get_type_hints(each).items()
    }
    assert len(hints) > 200
    assert [key for key, hint in hints.items() if not (is_part_of_the_call(key[1], hint) or is_plain(hint))] == []


@pytest.mark.parametrize("hint", [Path, Session, list[Path], Callable[[], None]])
def test_that_check_refuses_other_things(hint):
    assert not is_plain(hint)


def test_nothing_asks_a_connector_for_its_class():
    roles = "Incoming|Outgoing|Source|Destination|ConnectorSettings|Importer|Exporter|Firehose|Webhook"
    source = "".join(file.read_text() for file in Path(hull_tui.__file__).parent.rglob("*.py"))
    found = re.findall(rf"isinstance\(.*\b\w*({roles})\b", source)
    assert sorted(found) == ["Destination", "Firehose", "Source"]  # the API checks its input, and a kind its own
