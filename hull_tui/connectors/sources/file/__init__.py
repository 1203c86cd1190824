"""The file importer: the rows of CSV, JSON lines, Parquet or Excel files become users, accounts or events."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import ClassVar

from hull_tui.cancel import time_limit
from hull_tui.connectors.sources.file.options import FileOptions
from hull_tui.connectors.sources.file.paths import ENDINGS, fingerprint, matching_files
from hull_tui.connectors.sources.source import Bookmark, CatalogName, Extract, ReadRequest, Source
from hull_tui.databases import quote_name
from hull_tui.settings.declaration import QUERY, setting
from hull_tui.settings.readers import FilePath, Text, Zone

_FILE, _IF_AMBIGUOUS = "File", "Where the File Does Not Tell"
_SCHEMA = CatalogName("main", "main", "schema")
_SEPARATOR = Text(pattern="[.,]", expected="a point or a comma")


@dataclass(frozen=True, kw_only=True)
class FileImporter(Source):
    kind = "file_importer"
    title, note, suggested_name = "File", "CSV, Excel and more", "file"
    features = frozenset({"import", "query"})
    least_role = "analyst"
    required: ClassVar = {"path": "Name its file."}

    path: str = setting("Path", FilePath(endings=ENDINGS), "", _FILE, "A file, or a glob such as exports/*.csv.")
    query: str = setting(
        "Query", Text(multiline=True), "", QUERY, "One SELECT on the table file. Empty for all of it.", role="analyst"
    )
    sheet: str = setting("Sheet", Text(), "", _FILE, "Of a workbook that has data on several.", role="analyst")
    encoding: str = setting(
        "Encoding", Text(), "", _IF_AMBIGUOUS, "Empty for UTF-8. Such as windows-1252 or utf-16.", role="analyst"
    )
    date_format: str = setting(
        "Date format", Text(), "", _IF_AMBIGUOUS, "For 03/04/2026: DD/MM/YYYY or MM/DD/YYYY.", role="analyst"
    )
    decimal_separator: str = setting(
        "Decimal separator", _SEPARATOR, "", _IF_AMBIGUOUS, "For 1,234: a point or a comma.", role="analyst"
    )
    timezone: str = setting(
        "Time zone", Zone(), "UTC", _IF_AMBIGUOUS, "The zone of times that carry none.", role="analyst"
    )

    def __post_init__(self) -> None:
        if self.date_format:
            from hull_tui.connectors.sources.file.column_types import known_notations

            known_notations(self.date_format, self.decimal_separator)

    def read(self, request: ReadRequest) -> Extract:
        from hull_tui.connectors.sources.file.reader import read_files

        files = fingerprint(self.path)
        with time_limit(request.cancel, request.timeout, f"No result within {request.timeout or 0:g} s.") as cancel:
            spool = read_files(
                self._options,
                folder=request.folder,
                cancel=cancel,
                limit=request.limit,
                on_columns=request.on_columns,
                on_rows=request.on_rows,
                on_piece=request.on_piece,
                on_warning=lambda text: request.log("warning", text),
            )
        if spool.rejected and self.missing_rows == "remove":
            request.log("warning", "No missing row is removed, since it may be among those that cannot be read.")
        return Extract(spool, is_whole=not spool.rejected, bookmark=lambda latest: {"files": files})

    def unchanged_files(self, bookmark: Bookmark) -> int:
        return len(matching_files(self.path)) if bookmark.get("files") == fingerprint(self.path) else 0

    def catalog(self, path: tuple[str, ...], request: ReadRequest) -> list[CatalogName]:
        from hull_tui.connectors.sources.file.reader import file_columns

        if len(path) < 2:
            return [CatalogName(each, each, "table") for each in ("file", "file_text")] if path else [_SCHEMA]
        columns = file_columns(self._options, folder=request.folder, cancel=request.cancel)
        return [
            CatalogName(name, quote_name(self.dialect, name), "varchar" if path[1] == "file_text" else kind.lower())
            for name, kind in columns
        ]

    @property
    def catalog_source(self) -> object:
        return self.path and (self.path, self.sheet, self.encoding, self.date_format, self.decimal_separator)

    @property
    def zone(self) -> str:
        return self.timezone

    @property
    def address(self) -> str:
        return Path(self.path).name

    @property
    def facts(self) -> dict[str, str]:
        return super().facts | {"File": self.path, "Sheet": self.sheet}

    @property
    def _options(self) -> FileOptions:
        return FileOptions(**{each.name: getattr(self, each.name) for each in fields(FileOptions)})
