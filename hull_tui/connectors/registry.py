"""The kinds of connector: the built-in ones, and those that other packages add. Each loads when it is first named."""

from collections.abc import Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Any

from hull_tui.connectors.kind import ConnectorSettings, Template
from hull_tui.connectors.named_database import NamedDatabase
from hull_tui.connectors.unavailable import Refused, Unavailable, unavailable
from hull_tui.errors import SettingsError
from hull_tui.roles import Role
from hull_tui.settings.declaration import build
from hull_tui.settings.model import Computation, Limits, Segment, Settings
from hull_tui.settings.parser import parse
from hull_tui.settings.readers import Choice

ENTRY_POINTS = "hull.connectors"
_BUILT_IN = {
    "sql_importer": "sources.sql:SqlImporter",
    "file_importer": "sources.file:FileImporter",
    "firehose": "sources.firehose:Firehose",
    "postgres_exporter": "destinations.postgres:PostgresExporter",
    "webhook": "destinations.webhook:Webhook",
    "firehose_exporter": "destinations.firehose:FirehoseExporter",
    "http": "destinations.http:HttpApi",
    "file_exporter": "destinations.file:FileExporter",
}
_OTHER_SETTINGS: dict[str, type[Settings]] = {each.kind: each for each in (NamedDatabase, Segment, Computation, Limits)}


def kind_named(name: str) -> type[ConnectorSettings]:
    """The kind's class. Raises SettingsError if its plug-in is missing or broken."""
    found = resolve_name(f"hull_tui.connectors.{_BUILT_IN[name]}") if name in _BUILT_IN else _plug_in(name)
    if isinstance(found, str):
        raise SettingsError(found, key="kind")
    return found


def model_named(kind: str) -> type[Settings]:
    """The class of any kind of settings, be it a connector's or not."""
    return _OTHER_SETTINGS.get(kind) or kind_named(kind)


def is_built_in(kind: str) -> bool:
    return kind in _BUILT_IN or kind in _OTHER_SETTINGS


def least_role_of(kind: str) -> Role:
    """The least that may add settings of this kind."""
    return model_named(kind).least_role


def templates() -> list[Template]:
    """The gallery's tiles, of every kind that loads."""
    working = [name for name in _plug_ins() if not isinstance(_plug_in(name), str)]
    kinds: list[type[ConnectorSettings]] = [*map(kind_named, (*_BUILT_IN, *working)), NamedDatabase]
    return [template for kind in kinds for template in kind.templates()]


def faults() -> list[str]:
    """Why each installed plug-in that does not load fails to."""
    return [found for name in _plug_ins() if isinstance(found := _plug_in(name), str)]


def parse_connector(table: Mapping[str, object]) -> ConnectorSettings:
    """Check a connector's table, as a settings file has it."""
    values = dict(table)
    if (kind := str(values.pop("kind", ""))) not in _BUILT_IN:
        try:
            kind = Choice({name: name for name in (*_BUILT_IN, *_plug_ins())}).read(kind)
        except ValueError as error:
            raise SettingsError(f"kind {error}.", "Other kinds come from plug-ins.", "kind") from None
    match values.get("database"):
        case str(name) if name.strip() and not set(name) & set(":@="):  # a URL would be quoted, with its password
            values["database"] = {"use": name}
        case {"use": _}:
            raise SettingsError("database.use is not a setting.", 'Write database = "NAME" to use a named database.')
    return parse(kind_named(kind), values)


def restore(kind: str, values: dict[str, Any]) -> Settings:
    """Settings from what a revision has stored. Those that their kind cannot take are kept as they are."""
    try:
        return build(model_named(kind), values)
    except Exception as error:  # a plug-in's own checks may raise anything
        return unavailable(kind, values, str(error), Refused if is_built_in(kind) else Unavailable)


@cache
def _plug_ins() -> dict[str, Any]:
    from importlib.metadata import entry_points

    taken = {*_BUILT_IN, *_OTHER_SETTINGS}
    return {each.name: each for each in entry_points(group=ENTRY_POINTS) if each.name not in taken}


@cache
def _plug_in(name: str) -> type[ConnectorSettings] | str:
    """A plug-in's kind, or why there is none."""
    if name not in _plug_ins():
        return f"No installed plug-in provides the kind {name}."
    from hull_tui.connectors.plug_in_checks import check_kind

    try:
        kind: type[ConnectorSettings] = _plug_ins()[name].load()
        check_kind(name, kind)
    except (Exception, SystemExit) as error:
        cause = error if isinstance(error, SettingsError) else f"{type(error).__name__}: {error}"
        return f"The plug-in for the kind {name} failed to load ({cause})."
    return kind
