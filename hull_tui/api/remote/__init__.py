"""A workspace on a team's server, which the fronts use exactly as one in a folder."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NoReturn, cast

from pydantic import ValidationError

from hull_tui.api.remote.connection import Connection
from hull_tui.api.remote.exchange import Exchange
from hull_tui.api.wire import RELEASE
from hull_tui.api.wire.catalog import Operation, groups, model_of, operations
from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.errors import UsageError


def connect(url: str, token: str) -> Workspace:
    """The workspace of the server at `url`. Nothing is sent until the first operation, such as `me`."""
    return cast(Workspace, RemoteWorkspace(Connection(url, token)))


class RemoteGroup:
    """Stands in for one group of operations, such as `settings`."""

    def __init__(self, connection: Connection, group: str) -> None:
        self._owner = groups()[group]
        for operation in operations().values():
            if operation.group == group:
                setattr(self, operation.name, partial(_call, connection, operation))

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        """A method that is no operation, which refuses."""
        if name.startswith("_") or not hasattr(self._owner, name):
            raise AttributeError(name)

        def refuse(*_: object, **__: object) -> NoReturn:
            raise UsageError("This works only on the machine that has the workspace, not through a server.")

        return refuse


class RemoteWorkspace(RemoteGroup):
    is_demo = False

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection, "")
        self.url, self.close = connection.url, connection.close
        for group in filter(None, groups()):
            setattr(self, group, RemoteGroup(connection, group))


def _call(connection: Connection, operation: Operation, /, *positional: Any, **named: Any) -> Any:
    given = operation.signature.bind(*positional, **named).arguments
    cancel = given.pop("cancel", None) or Cancel()
    callbacks = {name: given.pop(name) for name in operation.callbacks if name in given}
    values = _values(Exchange(connection, operation, _body(operation, given), cancel), operation, callbacks)
    if operation.is_paged:
        return values
    (result,) = values
    return result


def _body(operation: Operation, given: dict[str, Any]) -> bytes:
    arguments = operation.arguments.model_construct(**given)
    try:
        return arguments.model_dump_json(by_alias=True, exclude_unset=True, warnings=False).encode()
    except ValueError as error:
        if "surrogates" not in str(error):
            raise
        raise UsageError("Something that was typed is not UTF-8 text.", "Check the terminal's encoding.") from None


def _values(exchange: Exchange, operation: Operation, callbacks: dict[str, Callable[..., None]]) -> Iterator[Any]:
    """The result, or its pages. News goes to the callbacks on the way."""
    for line in exchange.lines():
        if (name := line.get("news")) in callbacks:
            callbacks[name](*_read(model_of(operation.callbacks[name]), line["values"]))
        elif (key := "page" if operation.is_paged else "result") in line:
            yield _read(operation.result, line[key])


def _read(model: Any, value: object) -> Any:
    try:
        return model.model_validate(value).root
    except ValidationError:
        message = f"The server's answer does not fit this version of hull, {RELEASE}."
        raise UsageError(message, "Install the same version as the server's.") from None
