"""The errors that users see. Anything else that reaches a front is a bug."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from hull_tui.messages import Message, Remedy

IF_FULL = "Free some space on that disk, then try again."
IF_READ_ONLY = "Run hull as a user who may write there, or use a copy on a disk that is writable."
IF_DAMAGED = (
    "The workspace is damaged, so restore a backup: use its folder as the workspace."
    " Without one, apply your settings to a new workspace and import everything."
)

# As the system, DuckDB and SQLite word them.
_STORAGE_FAULTS = {
    IF_FULL: ("No space left on device", "quota exceeded", "disk is full"),
    IF_READ_ONLY: ("Read-only file system", "Permission denied", "readonly database"),
    IF_DAMAGED: ("Corrupt database", "Corrupt WAL", "Could not read enough bytes", "image is malformed"),
}


class HullError(Exception):
    """An error for users: what happened, a hint that holds in every front, and a remedy that each words for itself."""

    code = "failed"
    exit_status = 1

    def __init__(self, message: str, hint: str = "", *, remedy: Remedy | None = None, **facts: Any) -> None:
        self.message = message
        self.hint = hint
        self.remedy = remedy
        self.facts = facts

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()

    def as_message(self) -> Message:
        return Message(self.code, str(self), self.remedy, self.facts)

    def prefixed(self, context: str) -> Self:
        """The same error, with words before its message."""
        self.message = context + self.message
        return self


class UsageError(HullError):
    """A wrong call."""

    code = "usage"
    exit_status = 2


class SettingsError(UsageError):
    """A wrong setting. `key` lets a form point at its field, and the fact `problem` says what is wrong with it."""

    code = "settings"

    def __init__(self, message: str, hint: str = "", key: str = "", **more: Any) -> None:
        super().__init__(message, hint, key=key, **more)
        self.key = key


class ConflictError(UsageError):
    """Someone else saved a revision after the one that was being edited."""

    code = "conflict"


class FileTakenError(UsageError):
    """A file is there already, and nobody has agreed to replace it."""

    code = "file_taken"


class NewerFormatError(UsageError):
    code = "newer_format"

    def __init__(self, file: object, found: int, known: int) -> None:
        message = f"{file} has format {found}, and this version of hull knows only format {known}."
        super().__init__(message, "Upgrade hull to open this workspace.")


class AlreadyRunningError(HullError):
    code = "already_running"
    exit_status = 3


class NotAllowedError(HullError):
    """A wrong token, or too low a role. The fact `role` names the one that is needed."""

    code = "not_allowed"
    exit_status = 4


class UnreachableError(HullError):
    """The team's server gave no answer."""

    code = "unreachable"


class QueryError(HullError):
    """A query that was refused or failed; `position` is an offset into the text as typed."""

    code = "query"

    def __init__(self, message: str, hint: str = "", position: int | None = None) -> None:
        super().__init__(message, hint, position=position)
        self.position = position


class TimedOutError(HullError):
    code = "timed_out"


class CommitError(HullError):
    """A commit that reported a failure, and may have taken effect all the same."""


class UnstorableError(HullError):
    """A text that DuckLake takes for a part of its own statements."""

    def __init__(self) -> None:
        message = (
            "The lake cannot store or look up a text that holds one of DuckLake's placeholders, such as {DATA_PATH}."
        )
        super().__init__(message, "Nothing was written. Change that value, or leave it out.")


class HeldError(HullError):
    """A run that looks like a mistake, and needs to be forced."""

    code = "held"


class CancelledError(HullError):
    code = "cancelled"

    def __init__(self) -> None:
        super().__init__("Cancelled.")


def storage_hint(reason: str) -> str:
    """The hint for a full, read-only or damaged disk or file. It is empty for any other reason."""
    return next((hint for hint, signs in _STORAGE_FAULTS.items() if any(sign in reason for sign in signs)), "")


def is_damaged_block(error: Exception) -> bool:
    """Whether DuckDB read a damaged block. That error has no class of its own, and passes for the statement's."""
    return str(error).startswith("Corrupt database")


@contextmanager
def hub_faults_explained() -> Iterator[None]:
    """Add a hint to the block's error if a full disk or a damaged file caused it, which any statement can meet."""
    try:
        yield
    except HullError as error:
        may_quote_data = isinstance(error, QueryError) and not is_damaged_block(error)
        if error.hint or may_quote_data or not (hint := storage_hint(error.message)):
            raise
        message = "The hub failed, as its disk is full" if hint == IF_FULL else error.message.rstrip(".")
        raise type(error)(f"{message}.", hint) from error


def explained(error: Exception) -> HullError:
    """Any exception as an error for users."""
    if isinstance(error, HullError):
        return error
    if not isinstance(error, OSError):
        return HullError(f"hull failed unexpectedly: {error!r}.", "This is a bug in hull; please report it.")
    reason, path = error.strerror or str(error), error.filename2 or error.filename
    return HullError(f"{reason}{f': {path}' if path else ''}.", storage_hint(reason))
