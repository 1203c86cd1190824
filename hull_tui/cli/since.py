"""The option --since, of the commands that read a log."""

import re
from datetime import UTC, datetime, timedelta

import click

from hull_tui.api import UsageError

_AGE = re.compile(r"(\d+(?:\.\d+)?) *([a-z]+?)s?(?: +ago)?")
_UNITS = ("seconds", "minutes", "hours", "days", "weeks")

since_option = click.option(
    "--since", help="An age such as 30m, 6h or 2d, or an ISO date or time (UTC unless it says)."
)


def instant(text: str) -> datetime:
    try:
        if age := _AGE.fullmatch(text.strip().lower()):
            [unit] = [each for each in _UNITS if each.startswith(age[2])]
            return datetime.now(UTC) - timedelta(**{unit: float(age[1])})
        instant = datetime.fromisoformat(text.upper().strip().removesuffix("UTC").strip())
        return instant.astimezone(UTC) if instant.tzinfo else instant.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise UsageError(f"--since cannot read {text!r}.", "Write it like 6h, 2d or 2026-01-31T09:00.") from None
