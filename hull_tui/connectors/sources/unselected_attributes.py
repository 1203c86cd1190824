"""Attributes that no query selects any more, and what still uses their last values.

An import lists them in its bookmark, so that the status needs only the journal.
"""

import re

from hull_tui.connectors.destinations.destination import Destination
from hull_tui.connectors.kind import ConnectorSettings
from hull_tui.connectors.sources.source import Bookmark, Source
from hull_tui.hub.bulk_merge.columns import roles
from hull_tui.hub.store.commits import Commit
from hull_tui.hub.store.schema import ENTITIES, all_parts, attributes_of
from hull_tui.journal import Journal
from hull_tui.messages import Message
from hull_tui.settings.declaration import flatten
from hull_tui.settings.model import Derived, Incoming

_MOST_NAMED = 5
_STRING = r"'(?:[^']|'')*'"
_COMMENT = r"--[^\n]*|/\*.*?\*/"
_NAME = r'"(?:[^"]|"")+"|\w+'
_TOKEN = re.compile(rf"({_STRING})|{_COMMENT}|(?:({_NAME})\s*\.\s*)?({_NAME})", re.DOTALL)


def with_unselected(journal: Journal, commit: Commit, bookmark: Bookmark) -> Bookmark:
    """An import's bookmark, with the entity and name of each column that its connector once selected and now lacks."""
    last = journal.runs.bookmark(commit.origin.connector)
    once = _selected(last) | {(entity, name) for entity, name in last.get("unselected", [])}
    streams = {name for name, each in journal.revisions.current(Incoming).items() if "receive" in each.features}
    unselected = [
        (entity, name)
        for entity, name in sorted(once - _selected(bookmark))
        if _is_left_behind(commit, entity, name, streams)
    ]
    return bookmark | {"unselected": unselected} if unselected else bookmark


def warnings_on_unselected(journal: Journal, bookmark: Bookmark) -> list[Message]:
    """A warning for those that no other importer selects either, and that a segment, computation or exporter uses."""
    if not (unselected := {(entity, name) for entity, name in bookmark.get("unselected", [])}):
        return []
    for importer, source in journal.revisions.current(Source).items():
        theirs = journal.runs.bookmark(importer)
        # Until a run has recorded its columns, the words of its query stand in for them.
        words = {(source.entity, name) for _, name in _names_in(flatten(source).get("query", ""))}
        unselected -= _selected(theirs) if "columns" in theirs else words
    derived, destinations = journal.revisions.current(Derived), journal.revisions.current(Destination)
    by_users: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for entity, name in sorted(unselected):
        users = [user for user, each in derived.items() if _reads(each, entity, name)]
        users += [user for user, each in destinations.items() if entity in ENTITIES and each.exports(entity, name)]
        users += _exporters_naming(journal, name)
        if users:
            by_users.setdefault((entity, tuple(sorted(users))), []).append(name)
    return [_warning(entity, names, users) for (entity, users), names in by_users.items()]


def is_relied_on(journal: Journal, entity: str, name: str) -> bool:
    """Whether a segment, computation or exporter names the attribute, or a receiver has yet to hear it is empty."""
    derived, destinations = (
        journal.revisions.current(Derived).values(),
        journal.revisions.current(Destination).values(),
    )
    is_read = any(_reads(each, entity, name) for each in derived) or bool(_exporters_naming(journal, name))
    return is_read or any(each.needs(entity, name) for each in destinations)


def _exporters_naming(journal: Journal, attribute: str) -> list[str]:
    """The connectors whose query on the hub has this word."""
    return [
        name
        for name, each in journal.revisions.current(ConnectorSettings).items()
        if "export" in each.features and attribute in {word for _, word in _names_in(flatten(each)["query"])}
    ]


def _warning(entity: str, names: list[str], users: tuple[str, ...]) -> Message:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    listed, them = ", ".join(names[:_MOST_NAMED]) + more, "it" if len(names) == 1 else "them"
    text = (
        f"No query selects the {entity}' {listed} any more, yet {', '.join(users)} still"
        f" use{'s' * (len(users) == 1)} {them}. Select {them} again, or stop using {them}."
    )
    facts = {"entity": entity, "attribute": names[0]}
    return Message("unselected", text, "drop_attribute" if entity in ENTITIES else None, facts)


def _selected(bookmark: Bookmark) -> set[tuple[str, str]]:
    entity = bookmark.get("entity", "")
    return {(entity, name) for name in bookmark.get("columns", []) if name not in roles(entity)}


def _is_left_behind(commit: Commit, entity: str, name: str, streams: set[str]) -> bool:
    """Whether the hub still has the attribute, and no Firehose sets it."""
    if entity not in ENTITIES:
        return True
    if not (attribute := attributes_of(commit.session, ENTITIES[entity]).get(name)):
        return False
    source = all_parts(ENTITIES[entity], {name: attribute})
    return not streams or streams.isdisjoint(commit.others_who_wrote(attribute.column, source))


def _reads(derived: Derived, entity: str, name: str) -> bool:
    """Whether the SQL names the attribute, or the events' property. Its words decide, since parsing is slow."""
    names = _names_in(derived.sql)
    if entity == "events":
        strings = {string.lower() for string, _, _ in _TOKEN.findall(derived.sql)}
        return ("", "events") in names and not strings.isdisjoint((f"'{name}'", f"'$.{name}'"))
    owners = {owner for owner, each in names if each == name}
    if entity == "accounts" and "account" in owners:
        return True
    return bool(owners - {"account"}) and (derived.entity == entity or ("", entity) in names)


def _names_in(sql: str) -> set[tuple[str, str]]:
    """Each name outside strings and comments, after what qualifies it."""
    return {(_plain(owner), _plain(name)) for _, owner, name in _TOKEN.findall(sql) if name}


def _plain(name: str) -> str:
    return name.removeprefix('"').removesuffix('"').replace('""', '"').lower()
