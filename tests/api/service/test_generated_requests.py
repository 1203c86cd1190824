"""Requests that schemathesis makes up from the OpenAPI document get no 500, and each refusal has a cause."""

import os
import sys
import threading
from pathlib import Path

import hypothesis
import pytest

import hull_tui
from hull_tui.api import UsageError
from hull_tui.api.service import call
from hull_tui.api.values import Derived, Settings
from tests.driver import values

EXAMPLES = int(os.environ.get("HULL_TEST_EXAMPLES", "4"))  # for each operation, valid and invalid
PATHS, ADDRESSES = ("path", "folder"), ("url",)
REACHING_OUT = ("socket.connect", "socket.getaddrinfo", "socket.sendto", "subprocess.Popen", "os.posix_spawn")
ON_FILES = ("open", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.utime", "shutil.rmtree", "sqlite3.connect")


@pytest.fixture
def confined(tmp_path, monkeypatch):
    """Keeps generated input inside the test's folder, and off the network. Yields what was stopped all the same."""
    stopped, read_arguments = [], call.read_arguments
    allowed = [tmp_path, Path(hull_tui.__file__).parent, *map(Path, (sys.prefix, sys.base_prefix))]

    def confine(*request):
        # Drivers in C connect unseen, so no generated connector, path or address gets as far as an operation.
        arguments = read_arguments(*request)
        given = [each for value in arguments.values() for each in (value.values() if type(value) is dict else [value])]
        if any(isinstance(each, Settings) and not isinstance(each, Derived) for each in given):
            raise UsageError("This test takes no connector.")
        inside = {name: str(tmp_path / "generated.csv") for name in PATHS} | dict.fromkeys(ADDRESSES, "")
        return {name: inside.get(name, value) for name, value in arguments.items()}

    def guard(event, details):
        if allowed and event in REACHING_OUT + ON_FILES and threading.current_thread().name == "hull-call":
            if event in ON_FILES and (
                isinstance(details[0], int)
                or any(Path(os.path.abspath(os.fsdecode(details[0]))).is_relative_to(each) for each in allowed)  # noqa: PTH100
            ):
                return
            stopped.append((event, details))
            raise PermissionError(event)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(call, "read_arguments", confine)
    sys.addaudithook(guard)
    yield stopped
    allowed.clear()  # a hook cannot be removed


def test_no_generated_request_fails_the_server(space, team, confined, monkeypatch):
    monkeypatch.setenv("SCHEMATHESIS_TELEMETRY", "false")
    monkeypatch.setenv("no_proxy", "*")
    import schemathesis

    space.load("users", values("external_id email", ("1", "ada@example.com")))
    headers = {"Authorization": f"Bearer {team.token('admin', 'the.only.admin')}"}
    schema = schemathesis.openapi.from_dict(team.http.get("/api/v1/openapi.json", headers=headers).json())
    schema.validate()
    faults, statuses = {}, set()
    for found in schema.get_all_operations():
        operation = found.ok()

        @hypothesis.seed(17)
        @hypothesis.settings(
            max_examples=EXAMPLES, database=None, deadline=None, suppress_health_check=list(hypothesis.HealthCheck)
        )
        @hypothesis.given(
            hypothesis.strategies.one_of(operation.as_strategy(each) for each in schemathesis.GenerationMode)
        )
        def send(case):
            answer = case.call(base_url=f"{team.url}/api/v1", headers=headers)
            statuses.add(answer.status_code)
            if answer.status_code >= 500 or (answer.status_code >= 400 and not answer.json()["error"]["message"]):
                faults[case.path] = f"{case.body!r:.200} {answer.text:.300}"

        send()
    assert "\n".join(f"{path}: {fault}" for path, fault in faults.items()) == ""
    assert confined == []
    assert {200, 400} <= statuses
