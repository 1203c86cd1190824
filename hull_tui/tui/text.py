"""Turning data into text for the screen. Data is never markup or terminal control, so all of it passes here."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions
from rich.segment import Segment
from rich.text import Text

from hull_tui.api import HullError, Message, printable
from hull_tui.tui.remedies import in_keys
from hull_tui.tui.theme import ACCENT, BAD, GOOD, KEY, MUTED, WARN

Piece = tuple[str, str]  # printable text, and its style

_LONGEST_BLOCK = 20_000

_STATUSES = {
    "ok": ("●", GOOD),
    "running": ("◐", ACCENT),
    "warning": ("▲", WARN),
    "held": ("▲", WARN),
    "inactive": ("○", MUTED),
    "cancelled": ("○", MUTED),
    "setup_required": ("○", WARN),
}


def piece(value: object, width: int = 200, style: str = "") -> Piece:
    """Any value on one line. NULL and empty text each have a look of their own."""
    if value is None or value == "":
        return "NULL" if value is None else '""', f"italic {MUTED}"
    text = printable(str(value)[: width * 2])
    is_too_wide = len(text) * 2 > width and cell_len(text) > width
    return f"{set_cell_size(text, width - 1)}…" if is_too_wide else text, style


def cell(value: object, width: int = 200, style: str = "") -> Text:
    return Text().append(*piece(value, width, style))


def block(text: str, style: str = "") -> Text:
    """Text that keeps its lines."""
    shown = Text.assemble((printable(text[:_LONGEST_BLOCK], lines=True), style))
    if len(text) > _LONGEST_BLOCK:
        shown.append(f"\n… and {len(text) - _LONGEST_BLOCK:,} more characters", f"italic {MUTED}")
    return shown


def advice(message: Message, style: str = "", before: str = "") -> Text:
    """A message, which may quote data, with its remedy as keys."""
    return block(before + message.text, style) + hint(in_keys(message), style)


def problem(error: HullError) -> Text:
    remedy = hint(in_keys(error.as_message()), "")
    return block(f"✗ {error.message}", BAD) + block(error.hint and f" {error.hint}") + remedy


def hint(sentence: str, style: str = MUTED) -> Text:
    """One of our own sentences, with its keys in backticks."""
    return Text.assemble(*((part, KEY if index % 2 else style) for index, part in enumerate(sentence.split("`"))))


def mark(status: str) -> Text:
    return Text.assemble(_STATUSES.get(status, ("✗", BAD)))


def badge(status: str) -> Text:
    symbol, colour = _STATUSES.get(status, ("✗", BAD))
    return Text.assemble((f"{symbol} {status.replace('_', ' ')}", colour))


def dotted(*parts: str | Text, style: str = "") -> Text:
    return Text.assemble((" · ", MUTED)).join(
        Text.assemble((printable(part), style)) if isinstance(part, str) else part for part in parts if part
    )


def heading(title: str) -> Text:
    return cell(title, style=f"bold {ACCENT}")


class Facts:
    """Names, each beside its value. Rich's own table takes several times as long over a report of many."""

    def __init__(self, pairs: Iterable[tuple[str, Text | str]]) -> None:
        self._pairs = [
            (cell(name, 24, MUTED), cell(value) if isinstance(value, str) else value) for name, value in pairs
        ]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        width = max((name.cell_len for name, _ in self._pairs), default=0)
        room = max(options.max_width - width - 2, 1)
        for name, value in self._pairs:
            lines = value.split(allow_blank=True)
            if any(line.cell_len > room for line in lines):
                lines = value.wrap(console, room, overflow="fold")
            for number, line in enumerate(lines):
                yield from Text.assemble(" " * (width + 2) if number else column(name, width), line).render(
                    console, "\n"
                )


def column(text: Text, width: int) -> Text:
    """Cut or padded to a width, with a gap after it."""
    text = text.copy()
    text.truncate(width, overflow="ellipsis")
    return Text.assemble(text, " " * (width + 2 - text.cell_len))


def meter(share: float, width: int) -> Text:
    """A bar that shows a share. Only none looks empty, and only all looks full."""
    filled = min(max(round(share * width), share > 0), width - (share < 1))
    return Text.assemble(("━" * filled, ACCENT), ("─" * (width - filled), MUTED))


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{max(seconds * 1000, 1):.0f} ms"
    return f"{seconds:.1f} s" if seconds < 60 else f"{seconds // 60:.0f} min {int(seconds % 60)} s"


def instant(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def ago(time: datetime) -> str:
    seconds = (datetime.now(UTC) - time).total_seconds()
    for size, unit in ((86400, "d"), (3600, "h"), (60, "min")):
        if seconds >= size:
            return f"{seconds // size:.0f} {unit} ago"
    return "just now"
