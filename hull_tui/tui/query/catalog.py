"""A database's schemas, tables and columns, each level fetched when it is first wanted."""

from collections.abc import Callable

from textual.dom import DOMNode

from hull_tui.api import Cancel, HullError
from hull_tui.api.values import CatalogName
from hull_tui.tui.state.jobs import Job

CatalogPath = tuple[str, ...]  # (), (schema,) or (schema, table)
Fetch = Callable[[CatalogPath, Cancel], list[CatalogName]]
Views = dict[str, list[tuple[str, str, str]]]  # by view of the hub: each column's name, its SQL and its type


class Catalog:
    def __init__(self, owner: DOMNode, on_answer: Callable[[CatalogPath], None]) -> None:
        self.source: object = None  # what it is the catalog of
        self._fetch: Fetch | None = None
        self.errors: dict[CatalogPath, HullError] = {}
        self._owner, self._on_answer = owner, on_answer
        self._known: dict[CatalogPath, list[CatalogName]] = {}
        self._jobs: dict[CatalogPath, Job] = {}

    def reset(self, source: object, fetch: Fetch) -> None:
        self.source, self._fetch = source, fetch if source else None
        self.forget()

    def forget(self) -> None:
        for job in self._jobs.values():
            job.drop()
        self.errors, self._known, self._jobs = {}, {}, {}

    def names(self, *path: str) -> list[CatalogName] | None:
        """What is there, or None until the database has said. A failure is not asked again before a reset."""
        if path not in self._jobs and (fetch := self._fetch):
            self._jobs[path] = Job(self._owner)
            self._jobs[path].read(
                lambda cancel: fetch(path, cancel),
                lambda names: self._answered(path, names),
                lambda error: self._failed(path, error),
            )
        return self._known.get(path)

    @property
    def default_schema(self) -> str | None:
        return next((schema.text for schema in self.names() or []), None)

    def _answered(self, path: CatalogPath, names: list[CatalogName]) -> None:
        self._known[path] = names
        self.errors.pop(path, None)
        self._on_answer(path)

    def _failed(self, path: CatalogPath, error: HullError) -> None:
        self.errors[path] = error
        self._on_answer(path)
