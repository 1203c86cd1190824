"""A connector's unsaved changes, shared by its tabs and kept as a draft between launches."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from hull_tui.settings.declaration import declared, flatten
from hull_tui.settings.diff import shown
from hull_tui.settings.model import Database, Settings
from hull_tui.settings.parsing import parse

_MOST_REMEMBERED = 50


class Edit:
    """Only the changed settings are held, so that other people's revisions show through the rest."""

    def __init__(self, name: str, saved: Settings, revision: int = 0) -> None:
        self.name = name
        self.saved = saved
        self.revision = revision  # 0 for a connector that does not exist yet
        self.base = revision  # the last revision that the user has seen
        self.changes: dict[str, str] = {}
        self.password = ""
        self.message = self.description = ""  # typed for a save that the user went back from
        self.live_preview = True
        self.history: dict[str, str] = {}  # each query that had a preview and when, oldest first
        self.previewed: Settings | None = None
        self.generation = 0  # goes up when values change by other means than typing

    @property
    def unsaved(self) -> bool:
        return bool(self.changes or self.password)

    def values(self) -> dict[str, str]:
        return form_values(self.saved) | self.changes

    def settings(self) -> Settings:
        return parse(type(self.saved), self.values())

    def set(self, key: str, text: str) -> None:
        if not self.unsaved:
            self.base = self.revision
        if text.strip() == form_values(self.saved)[key]:
            self.changes.pop(key, None)
        else:
            self.changes[key] = text

    def follow(self, saved: Settings, revision: int) -> None:
        """Take in a newer revision."""
        if revision <= self.revision:
            return
        self.saved, self.revision = saved, revision
        now = form_values(saved)
        self.changes = {key: text for key, text in self.changes.items() if text.strip() != now[key]}
        if not self.unsaved:
            self.base = revision
        self.generation += 1

    def remember(self, query: str) -> None:
        """The live preview sees a query grow as it is typed, and only the last stage is worth keeping."""
        newest = next(reversed(self.history), None)
        if newest == query:
            return
        if newest and query.startswith(newest):
            del self.history[newest]
        self.history.pop(query, None)
        self.history[query] = datetime.now(UTC).isoformat()
        self.history = dict(list(self.history.items())[-_MOST_REMEMBERED:])

    def discard(self) -> None:
        self.changes, self.password, self.base = {}, "", self.revision
        self.message = self.description = ""
        self.generation += 1


class Draft:
    """The file that keeps an edit. It never holds a password."""

    def __init__(self, path: Path, edit: Edit) -> None:
        self.edit = edit
        self._path = path
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):  # none, or a damaged one
            kept = json.loads(path.read_text("utf-8"))
            for key, text in kept["changes"].items():
                edit.set(key, text)
            edit.live_preview = bool(kept["live_preview"])
            if edit.unsaved:
                edit.base = int(kept["base"])
            edit.history = {query: datetime.fromisoformat(time).isoformat() for query, time in kept["history"].items()}
        self._written = self._content()

    def write(self) -> None:
        content = self._content()
        if content == self._written:
            return
        self._written = content
        if not content:
            self._path.unlink(missing_ok=True)
            return
        self._path.parent.mkdir(exist_ok=True)
        partial = self._path.with_suffix(".partial")
        partial.write_text(content, "utf-8")
        partial.replace(self._path)

    def left_out(self) -> list[str]:
        """The labels of what was typed, and is not in the file."""
        labels = {each.key: each.label for each in declared(type(self.edit.saved))}
        unkept = [labels[key] for key, text in self.edit.changes.items() if self._may_hold_password(key, text)]
        return ["password", *unkept] if self.edit.password else unkept

    def _content(self) -> str:
        edit = self.edit
        changes = {key: text for key, text in edit.changes.items() if not self._may_hold_password(key, text)}
        if not changes and edit.live_preview and not edit.history:
            return ""
        return json.dumps(
            {"base": edit.base, "changes": changes, "live_preview": edit.live_preview, "history": edit.history}
        )

    def _may_hold_password(self, key: str, text: str) -> bool:
        """People type connection URLs, and passwords, into the wrong field."""
        setting = next(each for each in declared(type(self.edit.saved)) if each.key == key)
        if getattr(setting.reader, "multiline", False):
            return False
        try:
            setting.reader.read(text)
        except ValueError:
            return True
        return key.endswith("_env") or (key != "url" and "://" in text)


def database_of(settings: Settings) -> Database | None:
    return getattr(settings, "database", None)


def form_values(settings: object) -> dict[str, str]:
    return {key: "" if value is None else shown(value) for key, value in flatten(settings).items()}
