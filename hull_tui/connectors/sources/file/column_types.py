"""The type that a column's name and some of its values suggest."""

import re
from dataclasses import dataclass
from functools import lru_cache

from hull_tui.connectors.sources.file import notations
from hull_tui.connectors.sources.file.date_notations import date_notations, given_notations
from hull_tui.connectors.sources.file.headers import SPECIAL
from hull_tui.connectors.sources.file.notations import EMPTY, ROUNDED_ID, TEXT, Notation
from hull_tui.connectors.sources.file.options import FileOptions
from hull_tui.hub.bulk_merge.columns import DELETED
from hull_tui.hub.sql.identifiers import trimmed
from hull_tui.hub.sql.literals import literal
from hull_tui.spellings import BLANKS
from hull_tui.spool import Kind

IDS = {name for name in SPECIAL if name.endswith("_id")}
LOST_DIGITS = "is an id that a spreadsheet has rounded. Export the file again, with that column formatted as text."

_ID_NAME = re.compile(r"(.*_)?id")
_CODE_NAME = re.compile(
    r"(.*_)?((tele|cell)?phone|telefon|tel|mobile|fax|zip(code)?|post(al)?_?code|plz|sku|version)(_number|_code|_?\d)?"
)
_DATE_NAME = re.compile(r"timestamp|birthday|(.*_)?date|.*_(at|on)")
GAPS = ("NULL", "null", "\\N", "N/A", "n/a", "#N/A", "NA")
_SETTLED_BY = {
    Kind.DATE: "date_format",
    Kind.TIMESTAMP: "date_format",
    Kind.DECIMAL: "decimal_separator",
    Kind.FLOAT: "decimal_separator",
}
_JSON = Notation(Kind.JSON, TEXT.pattern)


@dataclass(frozen=True)
class ColumnType:
    name: str
    notation: Notation
    is_padded: bool = False
    has_gaps: bool = False  # such as n/a among numbers
    rounded: str = ""  # a value that looks like an id that lost digits
    fault: str = ""  # why the column cannot be imported
    warning: str = ""

    def spelled(self, text: str) -> str:
        """SQL for the value in the spool's spelling."""
        return self.notation.spelling.replace("{value}", f"({self.bare(text)})")

    @property
    def is_spelled_already(self) -> bool:
        return self.notation.spelling == "{value}" and not (self.is_padded or self.has_gaps)

    def misfit(self, text: str) -> str:
        """SQL for whether the value speaks against this type."""
        tests = []
        if self.notation.pattern != TEXT.pattern:
            tests.append(f"NOT regexp_full_match({self.bare(text)}, {literal(self.notation.pattern)})")
        elif not self.is_padded:
            tests.append(f"{trimmed(text)} IS DISTINCT FROM {text}")
        if not self.rounded and (self.notation.kind is Kind.FLOAT or (self.notation is TEXT and _is_code(self.name))):
            tests.append(f"contains({text}, 'E+') AND regexp_full_match({self.bare(text)}, '{ROUNDED_ID}')")
        return " OR ".join(tests)

    def bare(self, text: str) -> str:
        """SQL for the value without padding, or NULL for a gap."""
        text = trimmed(text) if self.is_padded else text
        return f"CASE WHEN {text} NOT IN ({', '.join(map(literal, GAPS))}) THEN {text} END" if self.has_gaps else text


def column_type(name: str, examples: list[str], options: FileOptions, native: set[str]) -> ColumnType:
    """The first notation that fits all examples. `native` has the types that the format itself gave the column."""
    return _suggest(name, examples, _candidates(name, native, options.date_format, options.decimal_separator))


def ambiguous_form(column: ColumnType, options: FileOptions, native: set[str]) -> Notation | None:
    """The notation of those values that would need a setting, had others not settled the column's type."""
    candidates = _candidates(column.name, native, options.date_format, options.decimal_separator)
    if not (setting := _SETTLED_BY.get(column.notation.kind)):
        return None
    passed_over = candidates[: candidates.index(column.notation)]
    return next((each for each in reversed(passed_over) if each.setting == setting), None)


