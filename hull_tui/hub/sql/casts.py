"""Whether a type holds a value exactly, and how to cast the value to it.

DuckDB's casts round in silence, so every judgement is made on a value's exact digits.
"""

from dataclasses import dataclass

from hull_tui.hub.sql.times import ISO_TIME, instant
from hull_tui.hub.sql.values import ValueType, as_text, without_padding
from hull_tui.spool import Kind

NUMBERS = (Kind.BOOLEAN, Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT)
TIMES = (Kind.DATE, Kind.TIMESTAMP)
_PLAIN_NUMBER = r"-?(0|[1-9]\d*)(\.\d+)?"


@dataclass(frozen=True)
class TypedColumn:
    table: str
    column: str
    type: ValueType

    @property
    def not_null(self) -> str:
        """The rows that have a value, for `Session.any`."""
        return f"{self.table} WHERE {self.column} IS NOT NULL"


def widening_order(kind: Kind) -> tuple[Kind, ...]:
    """The kinds that an attribute of this kind may take before it falls back to text, narrowest first."""
    return next((order[order.index(kind) :] for order in (NUMBERS, TIMES) if kind in order), (kind,))


def cast(value: str, source: ValueType, target: ValueType, zone: str = "UTC") -> str:
    """SQL that casts a value to `target`, which must be known to hold it."""
    if source.sql == target.sql:
        return value
    if target.kind is Kind.TEXT:
        return as_text(value, source.kind)
    if source.kind is target.kind or source.kind in TIMES:
        return f"TRY_CAST({value} AS {target.sql})"
    if target.kind is Kind.TIMESTAMP:
        return instant(value, zone)
    text = exact_digits(value, source.kind) if target.kind in NUMBERS else value
    return f"TRY_CAST({text} AS {target.sql})"


def without_exponent(text: str) -> str:
    """SQL that spells a float's text, such as 1.5e-07, in plain digits."""
    sign = f"CASE WHEN starts_with({text}, '-') THEN '-' ELSE '' END"
    digits = f"translate(split_part({text}, 'e', 1), '-.', '')"
    power = f"CAST(split_part({text}, 'e', 2) AS INTEGER)"
    return f"""CASE WHEN contains({text}, 'e-') THEN {sign} || '0.' || repeat('0', -{power} - 1) || {digits}
               WHEN contains({text}, 'e+')
               THEN {sign} || rpad({digits}, greatest({power} + 1, length({digits})::INTEGER), '0')
               ELSE {text} END"""


def exact_digits(value: str, kind: Kind) -> str:
    if kind is Kind.BOOLEAN:
        return f"CAST(CAST({value} AS INTEGER) AS VARCHAR)"
    text = as_text(value, kind)
    if kind is Kind.FLOAT:
        return without_exponent(text)
    if kind in (Kind.TEXT, Kind.JSON):
        return f"CASE WHEN regexp_full_match({text}, '{_PLAIN_NUMBER}') THEN {without_padding(text)} ELSE {text} END"
    return text


def does_not_fit(values: TypedColumn, kind: Kind) -> str:
    if values.type.kind is kind or kind is Kind.TEXT:
        return "false"
    return f"{values.column} IS NOT NULL AND ({_fits(values.column, values.type.kind, kind)}) IS NOT TRUE"


def _fits(value: str, source: Kind, target: Kind) -> str:
    if source is Kind.TEXT and target in (Kind.FLOAT, Kind.TIMESTAMP):
        own_spelling = as_text(f"TRY_CAST({value} AS {ValueType(target).sql})", target)
        return f"{own_spelling} = {value} OR {_fits_as_written(value, source, target)}"
    return _fits_as_written(value, source, target)


def _fits_as_written(value: str, source: Kind, target: Kind) -> str:
    if target in NUMBERS:
        digits = exact_digits(value, source)
        plain = f"regexp_full_match({digits}, '{_PLAIN_NUMBER}')"
        read_back = exact_digits(f"TRY_CAST({digits} AS DOUBLE)", Kind.FLOAT)
        return {
            Kind.BOOLEAN: f"lower({digits}) IN ('0', '1', 'false', 'true')",
            Kind.INTEGER: f"CAST(TRY_CAST({digits} AS BIGINT) AS VARCHAR) = {digits}",
            Kind.DECIMAL: plain,
            Kind.FLOAT: f"{read_back} = {digits}",
        }[target]
    if source in TIMES and target in TIMES:
        return f"TRY_CAST(TRY_CAST({value} AS DATE) AS TIMESTAMPTZ) = TRY_CAST({value} AS TIMESTAMPTZ)"
    if source is not Kind.TEXT:
        return "false"
    # json_valid lets NaN and a final comma pass, which other readers of JSON do not.
    return {
        Kind.DATE: f"CAST(TRY_CAST({value} AS DATE) AS VARCHAR) = {value}",
        Kind.TIMESTAMP: f"regexp_full_match({value}, '{ISO_TIME}') AND {instant(value, 'UTC')} IS NOT NULL",
        Kind.JSON: rf"""regexp_matches({value}, '^\s*[\[{{]') AND json_valid({value})
                        AND NOT {has_absurd_number(value)}
                        AND NOT regexp_matches({_outside_strings(value)}, '(?i)nan|inf|,\s*[\]}}]')""",
    }[target]


def has_absurd_number(json: str) -> str:
    """SQL: whether JSON holds a number such as 1e999999, which is valid, but which no destination would take."""
    exponent = r"'\d[eE][+-]?0*[1-9]\d{4}'"
    anywhere, as_number = (f"regexp_matches({text}, {exponent})" for text in (json, _outside_strings(json)))
    return f"CASE WHEN {anywhere} THEN {as_number} ELSE false END"


def without_half_emoji(json: str) -> str:
    """SQL that turns half a surrogate pair, as a text cut at a fixed length ends in, into U+FFFD."""
    half, pair = r"u[dD][89a-fA-F][0-9a-fA-F]{2}", r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w"
    # Two control characters, which JSON text cannot hold, enclose a backslash only where a lone half was.
    marked = rf"regexp_replace({json}, '(\\\\|{pair})|(\\){half}', '\1' || chr(1) || '\2' || chr(2), 'g')"
    mended = rf"replace(replace({marked}, chr(1) || '\' || chr(2), '\ufffd'), chr(1) || chr(2), '')"
    return rf"CASE WHEN contains({json}, '\u') THEN {mended} ELSE {json} END"


def _outside_strings(value: str) -> str:
    return rf"""regexp_replace({value}, '"([^"\\]|\\.)*"', '""', 'g')"""


def decimal_size(digits: str) -> str:
    """SQL aggregates for the most digits before and after the point."""
    point = f"coalesce(nullif(strpos({digits}, '.'), 0), strlen({digits}) + 1)"
    before = f"{point} - 1 - starts_with({digits}, '-')::INTEGER"
    return f"coalesce(max({before}), 1), greatest(max(strlen({digits}) - {point}), 0)"
