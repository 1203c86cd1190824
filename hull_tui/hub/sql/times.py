"""SQL that reads dates and instants. Each expression is NULL for what is impossible."""

from datetime import UTC, datetime

from hull_tui.hub.sql.literals import literal

ISO_TIME = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6}0*)?)?(Z|[+-]\d\d(:?\d\d)?)?)?"

NOT_A_TIME = "is not a real date, ISO time, or Unix seconds or milliseconds"

_TYPED_TIME = r"\d{4}[-/]\d\d?[-/]\d\d?([T ]\d\d?:\d\d(:\d\d(\.\d+)?)? ?(Z|UTC|[+-]\d\d(:?\d\d){0,2})?)?"
_HAS_OFFSET = r":\d\d(\.\d+)?(Z|[+-]\d)"
_DATE_OR_SECONDS = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d"
_YEAR_1 = -62135596800  # in Unix seconds


def spooled_date(text: str) -> str:
    return f"TRY_CAST({_with_era(text)} AS DATE)"


def spooled_instant(text: str, zone: str) -> str:
    return instant(_with_era(text), zone)


def instant(text: str, zone: str) -> str:
    # DuckDB 1.5 takes an offset only after seconds.
    with_seconds = rf"regexp_replace({text}, '([T ]\d\d?:\d\d)([Z+-])', '\1:00\2')"
    zoned = f"coalesce(TRY_CAST({text} AS TIMESTAMPTZ), TRY_CAST({with_seconds} AS TIMESTAMPTZ))"
    if zone == "UTC":
        return zoned
    local = f"timezone({literal(zone)}, TRY_CAST({text} AS TIMESTAMP))"
    return f"CASE WHEN regexp_matches({text}, '{_HAS_OFFSET}') THEN {zoned} ELSE {local} END"


def any_instant(text: str, zone: str) -> str:
    """SQL that reads a date, ISO text, or Unix seconds or milliseconds, but not an ambiguous 01/02/2026 or 20260102."""
    text = f"upper(trim({text}))"
    number = f"TRY_CAST({text} AS DECIMAL(24, 6))"
    tidy = f"regexp_replace(replace({text}, 'UTC', 'Z'), ' ([Z+-])', '\\1')"
    typed = instant(tidy, zone)
    return f"""CASE
        WHEN regexp_full_match({text}, '{_TYPED_TIME}') THEN
            CASE WHEN left({text}, 4) BETWEEN '0002' AND '9998' OR {in_range(typed)} THEN {typed} END
        WHEN regexp_full_match({text}, '{_DATE_OR_SECONDS}') THEN NULL
        WHEN abs({number}) < 1e11 THEN
            CASE WHEN {number} >= {_YEAR_1} THEN make_timestamptz(CAST({number} * 1000000 AS BIGINT)) END
        WHEN abs({number}) < 1e13 THEN make_timestamptz(CAST({number} * 1000 AS BIGINT)) END"""


def in_range(time: str) -> str:
    """SQL: whether an instant is in the years 1 to 9999, which ISO text and every reader can hold."""
    return f"{time} BETWEEN TIMESTAMPTZ '0001-01-01 00:00:00Z' AND TIMESTAMPTZ '9999-12-31 23:59:59.999999Z'"


def from_epoch(seconds: float) -> datetime:
    """Turn Unix seconds into the nearest datetime that Python can hold."""
    return datetime.fromtimestamp(min(max(seconds, -62135500000), 253402200000), UTC)


def _with_era(text: str) -> str:
    moved = f"regexp_replace({text}, '^(\\S+)(.*) BC$', '\\1 (BC)\\2')"
    return f"CASE WHEN ends_with({text}, ' BC') THEN {moved} ELSE {text} END"
