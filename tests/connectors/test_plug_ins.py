"""Kinds from other packages: the example, the guide's, and ones that are missing or broken."""

import json
import math
import re
import subprocess
import sys
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

from hull_tui.cancel import Cancel
from hull_tui.connectors import registry
from hull_tui.connectors.destinations.delivery import receiver
from hull_tui.connectors.plug_in_checks import check_kind
from hull_tui.plugins import BatchDestination, HullError, RefusedError, Source, Text, WithSecret, setting
from tests.driver import erase, files_holding, hull, values
from tests.servers import program
from tests.tui.driver import using

ROOT = Path(__file__).parents[2]
SETTINGS = '[connectors.authors]\nkind = "git_commits"\nrepository = "repo"\npriority = 5\n'


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    target = tmp_path_factory.mktemp("site")
    install = ["install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", *install, ROOT / "examples/hull-git"], check=True)
    return target


@pytest.fixture(autouse=True)
def fresh_registry():
    caches = registry._plug_ins, registry._plug_in
    yield
    for each in caches:
        each.cache_clear()


@pytest.fixture
def git(installed, tmp_path, monkeypatch):
    """The example is installed, and a settings file names a repository with two authors."""
    registry._plug_ins.cache_clear()
    monkeypatch.setenv("PYTHONPATH", str(installed), prepend=":")
    monkeypatch.syspath_prepend(installed)
    command = program("git", "git")
    subprocess.run([command, "init", "-q", tmp_path / "repo"], check=True)
    for name in ("Ada", "Bo", "Ada"):
        author = ["-c", f"user.name={name}", "-c", f"user.email={name}@x.example"]
        subprocess.run([command, "-C", tmp_path / "repo", *author, "commit", "-qm", "Hi", "--allow-empty"], check=True)
    (tmp_path / "git.toml").write_text(SETTINGS)
    return tmp_path / "git.toml"


def add_kind(monkeypatch, kind):
    monkeypatch.setattr(registry, "_plug_ins", lambda: {kind.kind: None})
    monkeypatch.setattr(registry, "_plug_in", lambda name: kind)


def test_the_example_is_applied_synced_revised_and_undone(git, space):
    hull("apply", git, "-m", "Add")
    assert "ada@x.example" in hull("preview", "authors").stdout
    assert json.loads(hull("sync", "authors", "--json").stdout)["created"] == 2
    git.write_text(SETTINGS + 'entity = "events"')
    hull("apply", git, "-m", "Events")
    assert "Entity type: users → events" in hull("revisions", "authors", "2").stdout
    for created in (3, 0):
        assert json.loads(hull("sync", "authors", "--json").stdout)["created"] == created
    hull("undo", "2", "--yes")
    assert space.rows("SELECT name, (SELECT count(*) FROM events) FROM users ORDER BY 1") == [("Ada", 0), ("Bo", 0)]
    git.write_text(SETTINGS + 'branch = "--output=x"')
    assert "must be the name of a branch" in hull("apply", git, "-m", "Odd", status=2).stderr


async def test_the_example_is_added_through_the_gallery_and_its_form(git, space, tmp_path):
    async with using(space.workspace) as user:
        await user.add("Git")
        await user.sees("Repository", "Branch")
        await user.press("tab")
        await user.type(str(tmp_path / "repo"))
        await user.press("ctrl+s")
        await user.sees("Save git_commits")
        await user.press("enter")
        await user.sees("bo@x.example")
        await user.press("ctrl+r")
        await user.sees("Ready to import as users")
        await user.press("enter")
        await user.sees("2 created")


@pytest.mark.parametrize("fault", ["No installed plug-in", "ImportError: no driver"])
async def test_a_missing_or_broken_plug_in_spoils_only_its_own_connectors(git, space, tmp_path, monkeypatch, fault):
    hull("apply", git, "-m", "Add")
    hull("sync", "authors")
    before = hull("dump").stdout
    with monkeypatch.context() as broken:
        (shadow := tmp_path / "shadow").mkdir()
        (shadow / "hull_git.py").write_text("raise ImportError('no driver')")
        broken.setenv("PYTHONPATH", str(shadow), prepend=":" if "Import" in fault else None)
        assert fault in hull("status").stdout
        assert fault in hull("sync", "authors", status=2).stderr
        hull("deactivate", "authors")
        (dump := tmp_path / "dump.toml").write_text(hull("dump").stdout + '[segments.everybody]\nwhere = "true"')
        assert "Saved: everybody." in hull("apply", dump, "-m", "Add").stderr
        dump.write_text(dump.read_text().replace("priority = 5", "priority = 6"))
        hull("apply", dump, "-m", "Edit", status=2)

        broken.setattr(registry, "_plug_in", lambda name: fault)
        space.load("users", values("email name plan", ["ada@x.example", "Lower priority", "pro"]))
        assert space.rows("SELECT name, plan FROM users ORDER BY 1") == [("Ada", "pro"), ("Bo", None)]
        async with using(space.workspace) as user:
            await user.sees("unavailable")
            await user.press("s")
            await user.sees("repository")
    hull("remove", "users")
    assert hull("dump").stdout.startswith(before)
    hull("activate", "authors")
    hull("sync", "authors")


