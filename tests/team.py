"""A workspace that is served on loopback, in the test's own process."""

import threading
from contextlib import ExitStack, closing, contextmanager

import httpx

from hull_tui.api.remote import connect
from hull_tui.api.service import served


class Team:
    """`workspace` is the server's own side. A member is added when first named, and is called as their role is."""

    def __init__(self, workspace, url, stack):
        self.workspace, self.url, self._stack = workspace, url, stack
        self.tokens = {}
        self.http = stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=60))

    def token(self, role="admin", name=None):
        name = name or role
        if name not in self.tokens:
            self.tokens[name] = self.workspace.members.add(name, role)
        return self.tokens[name]

    def connect(self, role="admin", name=None):
        """The workspace as that member's laptop has it."""
        return self._stack.enter_context(closing(connect(self.url, self.token(role, name))))

    def post(self, path, role="admin", headers=None, **arguments):
        """A plain request, as curl would send it."""
        headers = {"Authorization": f"Bearer {self.token(role)}", **(headers or {})}
        return self.http.post(f"/api/v1/{path}", json=arguments, headers=headers)


@contextmanager
def team_of(workspace, port=0, tls=None):
    """Serve the workspace, without its scheduler."""
    with served(workspace, "127.0.0.1", port, tls) as url, ExitStack() as stack:
        yield Team(workspace, url, stack)


class Stall:
    """Takes the place of an operation, and goes on until it is released or cancelled."""

    def __init__(self, group, name):
        self.calls, self.cancels, self.release = 0, [], threading.Event()
        self._real = getattr(group, name)
        setattr(group, name, self)

    def __call__(self, *arguments, **named):
        self.calls += 1
        self.cancels.append(named["cancel"])
        while not self.release.is_set():
            named["cancel"].sleep(0.01)
        return self._real(*arguments, **named)

    @property
    def was_cancelled(self):
        return any(each.requested for each in self.cancels)
