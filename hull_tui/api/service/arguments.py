"""Reading a request's body as an operation's arguments."""

from dataclasses import is_dataclass
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from hull_tui.api.service.limits import LARGEST_NUMBER, RANGES
from hull_tui.api.values import ENTITIES, LEVELS, Settings
from hull_tui.api.wire.catalog import Operation
from hull_tui.api.wire.settings import Untrusted
from hull_tui.api.workspace import Workspace
from hull_tui.errors import UsageError
from hull_tui.journal.runs import SYNC_MODES

# What a front offers as a choice, by the name of the argument or field.
_CHOICES = {"entity": tuple(ENTITIES), "only": tuple(ENTITIES), "level": LEVELS}


def read_arguments(workspace: Workspace, operation: Operation, body: bytes) -> dict[str, Any]:
    """The arguments that were given, by name. An error never quotes a value, which may be a password."""
    body = body.strip() or b"{}"
    context = Untrusted(lambda: [each.settings for each in workspace.settings.current().values() if each.settings])
    try:
        given = operation.arguments.model_validate_json(body, context=context)
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, each['loc']))[:100] or 'the body'}: {each['msg'].removeprefix('Value error, ')}"
            for each in error.errors(include_input=False)[:5]
        ]
        names = ", ".join(name.removesuffix("_") for name in operation.arguments.model_fields)
        hint = f"It takes a JSON object with {names or 'no keys'}."
        raise UsageError(f"Wrong arguments for {operation.title}: {'; '.join(faults)}.", hint) from None
    arguments = {name.removesuffix("_"): getattr(given, name) for name in given.model_fields_set}
    for name, value in arguments.items():
        if value != operation.signature.parameters[name].default:
            _check(name, value)
    if arguments.get("mode", "sync") not in SYNC_MODES:  # the others name runs that other operations make
        raise UsageError(f"mode must be {' or '.join(SYNC_MODES)}.")
    return arguments


def _check(name: str, value: object) -> None:
    """Refuse what has the right type, but no front would send."""
    least, most = RANGES.get(name, (-LARGEST_NUMBER, LARGEST_NUMBER))
    match value:
        case int() | float() if not least <= value <= most:
            raise UsageError(f"{name} must be from {least:,} to {most:,}.")
        case str() if name in _CHOICES and value not in _CHOICES[name]:
            raise UsageError(f"{name} must be {' or '.join(_CHOICES[name])}.")
        case datetime() if not (value.tzinfo and 1 < value.year < 9999):
            raise UsageError(f"{name} must be a time with its zone, such as 2026-01-31T09:00:00Z.")
        case list() | tuple():
            for each in value:
                _check(name, each)
        case _ if is_dataclass(value) and not isinstance(value, Settings):
            for inner, each in vars(value).items():
                _check(inner, each)