def test_rows_may_differ_in_their_columns_and_hold_any_value(space, monkeypatch):
    rows = [{"external_id": number, "n": 1} for number in range(600)]
    rows += [{"external_id": "x", "tags": ["a"], "price": Decimal("1.10"), "n": 2.5}, {"external_id": "y", "tags": "b"}]

    @dataclass(frozen=True, kw_only=True)
    class Listed(Source):
        kind = title = "listed"

        def rows(self, request):
            return rows

    add_kind(monkeypatch, Listed)
    space.save("list", kind="listed")
    assert space.workspace.sync("list", Cancel()).counts["created"] == 602
    found = space.rows("SELECT tags, price, n FROM users WHERE external_id IN ('x', 'y') ORDER BY external_id")
    assert found == [(["a"], Decimal("1.10"), Decimal("2.5")), ("b", None, None)]
    rows.clear()
    assert space.workspace.sync("list", Cancel()).counts["missing"] == 602


def test_values_of_other_types_stay_one_value(space, monkeypatch):
    class Markup(str):
        pass

    @dataclass(frozen=True, kw_only=True)
    class Odd(Source):
        kind = "odd"

        def rows(self, request):
            yield {
                "email": "a@x.example",
                "a": Markup("1\nb@x.example,2"),
                "b": 2**70,
                "c": timedelta(1),
                "d": date(2026, 1, 2),
            }
            yield {
                "email": "c@x.example",
                "b": 0.5,
                "d": datetime(2026, 1, 2, 3, tzinfo=UTC),
                "e": (Decimal("1.50"), math.nan),
            }

    add_kind(monkeypatch, Odd)
    space.save("odd", kind="odd")
    space.workspace.sync("odd", Cancel())
    assert space.rows("SELECT a, b, c, hour(d), e FROM users ORDER BY email") == [
        ("1\nb@x.example,2", 2**70, "1 day, 0:00:00", 0, None),
        (None, Decimal("0.5"), None, 3, [Decimal("1.50"), None]),
    ]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"required": {"pth": "Name it."}}, "required must be"),
        ({"rows": Source.rows}, "the method rows"),
        ({"kind": "other"}, "kind = 'mine'"),
        ({"__annotations__": {"path": str}, "path": ""}, "path must be declared"),
        ({"__annotations__": {"path": str}, "path": setting("Path", Text, "", "File", "")}, "such as Text"),
        ({"__annotations__": {"zone": str}, "zone": setting("Zone", Text(), "", "File", "")}, "the name zone"),
    ],
)
def test_an_authors_mistake_is_named_when_it_loads(body, named):
    kind = dataclass(frozen=True, kw_only=True)(type("Mine", (Source,), {"kind": "mine", "rows": list} | body))
    with pytest.raises(HullError, match=named):
        check_kind("mine", kind)


def test_a_source_that_fails_halfway_imports_nothing_and_shows_no_secret(space, monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Flaky(WithSecret, Source):
        kind = title = "flaky"

        def rows(self, request):
            yield {"external_id": 1}
            raise ValueError(f"403 for https://crm.example/?key={request.secret.strip()}")

    add_kind(monkeypatch, Flaky)
    monkeypatch.setenv("KEY", "zq-secret\n")
    space.save("crm", kind="flaky", secret_env="KEY")
    assert space.workspace.sync("crm", Cancel()).error == "ValueError: 403 for https://crm.example/?key={secret}"
    assert (space.rows("FROM users"), files_holding("zq-secret", space.workspace.folder)) == ([], [])


def test_a_destination_gets_retries_refusals_and_a_cursor(space, monkeypatch):
    got, outages = [], [OSError(5, "Down")]

    @dataclass(frozen=True, kw_only=True)
    class Collector(BatchDestination):
        kind = title = "collector"

        def send(self, notification, secret):
            if outages:
                raise outages.pop()
            ids = [each["user"]["external_id"] for each in notification["messages"]]
            if "bad" in ids:
                raise RefusedError("No.")
            got.extend(ids)

    add_kind(monkeypatch, Collector)
    monkeypatch.setattr(receiver, "PAUSES", (0,))
    space.save("out", kind="collector")
    space.load("users", values("external_id", ["a"], ["bad"], ["c"]))
    run = space.workspace.sync("out", Cancel())
    [reject] = space.workspace.activity.rejects(run.id)
    assert (got, reject.reason) == (["a", "c"], 'The receiver answered 422: "No."')
    assert space.workspace.sync("out", Cancel()).counts["users"] == 0


def test_the_code_of_the_guide_works(space, tmp_path, monkeypatch):
    guide = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/connectors.md").read_text(), re.DOTALL):
        exec(code, guide)
    kinds = {each.kind: each for each in (guide["AddressList"], guide["ProfileFolder"])}
    monkeypatch.setattr(registry, "_plug_ins", lambda: kinds)
    monkeypatch.setattr(registry, "_plug_in", kinds.get)
    (tmp_path / "list.txt").write_text("Ada <ada@x.example>\nbo@x.example\n")
    space.save("out", kind="profile_folder", folder=str(tmp_path / "out"))
    space.save("list", kind="address_list", path=str(tmp_path / "list.txt"))
    for name in ("list", "out"):
        assert space.workspace.sync(name, Cancel()).status == "ok"
    erase(space, "bo@x.example")
    space.workspace.sync("out", Cancel())
    assert [json.loads(file.read_text())["name"] for file in (tmp_path / "out").iterdir()] == ["Ada"]
