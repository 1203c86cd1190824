"""Plain requests, as curl sends them."""

import json
import time

import pytest

from hull_tui.api import queries
from hull_tui.api.service import call, limits
from tests.driver import files_holding, values, wait_until
from tests.team import team_of

ADA = values("external_id email", ("1", "ada@example.com"))
KEY = {"Idempotency-Key": "for-bo@example.com"}


def error_of(answer):
    return answer.status_code, answer.json()["error"]["message"]


def test_a_sync_and_a_look_up(space, team):
    space.save_importer("users", ADA)
    run = team.post("sync", "operator", name="users").json()
    assert (run["status"], run["counts"]["created"], run["author"]) == ("ok", 1, "operator")
    entity, profile = team.post("profiles/look_up", "viewer", key=" ADA@example.com").json()
    assert (entity, dict(profile["identifiers"])["external_id"]) == ("users", "1")


def test_a_stream_has_news_and_ends_with_the_result(space, team):
    space.save_importer("users", ADA)
    answer = team.post("sync", headers={"Accept": "application/x-ndjson"}, name="users")
    first, *_, last = filter(None, map(json.loads, answer.text.splitlines()))
    assert (first["news"], first["values"][0]["rows"], last["result"]["status"]) == ("on_progress", 0, "ok")


def test_a_key_runs_it_once_for_each_member(space, team):
    space.save_importer("users", ADA)
    key = {"Idempotency-Key": "nightly/1"}
    numbers = [team.post("sync", role, key, name="users").json()["id"] for role in ("admin", "admin", "operator")]
    assert numbers == [1, 1, 2]
    assert team.post("sync", "admin", key, name="other").status_code == 422


