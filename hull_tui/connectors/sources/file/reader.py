"""Reading files into a spool."""

import shutil
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

from hull_tui.cancel import Cancel
from hull_tui.connectors.sources.file import delimited, excel, json_lines, parquet, query, survey
from hull_tui.connectors.sources.file.ambiguous_files import with_faults_of_single_files
from hull_tui.connectors.sources.file.column_types import ColumnType, known_notations
from hull_tui.connectors.sources.file.headers import SPECIAL
from hull_tui.connectors.sources.file.options import FileOptions
from hull_tui.connectors.sources.file.parts import Findings, Part, new_path
from hull_tui.connectors.sources.file.paths import fingerprint, format_of, matching_files
from hull_tui.connectors.sources.file.session import file_session
from hull_tui.connectors.sources.file.type_scan import read_and_judge
from hull_tui.connectors.sources.file.typed_view import create_views
from hull_tui.errors import HullError, explained
from hull_tui.hub.store.session import Session
from hull_tui.spool import Column, Piece, Spool

_READERS = {"CSV": delimited.read_parts, "JSON lines": json_lines.read_parts, "Excel": excel.read_parts}


def read_files(
    options: FileOptions,
    *,
    folder: Path,
    cancel: Cancel,
    limit: int | None = None,
    on_columns: Callable[[list[str]], None] = lambda names: None,
    on_rows: Callable[[int], None] = lambda count: None,
    on_piece: Callable[[Piece, list[Column]], None] = lambda piece, columns: None,
    on_warning: Callable[[str], None] = lambda message: None,
) -> Spool:
    """Write the rows of the files, or of the query over them, to pieces in `folder`. A failure leaves none.

    `on_rows` counts the files' rows as they are read. The other calls follow the last row, as that may change a type.
    With a `limit`, the types are still those of the whole files, and are remembered until a file changes.
    """
    with _opened(options, folder, cancel, on_rows) as read:
        spool = read.spool(limit)
    try:
        findings = read.findings
        for warning in dict.fromkeys([*findings.warnings, *survey.lacking_columns(findings)]):
            on_warning(warning)
        on_columns([column.name for column in spool.columns])
    except BaseException:
        shutil.rmtree(read.folder, ignore_errors=True)
        raise
    for piece in spool.pieces:
        on_piece(piece, spool.columns)
    # The hub numbers the spool's rows from 1, and a run's rejects need distinct numbers.
    rejects = [(spool.rows + number, *each) for number, each in enumerate(findings.rejects, 1)]
    return replace(spool, rejected=findings.rejected, rejects=rejects)


def file_columns(options: FileOptions, *, folder: Path, cancel: Cancel) -> list[tuple[str, str]]:
    """The names and SQL types of the table `file`."""
    with _opened(options, folder, cancel, lambda count: None) as read:
        columns = read.columns()
    shutil.rmtree(read.folder)
    return columns


@contextmanager
def _opened(options: FileOptions, folder: Path, cancel: Cancel, on_rows: Callable[[int], None]) -> Iterator["_Read"]:
    known_notations(options.date_format, options.decimal_separator)
    own = Path(tempfile.mkdtemp(dir=folder))
    try:
        before, files = fingerprint(options.path), matching_files(options.path)
        readable = parquet.readable_paths(files) if format_of(files) == "Parquet" else []
        with (
            file_session(own, readable, options.timezone or "UTC", cancel) as session,
            closing(_Read(session, options, files, before, own, on_rows)) as read,
        ):
            yield read
        if fingerprint(options.path) != before:
            raise HullError(f"{options.path} changed while it was read.", "Try again once it is written.")
    except BaseException as error:
        shutil.rmtree(own, ignore_errors=True)
        if isinstance(error, OSError):
            raise HullError(explained(error).message, "Check the setting path, and the free space.") from error
        raise


