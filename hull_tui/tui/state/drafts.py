"""Keeping an edit between launches."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from hull_tui.api.forms import declared
from hull_tui.tui.state.edit import Edit


class Draft:
    """The file that keeps an edit. It never holds a password."""

    def __init__(self, path: Path, edit: Edit) -> None:
        self.edit = edit
        self.failing = False
        self._path = path
        self._erasure = ""  # the mark of the last one that has changed the file
        self._modified, self._written = 0, ""
        self._read(only_after_erasure=False)
        self._written = self._content()

    def write(self) -> None:
        """Write the file if the edit has changed, or if the last try failed."""
        self._read(only_after_erasure=True)  # or this would bring the person back
        content = self._content()
        if content == self._written:
            self.failing = False
            return
        self.failing = True
        if content:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            partial = self._path.with_suffix(".partial")
            partial.write_text(content, "utf-8")
            partial.replace(self._path)
        else:
            self._path.unlink(missing_ok=True)
        self._written, self.failing = content, False

    def left_out(self) -> list[str]:
        """The labels of what was typed, and is not in the file."""
        edit = self.edit
        labels = {each.key: each.label for each in declared(type(edit.saved))}
        unkept = [
            labels[key] for key, text in edit.changes.items() if self.failing or self._may_hold_password(key, text)
        ]
        return ["password", *unkept] if edit.password else unkept

    def _read(self, only_after_erasure: bool) -> None:
        edit = self.edit
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):  # none, or a damaged one
            if self._modified == (modified := self._path.stat().st_mtime_ns):
                return
            self._modified, kept = modified, json.loads(self._path.read_text("utf-8"))
            if only_after_erasure and kept.get("erasure", self._erasure) == self._erasure:
                return
            self._erasure = kept.get("erasure", "")
            written = json.loads(self._written)["changes"] if self._written else {}
            for key, text in kept["changes"].items():
                if text != written.get(key):  # otherwise what was typed since the last write stays
                    edit.set(key, text)
            edit.generation += only_after_erasure
            edit.live_preview = bool(kept["live_preview"])
            if edit.unsaved:
                edit.base = int(kept["base"])
            edit.history = {query: datetime.fromisoformat(time).isoformat() for query, time in kept["history"].items()}

    def _content(self) -> str:
        edit = self.edit
        changes = {key: text for key, text in edit.changes.items() if not self._may_hold_password(key, text)}
        if not changes and edit.live_preview and not edit.history:
            return ""
        return json.dumps(
            {"base": edit.base, "changes": changes, "live_preview": edit.live_preview, "history": edit.history}
        )

    def _may_hold_password(self, key: str, text: str) -> bool:
        """Whether the text could be a password or a connection URL that was typed into the wrong field."""
        setting = next(each for each in declared(type(self.edit.saved)) if each.key == key)
        if getattr(setting.reader, "multiline", False):
            return False
        try:
            setting.reader.read(text)
        except ValueError:
            return True
        return key.endswith("_env") or (key != "url" and "://" in text)
