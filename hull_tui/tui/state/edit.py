"""The unsaved changes of a connector or a segment, shared by its tabs."""

from collections.abc import Iterable
from datetime import UTC, datetime

from hull_tui.api import SettingsError
from hull_tui.api.forms import check_name, flatten, parse, shown
from hull_tui.api.values import Computation, Limits, Segment, Settings

_MOST_REMEMBERED = 50


class Edit:
    """Unsaved changes. Only those are held, so that other people's revisions show through the rest."""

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

    @property
    def is_new(self) -> bool:
        """Whether it has yet to be named and added. The workspace's own settings always exist."""
        return not self.revision and self.saved.kind != Limits.kind

    @property
    def noun(self) -> str:
        if self.saved.section == "databases":
            return "database"
        return {Segment.kind: "segment", Computation.kind: "computation"}.get(self.saved.kind, "connector")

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

    def remember(self, query: str, is_live: bool = True) -> None:
        """Add a query to the history. One that ran as it was typed replaces the shorter one that it grew from."""
        newest = next(reversed(self.history), None)
        if newest == query:
            return
        if is_live and newest and query.startswith(newest):
            del self.history[newest]
        self.history.pop(query, None)
        self.history[query] = datetime.now(UTC).isoformat()
        self.history = dict(list(self.history.items())[-_MOST_REMEMBERED:])

    def discard(self) -> None:
        self.changes, self.password, self.base = {}, "", self.revision
        self.message = self.description = ""
        self.generation += 1


def check_new_name(name: str, taken: Iterable[str]) -> None:
    check_name(name)
    if name.casefold() in map(str.casefold, taken):
        raise SettingsError(f"The name {name} is taken.", "Choose another.", "name")


def form_values(settings: object) -> dict[str, str]:
    return {key: "" if value is None else shown(value) for key, value in flatten(settings).items()}
