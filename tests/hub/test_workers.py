"""The scheduler's setting, and a hull without Dask. tests/lake has the tests that need a cluster."""

import sys

import pytest

from hull_tui.hub.workers import pool
from hull_tui.settings.model import Limits
from hull_tui.settings.readers import SchedulerAddress
from tests.driver import values
from tests.servers import HOST, free_port


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("", ""),
        (" TLS://Dask.Example.com:9000/ ", "tls://dask.example.com:9000"),
        ("dask.example.com", "tls://dask.example.com:8786"),
        ("localhost:9000", "tcp://localhost:9000"),
        ("tcp://[::1]:9000", "tcp://[::1]:9000"),
    ],
)
def test_an_address_is_read_as_people_type_it(typed, clean):
    assert SchedulerAddress().read(typed) == clean


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ("tcp://dask.example.com:8786", "must start with tls://"),
        ("tcp://localhost.example.com", "must start with tls://"),
        ("http://localhost:8787", "must be an address"),
        ("tls://me:secret@dask.example.com", "must be an address"),
        ("localhost:99999", "must be an address"),
    ],
)
def test_a_wrong_or_unencrypted_address_is_refused(typed, problem):
    with pytest.raises(ValueError, match=problem):
        SchedulerAddress().read(typed)


def test_without_dask_a_large_import_warns_and_runs_here(space, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "hull_tui.hub.workers.cluster", raising=False)
    monkeypatch.setattr(pool, "FEWEST_ROWS", 1)
    space.workspace.settings.apply({"workspace": Limits(dask_scheduler=f"tcp://{HOST}:{free_port()}")}, "Use workers")
    assert (space.load("users", values("external_id", ["u1"])), space.warnings()) == ({"created": 1}, [])
    assert space.load("users", values("external_id", ["u2"], ["u3"])) == {"created": 2}
    [warning] = space.warnings()
    assert "Dask is not installed" in warning
