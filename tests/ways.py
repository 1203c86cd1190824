"""The fronts' tests run both ways: on a workspace's folder, and through a server in the test's own process."""

import asyncio
from contextlib import contextmanager, suppress

from hull_tui.api.operations import declaration_of
from hull_tui.api.wire.catalog import groups
from hull_tui.api.workspace import Workspace
from hull_tui.roles import current_member
from tests.team import team_of

WAYS = ("local", "server")


def run_each_way(metafunc, ways=WAYS):
    """Give a test each of the ways, unless it is marked `one_way(WAY, reason)`."""
    if mark := metafunc.definition.get_closest_marker("one_way"):
        way, reason = mark.args
        assert way in WAYS and reason
        ways = [way]
    metafunc.parametrize("way", ways, indirect=True)


@contextmanager
def as_oneself(workspace):
    """Serve the workspace. Yields its URL, and the token of an admin with the name that one has alone."""
    name = current_member().name if current_member().name.isalnum() else "admin"
    with team_of(workspace) as team:
        is_back = any(each.name == name for each in workspace.members.all())
        yield team.url, workspace.members.new_token(name) if is_back else team.token("admin", name)


class Guard:
    """Stands between the TUI and a backend, and lists each call that blocks the event loop or is no operation."""

    def __init__(self, target, faults, kind=None):
        vars(self).update(_target=target, _faults=faults, _kind=kind)

    def __getattr__(self, name):
        value = getattr(self._target, name)
        if self._kind is None and name == "workspace":
            return Guard(value, self._faults, Workspace)
        if self._kind is Workspace and name in groups():
            return Guard(value, self._faults, groups()[name])
        if self._kind and not declaration_of(getattr(self._kind, name, None)):
            self._faults.append(f"{name} is no operation")
        if not callable(value) or name == "close":
            return value

        def call(*arguments, **named):
            with suppress(RuntimeError):
                asyncio.get_running_loop()
                self._faults.append(f"{name} was called on the event loop")
            return value(*arguments, **named)

        return call
