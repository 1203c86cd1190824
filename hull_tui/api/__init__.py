"""All that the command line and the TUI may use.

`workspace` has the operations, `values` what they take and return, and `forms` what an editor needs without a call.
This module has only what is quick to import, so that `hull --help` is.

Where to find the rest:

    opening a workspace    chosen_backend, backend, server_backend, folder, demo
    groups of operations   activity, alerts, audit, computations, configuration, destinations, file_imports, lake,
                           members, profiles, queries, removals, repairs, scheduler, segments, sources, uploads
    around every call      operations, calls, concealment, audit_trail, audit_text
    saving settings        edit_checks, edit_rights, stale_files, passwords, settings_files
    behind the groups      current_hub, backup, backlog_counts, alert_receiver, query_settings, drafts
    wording for fronts     reports
    over HTTP              service (the server's side), remote (the client's), wire (what they agree on)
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
