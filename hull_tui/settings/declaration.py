"""How settings are declared, and the flat view of them that forms and diffs use."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from operator import attrgetter
from typing import Any, TypeVar

from hull_tui.roles import Role
from hull_tui.settings.readers import FilePath, Reader

Model = TypeVar("Model")

# The titles of the forms that several kinds of settings have.
QUERY, GENERAL, IDENTITY, CONDITION = "Query", "General", "Identity", "Condition"
FILTERS, TARGET, CREDENTIALS = "What to Send", "Destination", "Credentials"


@dataclass(frozen=True)
class Setting:
    label: str
    reader: Reader
    default: object
    form: str  # the title of the form that shows it
    help: str
    server_only: bool  # means nothing for a SQLite file
    key: str = ""  # dotted, such as database.ssh.host
    role: Role = "admin"  # the least that may change it

    @property
    def takes_upload(self) -> bool:
        """Whether it is a file to read, for which whoever may edit the connector may name one that was uploaded."""
        return isinstance(self.reader, FilePath) and bool(self.reader.endings)


def setting(
    label: str,
    reader: Reader,
    default: object,
    form: str,
    help: str,
    server_only: bool = False,
    *,
    role: Role = "admin",
) -> Any:
    """A dataclass field that files, forms and diffs know. `form` is the title of the box that shows it.

    Lower `role` only for a setting that cannot name a host, a path or a variable.
    """
    declaration = Setting(label, reader, default, form, help, server_only, role=role)
    return field(default=default, metadata={"setting": declaration})


def declared(model: type) -> tuple[Setting, ...]:
    """Every setting of a model, nested ones included, in the order of the forms."""
    found: list[Setting] = []
    for member in fields(model):
        if isinstance(member.type, type) and is_dataclass(member.type):
            for inner in declared(member.type):
                if form := member.metadata.get("form"):  # it tells several groups of one class apart
                    inner = replace(inner, form=form, label=f"{form}: {inner.label}")
                found.append(replace(inner, key=f"{member.name}.{inner.key}"))
        else:
            found.append(replace(member.metadata["setting"], key=member.name))
    return tuple(found)


def flatten(settings: object) -> dict[str, Any]:
    return {each.key: attrgetter(each.key)(settings) for each in declared(type(settings))}


def build(model: type[Model], values: Mapping[str, object], prefix: str = "") -> Model:
    """The reverse of `flatten`, for values that have been checked."""
    arguments: dict[str, object] = {}
    for member in fields(model):  # type: ignore[arg-type]
        key = prefix + member.name
        if isinstance(member.type, type) and is_dataclass(member.type):
            arguments[member.name] = build(member.type, values, f"{key}.")
        elif key in values:
            value = values[key]
            is_tuple = isinstance(member.default, tuple) and isinstance(value, list)  # as JSON gives it back
            arguments[member.name] = tuple(value) if is_tuple else value  # type: ignore[arg-type]
    return model(**arguments)
