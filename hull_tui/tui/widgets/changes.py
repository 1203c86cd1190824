"""What a revision changes, setting by setting."""

from collections.abc import Iterable
from difflib import SequenceMatcher

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from hull_tui.settings.diff import Change, shown
from hull_tui.tui.text import block, cell, facts, heading
from hull_tui.tui.theme import ADDED, BAD, GOOD, MUTED, REMOVED

_CONTEXT_LINES = 3


def render_changes(changes: Iterable[Change]) -> RenderableType:
    short: list[tuple[str, RenderableType]] = []
    long: list[RenderableType] = []
    for change in changes:
        if change.setting == "Query" or "\n" in f"{change.old}{change.new}":
            gap = [Text()] if long else []
            long += [*gap, heading(change.setting), _line_diff(str(change.old or ""), str(change.new or ""))]
        else:
            old = [] if change.old is None else [cell(shown(change.old), style=BAD), Text(" → ", MUTED)]
            short.append((change.setting, Text.assemble(*old, cell(shown(change.new), style=GOOD))))
    return Group(*([facts(short)] if short else []), *([Text()] if short and long else []), *long)


def _line_diff(old: str, new: str) -> Table:
    before, after = (text.split("\n") if text else [] for text in (old, new))
    table = Table.grid(padding=(0, 1), expand=True)
    table.add_column(justify="right", style=MUTED)
    table.add_column()
    table.add_column(ratio=1, overflow="fold")
    for index, group in enumerate(SequenceMatcher(None, before, after).get_grouped_opcodes(_CONTEXT_LINES)):
        if index:
            table.add_row("⋮")
        for tag, old_start, old_end, new_start, new_end in group:
            if tag != "equal":
                for number in range(old_start, old_end):
                    table.add_row(str(number + 1), "-", block(before[number]), style=REMOVED)
            sign, style = (" ", "") if tag == "equal" else ("+", ADDED)
            for number in range(new_start, new_end):
                table.add_row(str(number + 1), sign, block(after[number]), style=style)
    return table
