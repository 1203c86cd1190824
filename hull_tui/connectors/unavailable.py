"""Stand-ins for the settings of connectors whose plug-in is missing or broken, or whose kind refuses them."""

from dataclasses import dataclass, field, make_dataclass
from functools import cache
from typing import Any, ClassVar

from hull_tui.connectors.kind import Advice, ConnectorSettings
from hull_tui.journal import Journal
from hull_tui.messages import Message
from hull_tui.settings.declaration import GENERAL, build, setting
from hull_tui.settings.model import Incoming, Outgoing


@dataclass(frozen=True, kw_only=True)
class Unavailable(ConnectorSettings):
    """Stored settings that can be shown, dumped, deactivated and removed, but neither changed nor run."""

    title = "Unavailable"
    reason: ClassVar[str]

    def advise(self, advice: Advice, journal: Journal, name: str) -> None:
        text = f"{self.reason} Its settings are kept, and it runs again once the plug-in works."
        advice.errors.insert(0, Message("plug_in_unavailable", text, facts={"kind": self.kind}))


@dataclass(frozen=True, kw_only=True)
class Refused(Unavailable):
    """Stored settings of a built-in kind, which break a rule that this version of hull has."""

    def advise(self, advice: Advice, journal: Journal, name: str) -> None:
        cure = "They are kept, and it runs again once a settings file corrects them."
        advice.errors.insert(0, Message("settings", f"Its saved settings are refused: {self.reason} {cure}"))


@dataclass(frozen=True)
class _ReadOnly:
    def read(self, value: object) -> object:
        raise ValueError("cannot be saved while the connector is unavailable")


def unavailable(kind: str, values: dict[str, Any], reason: str, base: type = Unavailable) -> ConnectorSettings:
    model: type[Unavailable] = _stand_in(kind, tuple(values), reason, base)
    return build(model, values)


@cache
def _stand_in(kind: str, keys: tuple[str, ...], reason: str, base: type) -> Any:
    # With these bases its values keep their priority, and the segments of its filter cannot be removed.
    roles = [role for role, key in ((Incoming, "id_prefix"), (Outgoing, "user_segments")) if key in keys]
    return _model(keys, (base, *roles), {"kind": kind, "reason": reason})


def _model(keys: tuple[str, ...], bases: tuple[type, ...] = (), namespace: Any = None, prefix: str = "") -> Any:
    """A dataclass with a setting for each dotted key."""
    fields = []
    for name in dict.fromkeys(key.partition(".")[0] for key in keys):
        if inner := tuple(key.partition(".")[2] for key in keys if key.startswith(f"{name}.")):
            table = _model(inner, prefix=f"{prefix}{name}.")
            fields.append((name, table, field(default_factory=table)))
        else:
            fields.append((name, object, setting(prefix + name, _ReadOnly(), None, GENERAL, "Kept as it was saved.")))
    return make_dataclass("Unavailable", fields, bases=bases, namespace=namespace, frozen=True, kw_only=True)