def _is_code(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name) or _CODE_NAME.fullmatch(name))


def _candidates(name: str, native: set[str], date_format: str, separator: str) -> list[Notation]:
    given, numbers, dates = known_notations(date_format, separator)
    if "json" in native:
        return [_JSON] if native == {"json"} else []
    if _ID_NAME.fullmatch(name) and "text" not in native:
        return [notations.INTEGER, notations.INTEGER_WITH_POINT]
    if name in SPECIAL - {"timestamp", DELETED} or _ID_NAME.fullmatch(name):
        return []
    if _CODE_NAME.fullmatch(name):
        return [] if "boolean" not in native else notations.BOOLEANS
    if "text" in native:  # JSON would have written a number as one
        return [*given, *dates]
    if "number" in native:
        numbers = notations.NATIVE_NUMBERS
    serial = [notations.SERIAL_DATE] if _DATE_NAME.fullmatch(name) else []
    return [*given, *serial, *numbers, *notations.BOOLEANS, *dates]


@lru_cache(maxsize=4)
def known_notations(date_format: str, separator: str) -> tuple[list[Notation], list[Notation], list[Notation]]:
    """Those of the date_format, of numbers, and of other dates. A wrong setting is an error."""
    return given_notations(date_format), notations.number_notations(separator), date_notations(date_format)


def _suggest(name: str, examples: list[str], candidates: list[Notation]) -> ColumnType:
    is_padded = any(not value or value != value.strip(BLANKS) for value in examples)
    values = list(dict.fromkeys(filter(None, (value.strip(BLANKS) for value in examples))))
    if not values:
        return ColumnType(name, EMPTY, is_padded)
    if rounded := next((value for value in values if re.fullmatch(ROUNDED_ID, value, re.ASCII)), ""):
        if name in IDS:
            return ColumnType(name, TEXT, is_padded, rounded=rounded, fault=f"'{rounded}' in {name} {LOST_DIGITS}")
        warning = f"{name} is kept as text, since '{rounded}' may be a long number that a spreadsheet has rounded."
        return ColumnType(name, TEXT, is_padded, rounded=rounded, warning=warning)
    gap = "" if _is_code(name) else next((value for value in values if value in GAPS), "")
    real = [value for value in values if value not in GAPS] if gap else values
    if not real:  # a later number would make them gaps
        return ColumnType(name, Notation(Kind.TEXT, "|".join(map(re.escape, GAPS))), is_padded)
    for notation in candidates:
        if all(map(notation.fits, real)):
            has_gaps = bool(gap) and (notation.kind is not Kind.TEXT or bool(notation.fault))
            if gap and not has_gaps:
                continue
            fault = notation.fault and f"'{_culprit(notation, real)}' in {name} {notation.fault}"
            return ColumnType(
                name, notation, is_padded, has_gaps, "", fault, gap and f"In {name}, {gap} counts as empty."
            )
    return ColumnType(name, TEXT, is_padded, warning="" if _is_code(name) else _why_text(name, real, candidates))


def _culprit(notation: Notation, values: list[str]) -> str:
    return next((value for value in values if not re.fullmatch(notation.harmless, value, re.ASCII)), values[0])


def _why_text(name: str, values: list[str], candidates: list[Notation]) -> str:
    """A warning, if half of the examples have a type."""
    for notation in candidates:
        odd = [value for value in values if not notation.fits(value)]
        if notation.kind is not Kind.TEXT and odd and 2 * len(odd) <= len(values):
            if odd[0].isdigit():  # kept for its zeros or its length
                return ""
            usual = next(filter(notation.fits, values))
            return f"{name} is kept as text, since '{odd[0][:60]}' is not written like '{usual}'."
    return ""