class _Read:
    """One pass over the files, which goes only as far as its result needs."""

    def __init__(
        self,
        session: Session,
        options: FileOptions,
        files: list[Path],
        fingerprint: str,
        folder: Path,
        on_rows: Callable[[int], None],
    ) -> None:
        self.folder = folder
        self.findings = Findings()
        self._session = session
        self._options = options
        self._files = files
        self._format = format_of(files)
        self._fingerprint = fingerprint
        self._parts: list[Part] = []
        self._parts_by_file: dict[Path, list[Part]] = {}
        self._unread = self._read_parts(self.findings, on_rows)

    def close(self) -> None:
        self._unread.close()

    def columns(self) -> list[tuple[str, str]]:
        if self._format == "Parquet":
            self._session.view("file", parquet.select_all(self._session, self._files, self.findings))
        else:
            found = self._survey(is_preview=True)
            create_views(self._session, [], found.columns, found.sql_types)
        return query.columns_of(self._session, "FROM file")

    def spool(self, limit: int | None) -> Spool:
        typed = self._options.query.strip() and self._options.query
        if typed or self._format == "Parquet":
            spool = self._result(typed or "FROM file", limit)
        else:
            spool = self._whole(self._survey(limit is not None).columns, limit)
        if not typed and (repeated := sorted(self.findings.repeated & SPECIAL)):
            hint = f"Rename one, or set query to choose between {repeated[0]} and {repeated[0]}_2."
            raise HullError(f"Two columns are named {repeated[0]}.", hint)
        if not spool.pieces:
            spool.pieces.append(Piece(new_path(self.folder), 0, 0, 0))
            spool.pieces[0].path.touch()
        return spool

    def _read_parts(self, findings: Findings, on_rows: Callable[[int], None]) -> Generator[Part, None, None]:
        rows = 0
        for file in self._files:
            for part in _READERS[self._format](self._session, file, self._options, self.folder, findings):
                self._parts_by_file.setdefault(file, []).append(part)
                rows += part.rows
                on_rows(rows)
                yield part

    def _survey(self, is_preview: bool) -> survey.Survey:
        found = survey.remembered(self._fingerprint, self._options) if is_preview else None
        if not found:
            self._parts, columns = read_and_judge(self._session, self._unread, self._options, self.findings)
            columns = with_faults_of_single_files(
                self._session, self._parts_by_file, columns, self._options, self.findings
            )
            for_query = is_preview or bool(self._options.query.strip())
            found = survey.survey(self._session, self._parts, columns, self.findings, for_query)
            if is_preview:
                survey.remember(self._fingerprint, self._options, found)
        self.findings = found.findings
        return found

    def _whole(self, columns: list[ColumnType], limit: int | None) -> Spool:
        """The parts themselves serve as pieces."""
        for column in columns:
            if column.fault:
                raise HullError(column.fault, key=column.notation.setting)
        cells = ", ".join(f"{column.spelled(f't{at}')} AS c{at}" for at, column in enumerate(columns))
        # The hub reads and digests a plain piece more quickly. It takes either kind, but no mixture.
        names = tuple(column.name for column in columns)
        is_plain = limit is None and all(column.is_spelled_already for column in columns)
        is_plain = is_plain and all(part.is_like_spool and part.names == names for part in self._parts)
        pieces, rows_before, truncated = [], 0, False
        for part in self._parts or self._unread:
            rows, select = part.rows, f"SELECT {cells} FROM ({part.select(list(names))})"
            if truncated := limit is not None and rows_before + rows > limit:
                rows = (limit or 0) - rows_before
                select += f" LIMIT {rows}"
            pieces.append(Piece(part.path, rows_before, rows, part.longest_row, "" if is_plain else select))
            rows_before += rows
            if truncated:
                break
        return Spool(pieces, [Column(column.name, column.notation.kind) for column in columns], truncated)

    def _result(self, typed: str, limit: int | None) -> Spool:
        session = self._session
        source = query.checked(session, typed)

        def result() -> Spool:
            return query.write_result(session, source, typed, query.columns_of(session, typed), self.folder, limit)

        if self._format == "Parquet":
            session.view("file", parquet.select_all(session, self._files, self.findings))
            session.view("file_text", "SELECT COLUMNS(*)::VARCHAR FROM file")
            return result()
        found = self._survey(limit is not None)
        if not self._parts:  # the survey was remembered, and the first part may be enough
            self._parts += islice(self._unread, 1)
            create_views(session, self._parts, found.columns, found.sql_types)
            if query.is_row_by_row(session, source, typed) and (spool := result()).truncated:
                return spool
            self._parts += self._unread
        create_views(session, self._parts, found.columns, found.sql_types)
        spool = result()
        for part in self._parts:
            part.path.unlink()
        return spool
