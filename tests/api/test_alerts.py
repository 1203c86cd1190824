"""What counts as trouble, and that each change of it is posted once."""

import json
import os
import subprocess
from contextlib import closing, contextmanager
from datetime import timedelta

import pytest

from hull_tui.api import alert_receiver as posting
from hull_tui.api import scheduler
from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.errors import HullError
from hull_tui.journal import alerts
from hull_tui.messages import Message
from hull_tui.settings.model import Limits
from tests.api.alert_receiver import BAD, GOOD, TOKEN, alert_receiver
from tests.connectors.sources.firehose.sender import SECRET, traits
from tests.connectors.sources.firehose.site import Site
from tests.driver import HULL, files_holding, hull, scheduling, values, wait_until
from tests.servers import free_port


@pytest.fixture
def slack(space, monkeypatch):
    with alert_receiver() as receiver:
        monkeypatch.setenv("ALERT_URL", receiver.url)
        space.workspace.settings.apply({"workspace": Limits(alert_url_env="ALERT_URL")}, "Alert")
        yield receiver


def check(workspace):
    return workspace.alerts.note_changes() and workspace.alerts.post_waiting(Cancel())


def state(space, name="users"):
    trouble = space.workspace.connector(name).trouble
    return trouble and trouble.state


def let_pass(space, **time):
    """Move all that has happened into the past."""
    store, seconds = space.workspace._journal.inbox._store, timedelta(**time).total_seconds()
    for table, column in (("runs", "started"), ("runs", "finished"), ("revisions", "time"), ("inbox", "received")):
        earlier = f"strftime('%Y-%m-%dT%H:%M:%f000+00:00', {column}, '-{seconds} seconds')"
        store.run(f"UPDATE {table} SET {column} = {earlier}")
    if (head := space.workspace.folder / "head").exists():
        os.utime(head, (head.stat().st_mtime - seconds,) * 2)


@contextmanager
def scheduled(workspace):
    cancel, problems = Cancel(), []
    thread = scheduling(workspace, cancel, [], problems)
    thread.start()
    try:
        yield problems
    finally:
        cancel.request()
        thread.join()


def test_cron_posts_a_failure_and_the_recovery_once_without_the_errors_text(space, slack):
    space.save_importer("users", BAD)
    assert "ada@pine.example" in hull("sync", "users", status=1).stderr
    hull("sync", "users", status=1)
    [found] = json.loads(hull("status", "--check", "--json", status=1).stdout)
    assert (found["name"], found["state"]) == ("users", "failed")
    space.save_importer("users", GOOD)
    hull("sync", "users")
    hull("status", "--check")
    assert slack.texts == ["users has failed in run 1, as its query failed.", "users has recovered."]


def test_processes_that_notice_together_post_once(space, slack):
    space.attempt("users", BAD)
    checks = [subprocess.Popen([*HULL, "status", "--check"], stdout=subprocess.PIPE, text=True) for _ in range(4)]
    with scheduled(space.workspace):
        assert all("users has failed" in each.communicate()[0] for each in checks)
        wait_until(lambda: slack.texts)
    assert len(slack.texts) == slack.tries == 1


def test_a_second_process_neither_waits_for_a_slow_receiver_nor_loses_its_alert(space, slack):
    space.attempt("users", BAD)
    slack.is_answering.clear()
    with scheduled(space.workspace), closing(Workspace(space.workspace.folder)) as other:
        wait_until(lambda: slack.tries)
        space.load("users", GOOD)
        assert (check(other), slack.tries) == (None, 1)
        slack.is_answering.set()
        wait_until(lambda: len(slack.texts) == 2)
    assert slack.texts[1:] == ["users has recovered."]


