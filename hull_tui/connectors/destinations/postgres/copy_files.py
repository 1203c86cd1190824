"""Files in the text format of PostgreSQL's COPY, which the server reads a quarter faster than CSV."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from hull_tui.hub.sql.literals import literal
from hull_tui.hub.store.session import Session

_ESCAPES = {r"'\'": r"'\\'", "chr(9)": r"'\t'", "chr(10)": r"'\n'", "chr(13)": r"'\r'"}
_FORMAT = r"FORMAT csv, HEADER false, DELIMITER E'\t', QUOTE '', ESCAPE '', NULLSTR '\N', NEW_LINE '\n'"


def escaped(column: str, has_many_rows: bool) -> str:
    """SQL for a column's text as COPY wants it."""
    text = replaced = f"CAST({column} AS VARCHAR)"
    for character, escape in _ESCAPES.items():
        replaced = f"replace({replaced}, {character}, {escape})"
    # Looking first is quicker to run, and slower to plan. With OR, planning would take milliseconds for each column.
    found = ", ".join(f"contains({text}, {character})" for character in _ESCAPES)
    return f"CASE WHEN greatest({found}) THEN {replaced} ELSE {text} END" if has_many_rows else replaced


def write_rows(session: Session, select: str, file: Path) -> int:
    """Write a query's rows, whose text must be `escaped`, and count them."""
    return int(session.one(f"COPY ({select}) TO {literal(str(file))} ({_FORMAT})"))


@dataclass(frozen=True)
class Piece:
    """A file of some of a table's rows, which one thread writes while another waits to send it."""

    select: str
    file: Path
    written: Future[Path] = field(default_factory=Future)  # gives the file once it is whole

    def write(self, session: Session) -> None:
        write_rows(session, self.select, self.file)
        self.written.set_result(self.file)
