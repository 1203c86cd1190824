"""Settings in JSON: their kind, and their values under dotted keys."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, NotRequired

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema
from typing_extensions import TypedDict

from hull_tui.connectors import registry
from hull_tui.connectors.unavailable import Unavailable, unavailable
from hull_tui.errors import SettingsError
from hull_tui.settings.declaration import build, flatten
from hull_tui.settings.model import Settings
from hull_tui.settings.parser import parse

# What a front can offer for a kind without having its code.
_WITHOUT_CODE = frozenset({"import", "incremental", "send", "export", "receive", "skip_backlog"})
_TRAITS = ("title", "purpose", "address", "facts", "is_scheduled")


class SettingsValues(TypedDict):
    """A kind, such as sql_importer or segment, and its values as a settings file has them."""

    kind: str
    values: dict[str, Any]
    traits: NotRequired[dict[str, Any]]  # of a plug-in's kind, for a client that lacks it


@dataclass(frozen=True)
class Untrusted:
    """The context for reading a client's JSON, in which settings are checked like a file's."""

    saved: Callable[[], Iterable[Settings]]


def teach_pydantic() -> None:
    """Give every class of settings its JSON form. It is done from here, so that working alone loads no pydantic."""
    Settings.__get_pydantic_core_schema__ = classmethod(_schema)  # type: ignore[attr-defined]


def _schema(expected: type[Settings], _: object, handler: GetCoreSchemaHandler) -> CoreSchema:
    def read(sent: SettingsValues, info: core_schema.ValidationInfo) -> Settings:
        if not isinstance(info.context, Untrusted):
            return _restored(sent)
        settings = _checked(sent, info.context)
        if not isinstance(settings, expected):
            raise ValueError(f"cannot be of the kind {settings.kind}")
        return settings

    plain = handler.generate_schema(SettingsValues)
    written = core_schema.plain_serializer_function_ser_schema(_written, return_schema=plain)
    return core_schema.with_info_after_validator_function(read, plain, serialization=written)


def _written(settings: Settings) -> SettingsValues:
    sent = SettingsValues(kind=settings.kind, values=flatten(settings))
    if not registry.is_built_in(settings.kind):
        sent["traits"] = {name: getattr(settings, name) for name in _TRAITS} | {"features": sorted(settings.features)}
    return sent


def _checked(sent: SettingsValues, context: Untrusted) -> Settings:
    try:
        return parse(registry.model_named(sent["kind"]), sent["values"])
    except SettingsError:
        # What is saved may come back as it is, though its plug-in has gone or a rule is stricter by now.
        for saved in context.saved():
            if saved.kind == sent["kind"] and json.loads(json.dumps(flatten(saved))) == sent["values"]:
                return saved
        raise


def _restored(sent: SettingsValues) -> Settings:
    kind, values, traits = sent["kind"], sent["values"], sent.get("traits")
    settings = registry.restore(kind, values)
    if not traits or (traits["features"] and not isinstance(settings, Unavailable)):
        return settings
    stand_in = unavailable(kind, values, f"The plug-in for the kind {kind} is not installed here.")
    model: type[Settings] = _with_traits(type(stand_in), json.dumps(traits))  # type: ignore[arg-type]
    return build(model, values)


@cache
def _with_traits(stand_in: type, traits: str) -> Any:
    told = json.loads(traits)
    namespace = {name: told[name] for name in _TRAITS} | {"features": _WITHOUT_CODE & set(told["features"])}
    return type(stand_in.__name__, (stand_in,), namespace)