def test_a_dead_receiver_fails_no_run_and_hears_everything_later_in_order(space, slack, monkeypatch):
    slack.status = 500
    space.attempt("users", BAD)
    check(space.workspace)
    space.save_importer("users", GOOD, sync_enabled=True)
    space.save_importer("users", GOOD, "others", sync_enabled=True)
    output = hull("sync", "--all").stderr
    assert (output.count("status 500"), slack.tries, TOKEN in output) == (1, 2, False)
    monkeypatch.setattr(scheduler, "_RETRY_ALERTS_SECONDS", 0)
    with scheduled(space.workspace) as problems:
        wait_until(lambda: slack.tries >= 4)
        slack.status = 200
        wait_until(lambda: len(slack.texts) == 2)
    assert ["failed" in text for text in slack.texts] == [True, False]
    assert len(problems) == sum("An alert waits" in line for line in space.warnings()) == 1
    assert files_holding(TOKEN, space.workspace.folder) == []


def test_no_error_quotes_the_url(space, slack, monkeypatch):
    def error_for(url):
        monkeypatch.setenv("ALERT_URL", url)
        with pytest.raises(HullError) as raised:
            space.workspace.alerts.send_test(Cancel())
        assert TOKEN not in str(raised.value)
        return str(raised.value)

    assert "ConnectError" in error_for(f"http://127.0.0.1:{free_port()}/{TOKEN}")
    for url in (TOKEN, f"ftp://127.0.0.1/{TOKEN}", f"http://[{TOKEN}", f"http://a:{TOKEN}@127.0.0.1/"):
        assert "must be an https address" in error_for(url)
    slack.status = 307
    assert ("status 307" in error_for(slack.url), slack.tries) == (True, 1)
    slack.is_answering.clear()
    monkeypatch.setattr(posting, "TIMEOUT_SECONDS", 0.1)
    assert "did not answer" in error_for(slack.url)
    with pytest.raises(HullError, match="Only loopback may use http"):
        Limits().checked_secret("http://chat.example/hook")


def test_the_url_goes_into_the_keyring_and_a_backup_keeps_silent(space, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "tests.faults.keyring_in_a_file.Keyring")
    monkeypatch.setenv("TEST_KEYRING", str(tmp_path / "keyring"))
    assert "There is no alert URL" in hull("test-alert", status=2).stderr
    with alert_receiver() as slack:
        assert TOKEN not in hull("login", "workspace", "--stdin", stdin=TOKEN, status=2).stderr
        hull("login", "workspace", "--stdin", stdin=f" {slack.url} \n")
        hull("test-alert")
        space.attempt("users", BAD)
        assert space.workspace.alerts.note_changes()
        space.workspace.back_up(str(tmp_path / "copy"), Cancel())
        with closing(Workspace(tmp_path / "copy")) as copy:
            copy.settings.set_active("users", True)
        hull("--workspace", tmp_path / "copy", "sync", "users", status=1)
    assert slack.texts == ["This is a test. Alerts arrive here."]
    assert files_holding(TOKEN, tmp_path) == [str(tmp_path / "keyring")]


def test_only_a_good_run_ends_a_hold(space, slack):
    space.load("users", values("external_id", *([n] for n in range(20))))
    space.attempt("users", GOOD, missing_rows="remove")
    check(space.workspace)
    runs = space.workspace._journal.runs
    for mode, dry, status in (("sync", False, "cancelled"), ("sync", True, "ok"), ("undo", False, "ok")):
        runs.finish(runs.start("users", 2, mode, dry).id, status)
        check(space.workspace)
    space.workspace.settings.set_active("users", False)
    check(space.workspace)
    assert state(space) is None
    assert slack.texts == ["users is held: run 2 looks like a mistake, so it changed nothing."]


def test_a_run_that_hangs_is_overdue_until_it_ends(space, slack):
    space.load("users", GOOD)
    runner = space.workspace._runner
    with runner._lock("users"):
        run = space.workspace._journal.runs.start("users", 1, "sync", False)
        assert state(space) is None
        let_pass(space, minutes=10)
        hull("sync", "users", status=3)  # cron's next try
        space.workspace._journal.runs.finish(run.id, "ok")
    check(space.workspace)
    assert [text[:30] for text in slack.texts] == ["users is overdue: run 2 has be", "users has recovered."]


