"""All that the command line and the TUI may use.

`workspace` has the operations, `values` what they take and return, and `forms` what an editor needs without a call.
This module has only what is quick to import, so that `hull --help` is.
"""

from hull_tui.cancel import Cancel
from hull_tui.errors import (
    AlreadyRunningError,
    CancelledError,
    ConflictError,
    FileTakenError,
    HullError,
    NotAllowedError,
    QueryError,
    SettingsError,
    TimedOutError,
    UnreachableError,
    UsageError,
    explained,
)
from hull_tui.messages import Message, Remedy
from hull_tui.printable import defused, printable
from hull_tui.roles import ROLES, Role

__all__ = [
    "ROLES",
    "AlreadyRunningError",
    "Cancel",
    "CancelledError",
    "ConflictError",
    "FileTakenError",
    "HullError",
    "Message",
    "NotAllowedError",
    "QueryError",
    "Remedy",
    "Role",
    "SettingsError",
    "TimedOutError",
    "UnreachableError",
    "UsageError",
    "defused",
    "explained",
    "printable",
]  # fmt: skip
