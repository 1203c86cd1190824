"""Keeping from members a token that somebody has typed into a header or a URL, where {secret} belongs."""

import re
from dataclasses import replace
from typing import Any

from hull_tui.connectors.destinations.shown_request import ShownRequest, TestAnswer
from hull_tui.connectors.health import Connector
from hull_tui.errors import SettingsError
from hull_tui.journal.revisions import Revision
from hull_tui.roles import current_member, require
from hull_tui.settings.declaration import build, flatten
from hull_tui.settings.diff import Change
from hull_tui.settings.model import Settings

HIDDEN = "(hidden)"

_KEY = "headers"
_CREDENTIAL = re.compile(r"(?i)(?!idempotency-key|webhook-).*(auth|cookie|key|token|secret|pass|credential).*")
_PAST_THE_HOST = re.compile(r"(?is)^(https?://[^/?#]+)(?!/$)[/?#].*")
_HOST_ONLY = rf"\1/{HIDDEN}"
_HOLDERS: dict[type, tuple[str, ...]] = {
    Connector: ("settings",),
    Revision: ("settings", "changes"),
    TestAnswer: ("request",),
}


def concealed(value: Any) -> Any:
    """An operation's result, with (hidden) for each such header, and below admin for the path of a receiver's URL."""
    match value:
        case Settings():
            values = flatten(value)
            shown = {key: _without_path(values[key]) for key in _url_keys(value)}
            shown |= {_KEY: _hidden_in(values[_KEY])} if _KEY in values else {}
            return value if values | shown == values else build(type(value), values | shown)
        case ShownRequest():
            return replace(value, url=_without_path(value.url), headers=_hidden_in(value.headers))
        case Change(setting="Headers"):
            return replace(value, old=_hidden_in(value.old), new=_hidden_in(value.new))
        case Change() if value.setting.lower().endswith("url"):
            return replace(value, old=_without_path(value.old), new=_without_path(value.new))
        case list():
            return list(map(concealed, value))
        case dict():
            return {key: concealed(each) for key, each in value.items()}
    parts = {name: concealed(getattr(value, name)) for name in _HOLDERS.get(type(value), ())}
    return replace(value, **parts) if parts else value


def restored(settings: Settings, saved: Settings | None) -> Settings:
    """Settings that come back from a member, with the saved value for each (hidden)."""
    return _with_headers(_with_urls(settings, saved), saved)


def _with_urls(settings: Settings, saved: Settings | None) -> Settings:
    values, known = flatten(settings), flatten(saved) if saved else {}
    hidden = [key for key in _url_keys(settings) if str(values[key]).endswith(f"/{HIDDEN}")]
    for key in hidden:
        if values[key] != _PAST_THE_HOST.sub(_HOST_ONLY, str(known.get(key))):
            require("admin", f"Changing {key}")
            raise SettingsError(f"The path in {key} is hidden, and cannot be taken to another receiver.", key=key)
    return build(type(settings), values | {key: known[key] for key in hidden}) if hidden else settings


def _with_headers(settings: Settings, saved: Settings | None) -> Settings:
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


def _url_keys(settings: Settings) -> list[str]:
    return [] if "import" in settings.features else [key for key in flatten(settings) if key.endswith("url")]


def _without_path(url: Any) -> Any:
    """Nothing tells a token from the rest of a path or a query, so all of it goes."""
    return url if current_member().may("admin") or not isinstance(url, str) else _PAST_THE_HOST.sub(_HOST_ONLY, url)


def _hidden_in(headers: Any) -> Any:
    if not isinstance(headers, dict):
        return headers
    return {
        name: HIDDEN if _CREDENTIAL.fullmatch(name) and "{secret}" not in str(value) else value
        for name, value in headers.items()
    }
