"""The errors that users see. Anything else that reaches a front is a bug."""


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