@pytest.mark.parametrize(("interval", "in_time", "too_late"), [(60, 74, 76), (1440, 1580, 1590)])
def test_a_schedule_that_nobody_serves_is_overdue(space, interval, in_time, too_late):
    space.load("users", GOOD, sync_enabled=True, sync_interval_minutes=interval)
    space.load("users", GOOD, "by_hand")
    let_pass(space, minutes=in_time)
    assert state(space) is None
    let_pass(space, minutes=too_late - in_time)
    assert (state(space), state(space, "by_hand")) == ("overdue", None)
    for active in (False, True):
        space.workspace.settings.set_active("users", active)
        assert state(space) is None


def test_what_is_about_to_be_served_is_no_news(space, slack):
    for name in ("first", "second"):
        space.load("users", GOOD, name, sync_enabled=True)
    let_pass(space, days=1)
    hull("sync", "--all")
    let_pass(space, days=1)
    with scheduled(space.workspace):
        wait_until(lambda: sum(run.status == "ok" for run in space.workspace.activity.runs()) == 6)
    assert (check(space.workspace), slack.texts) == (False, [])


def test_an_overdue_connector_has_not_recovered_by_starting(space, slack):
    space.load("users", GOOD, sync_enabled=True)
    let_pass(space, days=1)
    check(space.workspace)
    with space.workspace._runner._lock("users"):
        space.workspace._journal.runs.start("users", 1, "sync", False)
        check(space.workspace)
    check(space.workspace)
    assert [text.split()[2] for text in slack.texts] == ["overdue:", "failed"]


def test_a_destination_is_overdue_by_the_age_of_its_work_not_of_its_last_run(space, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET * 2)
    url = f"http://127.0.0.1:{free_port()}/"
    space.load("users", GOOD)
    space.save("hook", kind="webhook", url=url, secret_env="HOOK_SECRET", sync_enabled=True)
    runs = space.workspace._journal.runs
    runs.finish(runs.start("hook", 1, "sync", False).id, "ok", bookmark={"cursor": space.workspace._hub.head()})
    let_pass(space, days=3)
    assert state(space, "hook") is None
    for number, expected in ((2, None), (3, None), (4, "overdue")):
        space.load("users", f"SELECT {number} AS external_id")
        assert state(space, "hook") == expected
        let_pass(space, minutes=10)


def test_a_firehose_is_in_trouble_only_while_its_items_are_stuck(space, monkeypatch):
    monkeypatch.setenv("SITE_SECRET", SECRET)
    site = Site(space)
    site.accept(traits("u1", {"plan": "pro"}))
    assert state(space, "site") is None
    let_pass(space, minutes=20)
    assert state(space, "site") == "overdue"
    site.journal.logs.add("site", 0, "error", Message("merge_failed", "Merging failed."))
    site.journal.logs.add("site", 0, "warning", "Refused a request with the wrong secret.")
    assert state(space, "site") == "failed"
    site.drain()
    site.accept(traits("u1", {"plan": "free"}))
    assert state(space, "site") is None
    site.journal.close()


def test_only_the_newest_alerts_wait(space):
    queue = space.workspace._journal.alerts
    for number in range(alerts.MOST_WAITING + 5):
        queue.change("id", "failed", str(number))
    assert (queue.waiting(), queue.oldest()[1]) == (alerts.MOST_WAITING, "5")


@pytest.mark.parametrize("path", ["/api/v1/firehose", "/v1/batch"])
def test_a_firehose_that_cannot_read_its_secret_has_failed_until_it_can(space, slack, monkeypatch, path):
    with closing((site := Site(space)).journal):
        for status, trouble in ((503, "failed"), (503, "failed"), (200, None)):
            if not trouble:
                monkeypatch.setenv("SITE_SECRET", SECRET)
            with site.serving():
                assert site.post([], path, auth=(SECRET, "")) == status
            assert state(space, "site") == trouble
            check(space.workspace)
    assert slack.texts == [
        "site has failed, as the server cannot read its secret.",
        "site has recovered.",
    ]