def test_a_key_whose_answer_was_dropped_is_not_taken_for_new(space, team, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_ANSWERS", 0)
    monkeypatch.setattr(limits, "GRACE_SECONDS", 0)
    space.save_importer("users", ADA)
    # Slowly, since a call that is being asked for is kept.
    wait_until(lambda: time.sleep(0.5) or team.post("sync", headers=KEY, name="users").status_code == 410)
    assert len(space.workspace.activity.runs()) == 1


def test_a_key_outlasts_a_restart_until_it_expires(space, team, monkeypatch):
    space.save_importer("users", ADA)
    team.post("sync", headers=KEY, name="users")
    with team_of(space.workspace) as restarted:
        restarted.tokens = team.tokens
        assert [restarted.post("sync", headers=KEY, name="users").status_code for _ in range(2)] == [410, 410]
        monkeypatch.setattr(call, "KEY_SECONDS", 0)
        assert restarted.post("sync", headers=KEY, name="users").json()["id"] == 2
    assert not files_holding(KEY["Idempotency-Key"], space.workspace.folder)


def test_a_refusal_does_not_use_up_its_key(space, team):
    space.save_importer("users", ADA)
    assert team.post("sync", "operator", KEY, name="users", force=True).status_code == 403
    space.workspace.members.set_role("operator", "analyst")
    assert team.post("sync", "operator", KEY, name="users", force=True).json()["status"] == "ok"


def test_a_repeat_that_has_had_every_line_gets_the_last_again(space, team):
    space.save_importer("users", ADA)
    stream = KEY | {"Accept": "application/x-ndjson"}
    last = team.post("sync", headers=stream, name="users").text.splitlines()[-1]
    stream["Hull-Received"] = str(json.loads(last)["n"])
    assert team.post("sync", headers=stream, name="users").text.strip() == last


def test_no_answer_is_kept_past_an_erasure(space, team, monkeypatch):
    monkeypatch.setattr(limits, "GRACE_SECONDS", 0)
    space.load("users", ADA)
    asked = [({"Idempotency-Key": str(dry)}, dry) for dry in (True, False)]

    def answers():
        return [team.post("removals/erase", headers=key, hull_id=1, dry=dry) for key, dry in asked]

    assert all("ada@example.com" in each.text for each in answers())
    wait_until(lambda: time.sleep(0.5) or [each.status_code for each in answers()] == [410, 410])


@pytest.mark.parametrize("mode", ["undo", "merge", "replay"])
def test_a_sync_cannot_pass_for_another_kind_of_run(space, team, mode):
    space.save_importer("users", ADA)
    assert error_of(team.post("sync", "operator", name="users", mode=mode)) == (400, "mode must be sync or everything.")


def test_an_endless_download_does_not_fill_the_disk(space, team, monkeypatch):
    monkeypatch.setattr(queries, "_MOST_SERVED_BYTES", 1000)
    answer = team.post("queries/download", "viewer", what="FROM range(1000000000000)", ending=".csv")
    assert "larger than the server's limit" in error_of(answer)[1]
    assert not list((space.workspace.folder / "spool").iterdir())


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("sync", b"{", "Invalid JSON"),
        ("sync", b"[" * 100_000, "Invalid JSON"),
        ("sync", b'{"name": "\\ud800"}', "Invalid JSON"),
        ("sync", b"[]", "should be an object"),
        ("sync", b"", "name: Field required"),
        ("sync", b'{"name": "users", "dry_run": true}', "dry_run: Extra inputs"),
        ("sync", b'{"name": "users", "force": "no"}', "force: Input should be a valid boolean"),
        ("activity/run", b'{"number": 99999999999999999999}', "number must be from"),
        ("activity/logs", b'{"wanted": {"conector": "users"}}', "wanted.conector"),
        ("activity/logs", b'{"wanted": {"level": "loud"}}', "level"),
        ("activity/logs", b'{"wanted": {"since": "0001-01-01T00:00:00+09:00"}}', "since"),
        ("activity/traffic", b'{"name": "users", "hours": 999999999999}', "hours"),
        ("profiles/get", b'{"entity": "user", "hull_id": 1}', "users or accounts"),
        ("profiles/search", b'{"wanted": {"entity": "users"}, "limit": -5}', "limit"),
        ("segments/preview", b'{"segment": {"kind": "computed", "values": {}}}', "cannot be of the kind computed"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_names_its_cause(team, path, body, cause):
    answer = team.http.post(f"/api/v1/{path}", content=body, headers={"Authorization": f"Bearer {team.token()}"})
    assert (answer.status_code, cause in answer.json()["error"]["message"]) == (400, True), answer.text


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kind": "webhook", "values": {"url": "https://me:hunter2@example.com"}}, "cannot hold a login"),
        ({"kind": "sql_importer", "values": {"database": {"password": "hunter2"}}}, "does not belong"),
        ({"kind": "sql_importer", "values": {"priority": "hunter2"}}, "whole number"),
        ({"kind": "unheard_of", "values": {"a": "hunter2"}}, "No installed plug-in"),
        ({"kind": "segment", "values": "hunter2"}, "settings.values"),
    ],
)
def test_settings_are_checked_like_a_files(space, team, settings, cause):
    answer = team.post("settings/save", name="x", settings=settings, message="Add", base=0)
    assert (answer.status_code, cause in answer.text, "hunter2" in answer.text) == (400, True, False)
    assert space.workspace.settings.current() == {}


def test_limits_of_size(team, monkeypatch):
    monkeypatch.setattr(limits, "BODY_BYTES", 1000)
    monkeypatch.setattr(limits, "PLAIN_ANSWER_BYTES", 1000)
    assert team.post("connector", name="x" * 1000).status_code == 413
    assert "Ask for a stream" in team.post("queries/run", sql="FROM range(1000)").json()["error"]["hint"]
    monkeypatch.setattr(queries, "_MOST_SERVED_BYTES", 1000)
    assert "larger than the server's limit" in error_of(team.post("queries/run", sql="FROM range(1000000000000)"))[1]


def test_a_bug_is_told_without_its_text(space, team, caplog):
    def me():
        raise KeyError("hunter2")

    space.workspace.me = me
    status, message = error_of(team.post("me"))
    assert (status, "KeyError at test_requests.py" in message, message in caplog.text) == (500, True, True)
    assert "hunter2" not in message + caplog.text
