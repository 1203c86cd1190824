"""Errors in JSON, and their HTTP statuses."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from hull_tui import errors
from hull_tui.errors import IF_DAMAGED, IF_FULL, HullError
from hull_tui.messages import Remedy

_CLASSES = {name: each for name, each in vars(errors).items() if isinstance(each, type) and issubclass(each, HullError)}


class BugError(HullError):
    code = "bug"


class BusyError(HullError):
    """The member has too many calls under way, so this one was not begun."""

    code = "busy"


class GoneError(errors.UnreachableError):
    """The request has been sent before, and its answer cannot be given again."""


_STATUSES: dict[type[HullError], int] = {
    errors.NotAllowedError: 403,
    errors.ConflictError: 409,
    errors.AlreadyRunningError: 409,
    errors.CancelledError: 409,
    errors.UsageError: 400,
    errors.QueryError: 400,
    GoneError: 410,
}


@dataclass(frozen=True)
class Failure:
    """Why a call failed."""

    type: str  # the error's class
    code: str
    message: str
    hint: str
    remedy: Remedy | None
    facts: dict[str, Any]


@dataclass(frozen=True)
class ErrorAnswer:
    error: Failure


def error_json(error: HullError) -> bytes:
    """The error, under the nearest of its classes that fronts know."""
    known = next(each for each in type(error).__mro__ if each in _CLASSES.values())
    failure = Failure(known.__name__, error.code, error.message, error.hint, error.remedy, error.facts)
    return json.dumps(asdict(failure), default=str).encode()


def error_from(sent: dict[str, Any]) -> HullError:
    known = _CLASSES.get(sent["type"], HullError)
    error = known.__new__(known)  # their constructors differ
    # A class that has an attribute of its own, such as key or position, has it as a fact too.
    own = {name: sent["facts"].get(name) for name in ("key", "position")}
    vars(error).update(own, **{name: sent[name] for name in ("code", "message", "hint", "remedy", "facts")})
    return error


def status_of(error: HullError) -> int:
    if isinstance(error, BugError) or error.hint in (IF_FULL, IF_DAMAGED):
        return 500
    return next((status for known, status in _STATUSES.items() if isinstance(error, known)), 422)
