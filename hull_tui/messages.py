"""Errors, warnings and advice as data, so that each front can word the remedy as its own command or key."""

from dataclasses import dataclass, field
from typing import Any, Literal

# What a user can do about a message. The comments name the facts that the wording may use.
Remedy = Literal[
    "activate",  # name
    "add_placeholder",
    "add_placeholder_or_force",
    "add_settings",
    "choose_address",
    "choose_entity",
    "choose_folder",
    "connect",  # url
    "deactivate",  # name
    "drop_attribute",  # entity, attribute
    "enter_alert_url",
    "enter_lake_login",
    "enter_secret",  # name
    "force_apply",
    "force_run",
    "import_everything",
    "keep_schedule",
    "leave_demo",
    "list_attributes",  # entity
    "list_names",
    "list_rejects",  # run
    "list_runs",
    "move_to_file",
    "read_logs",  # name
    "remove_missing",  # name
    "replace_file",
    "replay",  # name, run
    "retry_segment",
    "send_everything",
    "serve",
    "sync",  # name
    "upload_again",  # name
]


@dataclass(frozen=True)
class Message:
    """Something to tell a user. Its facts never hold a customer's data, since an erasure rewrites only the text."""

    code: str  # for programs, such as rows_rejected
    text: str  # what happened, with any advice that holds in every front
    remedy: Remedy | None = None
    facts: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, value: "Message | str | dict[str, Any]") -> "Message":
        """A message from plain text, or from the fields that JSON kept."""
        if isinstance(value, str):
            return cls("note", value)
        return cls(**value) if isinstance(value, dict) else value
