"""Keeping from members a token that somebody has typed into a header, where {secret} belongs."""

import re
from dataclasses import replace
from typing import Any

from hull_tui.connectors.destinations.shown_request import ShownRequest, TestAnswer
from hull_tui.connectors.health import Connector
from hull_tui.errors import SettingsError
from hull_tui.journal.revisions import Revision
from hull_tui.settings.declaration import build, flatten
from hull_tui.settings.diff import Change
from hull_tui.settings.model import Settings

HIDDEN = "(hidden)"

_KEY = "headers"
_CREDENTIAL = re.compile(r"(?i)(?!idempotency-key|webhook-).*(auth|cookie|key|token|secret|pass|credential).*")
_HOLDERS: dict[type, tuple[str, ...]] = {
    Connector: ("settings",),
    Revision: ("settings", "changes"),
    TestAnswer: ("request",),
}


def concealed(value: Any) -> Any:
    """An operation's result, with (hidden) for each such header."""
    match value:
        case Settings() | ShownRequest() if headers := getattr(value, _KEY, None):
            return replace(value, **{_KEY: _hidden_in(headers)})  # type: ignore[arg-type]
        case Change(setting="Headers"):
            return replace(value, old=_hidden_in(value.old), new=_hidden_in(value.new))
        case list():
            return list(map(concealed, value))
        case dict():
            return {key: concealed(each) for key, each in value.items()}
    parts = {name: concealed(getattr(value, name)) for name in _HOLDERS.get(type(value), ())}
    return replace(value, **parts) if parts else value


def restored(settings: Settings, saved: Settings | None) -> Settings:
    """Settings that come back from a member, with the saved value for each (hidden)."""
    headers = getattr(settings, _KEY, None)
    if not isinstance(headers, dict) or HIDDEN not in headers.values():
        return settings
    is_same_receiver = saved is not None and getattr(saved, "address", "") == getattr(settings, "address", "")
    known = dict(getattr(saved, _KEY, ())) if is_same_receiver else {}
    for name in (name for name, value in headers.items() if value == HIDDEN and name not in known):
        hint = "Write {secret} in its place, and give the token as the secret."
        raise SettingsError(f"The header {name} is hidden, and cannot be taken to another receiver.", hint, _KEY)
    filled = {name: known[name] if value == HIDDEN else value for name, value in headers.items()}
    return build(type(settings), flatten(settings) | {_KEY: filled})


def _hidden_in(headers: object) -> object:
    if not isinstance(headers, dict):
        return headers
    return {
        name: HIDDEN if _CREDENTIAL.fullmatch(name) and "{secret}" not in str(value) else value
        for name, value in headers.items()
    }
