"""Every declared operation, called by everybody."""

import dataclasses
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Literal, get_args, get_origin, get_type_hints

import pytest

from hull_tui.api import HullError, NotAllowedError
from hull_tui.api.values import ROLES, AuditFilter, Computation, Limits, Segment, Settings
from hull_tui.api.wire.catalog import operations
from hull_tui.connectors.registry import parse_connector


def harmless(name, hint, space, text):
    """A value of that type, which names nothing outside the test's folder."""
    origin = get_origin(hint) or hint
    if NoneType in get_args(hint):
        return None
    if origin in (Literal, UnionType):
        return get_args(hint)[0] if origin is Literal else harmless(name, get_args(hint)[0], space, text)
    if hint in (Settings, Segment, Computation, Limits):
        return Segment(where="true") if hint is Settings else hint()
    if issubclass(origin, Settings):
        return parse_connector({"kind": "sql_importer", "database": space.database, "query": "SELECT 1"})
    if dataclasses.is_dataclass(hint):
        needed = [each.name for each in dataclasses.fields(hint) if each.default is dataclasses.MISSING]
        return hint(*(harmless(each, get_type_hints(hint)[each], space, text) for each in needed))
    if origin is str:
        return "users" if name == "entity" else text
    return {int: 1, float: 10, Mapping: {}}[origin] if origin in (int, float, Mapping) else origin()


def call(operation, laptop, space, text="nothing"):
    needed = [name for name, each in operation.signature.parameters.items() if each.default is each.empty]
    result = operation.bound_to(laptop)(**{name: harmless(name, operation.hints[name], space, text) for name in needed})
    return list(result) if operation.is_paged else result


@pytest.mark.parametrize("role", ROLES)
def test_each_role_reaches_its_operations_and_no_others(space, team, role, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    laptop, refused, bugs = team.connect(role), {}, []
    for operation in operations().values():
        try:
            call(operation, laptop, space)
        except NotAllowedError as error:
            refused[operation.title] = error.facts["role"]
            assert error.facts["role"] in error.message
        except HullError as error:
            bugs += [error.message] * (error.code == "bug" or "Wrong arguments" in error.message)
    least = {each.title: each.declaration.role for each in operations().values()}
    above = {title: needed for title, needed in least.items() if ROLES.index(needed) > ROLES.index(role)}
    # For these, what is asked decides too: the importer here has a database of its own.
    by_content = {
        "sources.test_connection",
        "sources.catalog",
        "files.run",
        "files.connector_for",
        "destinations.column_map",
    }
    assert {title: needed for title, needed in refused.items() if title in above or title not in by_content} == above
    assert bugs == []
    audited = {entry.action for entry in space.workspace.audit.entries(AuditFilter()) if entry.kind == "refusal"}
    assert audited == set(refused)


def test_a_refusal_names_the_role_that_the_change_needs(space, team):
    space.save("hook", kind="webhook", url="http://127.0.0.1:9/in")
    space.save("hook", kind="webhook", url="http://127.0.0.1:9/other")
    settings, segment, limits = team.connect("viewer").settings, Segment(where="true"), Limits(log_days=1)
    for role, change in [
        ("analyst", lambda: settings.apply({"all": segment}, "Add")),
        ("admin", lambda: settings.apply({"all": segment, "workspace": limits}, "Add")),
        ("admin", lambda: settings.save("workspace", limits, "Add", base=0)),
        ("admin", lambda: settings.revert("hook", 1)),
        ("admin", lambda: settings.remove("hook")),
        ("admin", lambda: settings.set_active("hook", False)),
    ]:
        with pytest.raises(NotAllowedError, match=f"needs the role {role}"):
            change()


def test_moving_the_hub_goes_on_like_a_run():
    assert {operations()[f"/lake/{name}"].declaration.effect for name in ("move_in", "move_out")} == {"run"}


def test_no_operation_without_a_valid_token(space, team):
    removed, replaced = team.token("admin", "gone"), team.token()
    space.workspace.members.remove("gone")
    space.workspace.members.new_token("admin")
    for headers in ({}, *({"Authorization": f"Bearer {each}"} for each in (removed, replaced, "wrong"))):
        answers = [team.http.post(f"/api/v1{path}", headers=headers) for path in operations()]
        assert {(each.status_code, each.json()["error"]["code"]) for each in answers} == {(401, "not_allowed")}
        assert team.http.get("/api/v1/openapi.json", headers=headers).status_code == 401


@pytest.mark.parametrize("path", ["close", "members/authenticate", "scheduler/run", "_examine", "_journal/close"])
def test_what_declares_no_role_is_not_served(team, path):
    assert team.post(path).status_code == 404


def test_the_api_and_the_metrics_follow_the_members(space, team):
    def statuses():
        return [team.http.post("/api/v1/me").status_code, *(team.http.get(each).status_code for each in monitors)]

    monitors = ["/metrics", "/healthz"]
    assert statuses() == [404, 200, 200]
    token = team.token("viewer")
    assert statuses() == [401, 401, 200]
    assert "hull_inbox_items" in team.http.get("/metrics", headers={"Authorization": f"Bearer {token}"}).text
    space.workspace.members.remove("viewer")
    assert statuses() == [404, 200, 200]
    assert "has no members" in team.post("me", "viewer").text


@pytest.mark.parametrize("text", ["", "a\0b", "' OR 1; --\u2028\U0001f600" * 400], ids=["empty", "NUL", "long"])
def test_odd_text_fails_no_operation_by_a_bug(space, team, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    space.load("users", "SELECT 1 AS external_id")
    laptop, bugs = team.connect(), []
    for operation in operations().values():
        try:
            call(operation, laptop, space, text)
        except HullError as error:
            bugs += [error.message] * (error.code == "bug")
    assert "\n".join(bugs) == ""
