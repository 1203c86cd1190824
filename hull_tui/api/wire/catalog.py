"""The declared operations, each with the JSON form of its arguments, its news and its result."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, RootModel, create_model

from hull_tui.api.operations import Declaration, declaration_of
from hull_tui.api.wire.settings import teach_pydantic
from hull_tui.api.workspace import Workspace

_ANSWERS = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="strings")
_REQUESTS = _ANSWERS | ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, protected_namespaces=())

teach_pydantic()


@dataclass(frozen=True)
class Operation:
    group: str  # the workspace's attribute, or empty for a method of its own
    name: str
    function: Callable[..., Any]
    declaration: Declaration

    @property
    def path(self) -> str:
        return f"/{self.group}/{self.name}" if self.group else f"/{self.name}"

    @property
    def title(self) -> str:
        return self.path[1:].replace("/", ".")

    @property
    def alters(self) -> bool:
        """Whether doing it twice differs from doing it once."""
        return self.declaration.effect in ("change", "run")

    @cached_property
    def signature(self) -> inspect.Signature:
        whole = inspect.signature(self.function)
        return whole.replace(parameters=list(whole.parameters.values())[1:])

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.function)

    @property
    def is_paged(self) -> bool:
        return get_origin(self.hints["return"]) is Iterator

    @cached_property
    def arguments(self) -> type[BaseModel]:
        """The request's body. Its fields end in an underscore, so that none hides a method of the model."""
        fields: dict[str, Any] = {
            f"{name}_": (self.hints[name], ... if each.default is each.empty else each.default)
            for name, each in self.signature.parameters.items()
            if name != "cancel" and name not in self.callbacks
        }
        config = _REQUESTS | ConfigDict(alias_generator=lambda name: name.removesuffix("_"))
        return create_model(self._model_name("Arguments"), __config__=config, **fields)

    @cached_property
    def callbacks(self) -> dict[str, Any]:
        """The types of each callback's arguments, as a tuple's."""
        return {
            name: tuple[*get_args(hint)[0]]  # type: ignore[misc]
            for name, hint in self.hints.items()
            if get_origin(hint) is Callable
        }

    @property
    def result(self) -> type[RootModel[Any]]:
        """What it returns, or one page of that."""
        return model_of(get_args(self.hints["return"])[0] if self.is_paged else self.hints["return"])

    def bound_to(self, workspace: Workspace) -> Callable[..., Any]:
        method: Callable[..., Any] = getattr(getattr(workspace, self.group) if self.group else workspace, self.name)
        return method

    def _model_name(self, ending: str) -> str:
        return "".join(filter(str.isalnum, self.title.title())) + ending


@cache
def model_of(hint: Any) -> type[RootModel[Any]]:
    """A model that writes and reads one value of an answer."""
    namespace = {"model_config": _ANSWERS, "__annotations__": {"root": hint}, "__module__": __name__}
    return type("Value", (RootModel,), namespace)


def to_json(model: type[RootModel[Any]], value: object) -> bytes:
    return model.__pydantic_serializer__.to_json(model.model_construct(value), warnings=False)


def groups() -> dict[str, type]:
    """The classes that have operations, by the workspace's attribute. Its own come under the empty name."""
    return {"": Workspace, **get_type_hints(Workspace)}


@cache
def operations() -> dict[str, Operation]:
    """Every method that declares a role, by its path."""
    found = [
        Operation(group, name, function, declaration)
        for group, owner in groups().items()
        for name, function in inspect.getmembers(owner, inspect.isfunction)
        if (declaration := declaration_of(function))
    ]
    return {each.path: each for each in found}
