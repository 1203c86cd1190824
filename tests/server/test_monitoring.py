import httpx
from prometheus_client.parser import text_string_to_metric_families

from hull_tui.cancel import Cancel
from hull_tui.server.listener import listening
from hull_tui.server.monitoring import Monitoring
from tests.api.alert_receiver import BAD
from tests.connectors.sources.firehose.sender import SECRET, hull_serve
from tests.driver import values, wait_until


def scrape(url):
    families = text_string_to_metric_families(httpx.get(f"{url}/metrics", trust_env=False).text)
    samples = [sample for family in families for sample in family.samples]
    return {
        (each.name.removeprefix("hull_connector_"), *(each.labels[key] for key in sorted(each.labels))): each.value
        for each in samples
    }


def test_metrics_are_served_while_another_process_has_the_hub(space, monkeypatch):
    monkeypatch.setenv("SITE_SECRET", SECRET)
    space.save("site", kind="firehose", secret_env="SITE_SECRET")
    space.save("warehouse", kind="postgres_exporter")
    space.save("export", kind="file_exporter")
    run = space.attempt("users", values("external_id", [1], [2], [3]))
    space.attempt("users", BAD, "broken")
    with hull_serve() as (_, url):
        wait_until(lambda: scrape(url).get(("backlog_records", "warehouse")) == 3)
        with space.workspace._hub.session(Cancel(), writing=True):
            httpx.post(f"{url}/v1/page", json={"userId": "u1"}, auth=(SECRET, ""), trust_env=False)
            found = scrape(url)
            assert httpx.get(f"{url}/healthz", trust_env=False).text == "ok\n"
        wait_until(lambda: scrape(url)[("hull_inbox_items",)] == 0)
    expected = {
        ("last_success_timestamp_seconds", "users"): run.finished.timestamp(),
        ("last_success_timestamp_seconds", "broken"): 0,
        ("last_success_timestamp_seconds", "export"): 0,
        ("last_success_duration_seconds", "users"): run.seconds,
        ("last_success_records", "users", "created"): 3,
        ("trouble", "broken", "failed"): 1,
        ("trouble", "users", "failed"): 0,
        ("backlog_records", "site"): 1,
        ("day_records", "site"): 1,
        ("hull_inbox_items",): 1,
    }
    assert {key: found[key] for key in expected} == expected


def test_health_fails_with_the_scheduler_or_the_journal(space):
    journal, ticks = space.workspace._journal, [True, False]
    monitoring = Monitoring(journal, space.workspace._hub, lambda name: None, ticks.pop, lambda _: None)
    with listening(monitoring.routes(), "127.0.0.1", 0) as url, httpx.Client(base_url=url, trust_env=False) as client:
        assert [client.get("/healthz").status_code for _ in range(2)] == [503, 200]
        journal.close()
        assert [client.get(path).status_code for path in ("/healthz", "/metrics")] == [503, 503]
