"""What an erasure takes out of the journal, and what it says of places outside the workspace."""

import pytest

from hull_tui.cancel import Cancel
from tests.driving import erase, values


def test_a_rejected_row_that_lost_an_attribute_still_goes_with_its_person(space):
    rows = [["zoé@x.example", None, 1], [None, "ask zoé@x.example", 1]]
    run = space.attempt("users", values("email note junk", *rows))
    space.workspace.profiles.drop_attribute("users", "junk", Cancel())
    assert len(space.workspace.activity.rejects(run.id)) == 1
    erase(space, "zoé@x.example")
    assert space.workspace.activity.rejects(run.id) == []


def test_rejected_rows_go_though_the_importer_that_prefixed_their_ids_is_removed(space):
    rows = [["u1", "Paid", "2026-01-01"], ["u1", "Paid", None]]
    run = space.attempt("events", values("external_id event timestamp", *rows), id_prefix="crm:")
    space.workspace.settings.remove("events")
    assert len(space.workspace.activity.rejects(run.id)) == 1
    erase(space, "crm:u1")
    assert space.workspace.activity.rejects(run.id) == []


@pytest.fixture
def delivered(pg_space):
    pg_space.load("users", "SELECT 'u1' AS external_id")
    pg_space.save("warehouse", kind="postgres_exporter", database=pg_space.database)
    assert pg_space.workspace.sync("warehouse", Cancel()).status == "ok"
    return pg_space


@pytest.mark.parametrize("move", [{"port": 1}, {"ssh": {"host": "bastion.example"}}])
def test_erasure_names_a_former_warehouse_of_the_same_host_name(delivered, move):
    delivered.save("warehouse", kind="postgres_exporter", database=delivered.database | move)
    former, current = erase(delivered, "u1").destinations
    assert f"port {delivered.database['port']}" in former
    assert "next delivery" in current


def test_erasure_names_the_warehouse_of_a_removed_exporter_whose_name_is_used_again(delivered):
    delivered.workspace.settings.remove("warehouse")
    delivered.segment("warehouse", "true")
    [former] = erase(delivered, "u1").destinations
    assert "public.hullusers" in former


def test_dry_runs_do_not_hide_a_delivery_from_an_erasure(delivered):
    runs = delivered.workspace._journal.runs
    for _ in range(50):
        runs.finish(runs.start("warehouse", 1, "sync", dry=True).id, "ok")
    [current] = erase(delivered, "u1").destinations
    assert "next delivery" in current
