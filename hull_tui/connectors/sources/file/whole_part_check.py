"""A quick proof that a part's values all fit their types: one pattern, matched against its CSV without parsing that.

Each line of a part has exactly one separator between cells, so a match cannot take one column for another.
"""

import re

from hull_tui.connectors.sources.file.column_types import GAPS, ColumnType
from hull_tui.connectors.sources.file.notations import TEXT
from hull_tui.connectors.sources.file.parts import Part
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.store.session import Session
from hull_tui.spellings import BLANKS

_MOST_COLUMNS = 64  # with more, the pattern's automaton may outgrow its memory and become very slow
_MOST_BYTES = 32_000_000


def surely_fits(session: Session, part: Part, types: list[ColumnType]) -> bool:
    """True only if no value is a `misfit`. False says nothing."""
    if not part.separator or len(part.names) > _MOST_COLUMNS or part.path.stat().st_size > _MOST_BYTES:
        return False
    if any(mark in each.notation.pattern for each in types for mark in '"\n'):  # from a date_format
        return False
    by_name, separator = {each.name: each for each in types}, _any_of(part.separator)
    row = separator.join(f"(?:{_cell(by_name.get(name), separator)})?" for name in part.names)
    rows = rf"(?:{row}\n)*"
    fits = f"regexp_full_match(content, {literal(rows)}) AND NOT contains(content, 'E+')"  # as in a rounded id
    return bool(session.one(f"SELECT {fits} FROM read_text({literal(str(part.path))})"))


def _any_of(characters: str) -> str:
    """The characters as they can stand in a pattern, within brackets or not."""
    return "".join(rf"\x{{{ord(each):x}}}" for each in characters)


def _cell(column: ColumnType | None, separator: str) -> str:
    """The pattern of a cell that fits the column, quoted or not."""
    if column and column.notation.pattern != TEXT.pattern:
        value = "|".join([column.notation.pattern, *(map(re.escape, GAPS) if column.has_gaps else ())])
        return f'{value}|"(?:{value})?"'
    blanks = _any_of(BLANKS) if column and not column.is_padded else ""
    bare_end, quoted_end = rf'[^{separator}"\n{blanks}]', f'(?:[^"{blanks}]|"")'
    return rf'{bare_end}(?:[^{separator}"\n]*{bare_end})?|"(?:{quoted_end}(?:(?:[^"]|"")*{quoted_end})?)?"'
