"""The errors that users see. Anything else that reaches a front is a bug."""

from collections.abc import Iterator
from contextlib import contextmanager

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
    """What happened, and what to do about it."""

    exit_status = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(f"{message} {hint}".strip())
        self.message = message
        self.hint = hint


class UsageError(HullError):
    """A wrong call."""

    exit_status = 2


class SettingsError(UsageError):
    """A wrong setting; `key` lets a form point at its field."""

    def __init__(self, message: str, hint: str = "", key: str = "") -> None:
        super().__init__(message, hint)
        self.key = key


class ConflictError(UsageError):
    """Someone else saved a revision after the one that was being edited."""


class NewerFormatError(UsageError):
    def __init__(self, file: object, found: int, known: int) -> None:
        message = f"{file} has format {found}, and this version of hull knows only format {known}."
        super().__init__(message, "Upgrade hull to open this workspace.")


class AlreadyRunningError(HullError):
    exit_status = 3


class QueryError(HullError):
    """A query that was refused or failed; `position` is an offset into the text as typed."""

    def __init__(self, message: str, hint: str = "", position: int | None = None) -> None:
        super().__init__(message, hint)
        self.position = position


class TimedOutError(HullError):
    pass


class CommitError(HullError):
    """A commit that reported a failure, and may have taken effect all the same."""


class HeldError(HullError):
    """A run that looks like a mistake, and needs to be forced."""


class CancelledError(HullError):
    def __init__(self) -> None:
        super().__init__("Cancelled.")


def storage_remedy(reason: str) -> str:
    """What to do, if the reason is a disk's or a file's."""
    return next((remedy for remedy, signs in _STORAGE_FAULTS.items() if any(sign in reason for sign in signs)), "")


def is_damaged_block(error: Exception) -> bool:
    """DuckDB gives that error no class of its own, so it passes for a fault of the statement that read the block."""
    return str(error).startswith("Corrupt database")


@contextmanager
def hub_faults_explained() -> Iterator[None]:
    """A full disk or a damaged block can fail any of its statements."""
    try:
        yield
    except HullError as error:
        may_quote_data = isinstance(error, QueryError) and not is_damaged_block(error)
        if error.hint or may_quote_data or not (remedy := storage_remedy(error.message)):
            raise
        message = "The hub failed, as its disk is full" if remedy == IF_FULL else error.message.rstrip(".")
        raise type(error)(f"{message}.", remedy) from error


def in_plain_words(error: Exception) -> str:
    if isinstance(error, HullError):
        return str(error)
    if not isinstance(error, OSError):
        return f"hull failed unexpectedly: {error!r}"
    reason, path = error.strerror or str(error), error.filename2 or error.filename
    return f"{reason}{f': {path}' if path else ''}. {storage_remedy(reason)}".strip()
