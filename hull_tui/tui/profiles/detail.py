"""All that the hub knows of one profile."""

import json

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from hull_tui.hub.browse import Event, Profile, ProfileRow
from hull_tui.tui.text import cell, dotted, facts, heading
from hull_tui.tui.theme import MUTED, NUMBER

_LONGEST_VALUE = 2000


def render_profile(profile: Profile) -> RenderableType:
    sections: list[RenderableType] = [heading("Identifiers"), facts(profile.identifiers)]
    if profile.attributes:
        sections += [
            Text(),
            heading("Attributes"),
            facts((name, cell(value, _LONGEST_VALUE)) for name, value in profile.attributes),
        ]
    if profile.account:
        sections += [Text(), heading("Account"), _mention(profile.account)]
    if profile.members:
        sections += [Text(), _counted("Members", len(profile.members), profile.member_count)]
        sections += [_mention(member) for member in profile.members]
    if profile.events:
        sections += [Text(), _counted("Events", len(profile.events), profile.event_count), _timeline(profile.events)]
    return Group(*sections)


def _counted(title: str, shown: int, total: int) -> Text:
    return dotted(heading(title), f"{shown} of {total:,}" if shown < total else str(total), style=MUTED)


def _mention(row: ProfileRow) -> Text:
    known = [each for each in (row.name, row.contact, row.external_id) if each] or ["anonymous"]
    return dotted(cell(known[0]), *(cell(each, style=MUTED) for each in known[1:]))


def _timeline(events: list[Event]) -> Table:
    table = Table.grid(padding=(0, 2), expand=True)
    table.add_column(no_wrap=True, style=MUTED)
    table.add_column(ratio=1, overflow="fold")
    for event in events:
        properties = cell(_in_words(event.properties) or " ", 400, MUTED)
        table.add_row(f"{event.time:%Y-%m-%d %H:%M}", Text.assemble(cell(event.event, style=NUMBER), " ", properties))
    return table


def _in_words(properties: str) -> str:
    """Flat JSON without its punctuation. Numbers keep their digits."""
    try:
        values = json.loads(properties or "{}", parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return properties
    if not isinstance(values, dict) or any(isinstance(value, dict | list) for value in values.values()):
        return properties
    return ", ".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value)}" for name, value in values.items()
    )
