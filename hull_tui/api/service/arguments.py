"""Reading a request's body as an operation's arguments."""

import json
from typing import Any

from pydantic import ValidationError

from hull_tui.api.service.limits import LARGEST_NUMBER
from hull_tui.api.wire.catalog import Operation
from hull_tui.api.wire.settings import Untrusted
from hull_tui.api.workspace import Workspace
from hull_tui.errors import UsageError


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
    json.loads(body, parse_int=_check_size)
    return {name.removesuffix("_"): getattr(given, name) for name in given.model_fields_set}


def _check_size(digits: str) -> None:
    if len(digits) > 20 or abs(int(digits)) > LARGEST_NUMBER:
        raise UsageError(f"A whole number is too large: the most is {LARGEST_NUMBER}.")
