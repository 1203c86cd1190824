"""All that the hub knows of one profile, line by line."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from rich import get_console
from rich.console import Group, RenderableType
from rich.text import Text

from hull_tui.hub.reading.browse import Event, Membership, Profile, ProfileRow
from hull_tui.hub.reading.explaining import Source, Version
from hull_tui.tui.profiles.links import Scope
from hull_tui.tui.query.highlighting import highlighted
from hull_tui.tui.text import ago, block, cell, column, counted, dotted, heading, hint, instant
from hull_tui.tui.theme import BAD, GOOD, MUTED, NUMBER

_WIDEST_NAME, _SOURCE_WIDTH, _MOST_CONDITION_LINES = 24, 22, 12


@dataclass(frozen=True)
class Link:
    entity: str
    row: ProfileRow

    @property
    def title(self) -> str:
        return (self.row.name or self.row.contact or self.row.external_id or "Anonymous")[:60]


@dataclass(frozen=True)
class Past:
    name: str
    value: str | None
    versions: list[Version]


class OlderEvents:
    pass


@dataclass(frozen=True)
class Entry:
    text: Text
    opens: Link | Past | Membership | Scope | Event | OlderEvents | None = None
    note: Text | None = None  # for the frame, while the cursor is on it
    is_heading: bool = False


def entries(link: Link, profile: Profile, width: int) -> list[Entry]:
    identifiers = dict(profile.identifiers)
    attributes: dict[str, str | None] = dict(profile.attributes)
    built_in = ("external_id", "email" if link.entity == "users" else "domain", "anonymous_ids", "hull_account_id")
    attributes |= {name: None for name in profile.versions if name not in attributes and name not in built_in}
    names = min(max(cell(name).cell_len for name in (*identifiers, *attributes)), _WIDEST_NAME)

    def value(name: str, shown: str | None) -> Entry:
        return _value(Past(name, shown, profile.versions.get(name, [])), names, width)

    sections = {
        "Identifiers": [value(name, identifiers[name]) for name in sorted(identifiers, key="hull_id".__eq__)],
        "Account": [_mention(Link("accounts", profile.account))] if profile.account else [],
        "Segments": [_reason(each, width) for each in profile.memberships if each.is_member],
        "Attributes": [value(name, attributes[name]) for name in sorted(attributes)],
        "Merged in": [
            Entry(
                dotted(cell(each.known_as or f"profile {each.hull_id}"), _by(each.source)), None, _origin(each.source)
            )
            for each in profile.merges
        ],
        f"Members · {profile.member_count:,}": list(_members(link, profile)),
        f"Events · {profile.event_count:,}": list(_timeline(profile)),
        "Not in": [_reason(each, width) for each in profile.memberships if not each.is_member],
    }
    found: list[Entry] = []
    for title, lines in sections.items():
        if lines:
            found += [Entry(Text.assemble("\n" if found else "", heading(title)), is_heading=True), *lines]
    return found


def history(past: Past) -> RenderableType:
    """A value whole, and those before it."""
    if not past.versions:
        return Group(block(past.value or ""), hint("The hub gave it this."))
    parts: list[RenderableType] = []
    for age, version in enumerate(past.versions):
        parts += [Text(), heading("Before")] if age == 1 else [Text()] if age else [heading("Now")]
        parts += [block(version.value) if version.value else cell(version.value), _origin(version.source)]
    return Group(*parts)


def _value(past: Past, names: int, width: int) -> Entry:
    room = max(width - names - _SOURCE_WIDTH - 4, 16)
    line = column(cell(past.name, style=MUTED), names) + column(cell(past.value, room), room)
    if not past.versions:
        return Entry(line, past)
    source, earlier = past.versions[0].source, len(past.versions) - 1
    by = dotted(
        cell(source.connector or "hull", 10, MUTED), Text(f"{earlier} earlier", NUMBER) if earlier else _age(source)
    )
    return Entry(line + by, past, _origin(source))


def _age(source: Source) -> Text:
    return Text(ago(source.time).removesuffix(" ago"), MUTED)


def _by(source: Source) -> Text:
    return dotted(source.connector, ago(source.time), style=MUTED)


@lru_cache(maxsize=64)  # hundreds of values may have one source
def _origin(source: Source) -> Text:
    revision, run = source.revision and f"revision {source.revision}", source.run and f"run {source.run}"
    return dotted(cell(source.connector or "hull", 24), revision or "", run or "", instant(source.time), style=MUTED)


def _reason(membership: Membership, width: int) -> Entry:
    mark = ("● ", GOOD) if membership.is_member else ("○ ", MUTED)
    lines = [Text.assemble(mark, cell(membership.segment, style="bold"))]
    condition = highlighted(membership.condition, "postgres").wrap(get_console(), max(width - 4, 20))
    lines += [Text.assemble(("  │ ", MUTED), line) for line in condition[:_MOST_CONDITION_LINES]]
    if len(condition) > _MOST_CONDITION_LINES:
        lines.append(Text("  ⋮", MUTED))
    for name, value in membership.values:
        lines.append(Text.assemble("  ", cell(name, 40), (" is ", MUTED), cell(value, style=f"bold {NUMBER}")))
    for event, count, newest in membership.events:
        times = (counted(count, "time"), f"bold {NUMBER}")
        lines.append(Text.assemble("  ", cell(event, 40), " ", times, (f", last on {instant(newest)}", MUTED)))
    if membership.error:
        lines.append(cell(f"  ✗ Members stay as they were: {membership.error}", style=BAD))
    return Entry(Text("\n").join(lines), membership, hint("`enter` opens the segment"))


def _mention(link: Link) -> Entry:
    known = [each for each in (link.row.name, link.row.contact, link.row.external_id) if each] or ["anonymous"]
    text = dotted(cell(known[0]), *(cell(each, style=MUTED) for each in known[1:]))
    return Entry(Text.assemble(("→ ", NUMBER), text), link, hint("`enter` goes there"))


def _members(account: Link, profile: Profile) -> Iterator[Entry]:
    yield from (_mention(Link("users", member)) for member in profile.members)
    if profile.member_count > len(profile.members):
        scope = Scope("users", f"Members of {account.title}", account=account.row.hull_id)
        yield Entry(Text(f"→ All {profile.member_count:,} members", NUMBER), scope)


def _timeline(profile: Profile) -> Iterator[Entry]:
    for event in profile.events:
        properties = cell(_in_words(event.properties) or " ", style=MUTED)
        time = (f"{event.time:%Y-%m-%d %H:%M}  ", MUTED)
        text = Text.assemble(time, cell(event.event, style=NUMBER), " ", properties)
        yield Entry(text, event, dotted(cell(event.source, 24), instant(event.time), style=MUTED))
    if older := profile.event_count - len(profile.events):
        yield Entry(Text(f"↓ {counted(older, 'older event')}", NUMBER), OlderEvents(), hint("`enter` shows more"))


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
