"""A segment or a computation in a few words: its entry in the list, and the lines above its editor."""

from rich.text import Text

from hull_tui.api.computations import ComputationStatus
from hull_tui.api.segments import TREND_DAYS, SegmentStatus
from hull_tui.api.values import Segment
from hull_tui.tui.state.edit import Edit
from hull_tui.tui.text import cell, counted, dotted, hint, mark
from hull_tui.tui.theme import ACCENT, BAD, MUTED, WARN

Status = SegmentStatus | ComputationStatus


def entry(edit: Edit, status: Status | None) -> Text:
    if isinstance(status, SegmentStatus):
        size = counted(status.members, status.settings.entity.removesuffix("s"))
    else:
        size = counted(len(status.attributes), "attribute") if status else "counting…"
    unsaved = Text("unsaved" if edit.unsaved or not edit.revision else "", WARN)
    failing = Text(("too slow" if status.too_slow else "error") if status and status.error else "", BAD)
    is_uncast = isinstance(status, SegmentStatus) and status.uncast
    symbol = mark("error" if failing else "inactive" if not status else "warning" if is_uncast else "ok")
    second = dotted(size if edit.revision else "new", unsaved or failing, style=MUTED)
    kind = Text("" if isinstance(edit.saved, Segment) else "ƒ ", ACCENT)
    return Text.assemble(symbol, " ", kind, cell(edit.name, style="bold"), "\n  ", second)


def status_lines(status: Status, is_retried: bool, may_retry: bool) -> list[Text]:
    lines, kept = [], "members" if isinstance(status, SegmentStatus) else "values"
    if status.too_slow and is_retried:
        lines.append(hint(" Evaluating it again…"))
    elif status.too_slow and not status.waits_for:
        slow = f" ✗ As saved it is too slow, and keeps its {kept}."
        lines.append(hint(slow + " Simplify it, or `e` in the list tries again." * may_retry, BAD))
    elif status.error:
        lines.append(cell(f" ✗ As saved it cannot be evaluated, and keeps its {kept}: {status.error}", 400, BAD))
    uses = [f"Needed by {', '.join(status.needed_by)}"] if status.needed_by else []
    if isinstance(status, SegmentStatus):
        lines += [cell(f" ▲ As saved, {status.warning}", style=WARN)] if status.warning else []
        lines += [_trend(status)] if status.trend else []
        uses = [f"Filtered on by {', '.join(status.used_by)}", *uses] if status.used_by else uses
    elif status.attributes:
        profiles = counted(status.profiles, status.settings.entity.removesuffix("s"))
        uses = [f"Gives {', '.join(status.attributes)} to {profiles}", *uses]
    return lines + ([cell(f" {' · '.join(uses)}", style=MUTED)] if uses else [])


def _trend(status: SegmentStatus) -> Text:
    sizes = status.sizes[-TREND_DAYS:]
    return Text.assemble(" ", (status.trend, ACCENT), (f" {sizes[0]:,} → {sizes[-1]:,} in {len(sizes)} days", MUTED))
