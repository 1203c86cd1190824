"""Kinds that only one side has."""

import threading
from dataclasses import dataclass

import pytest

from hull_tui.api import Cancel, SettingsError
from hull_tui.connectors import registry
from hull_tui.plugins import Source, Text, setting


@dataclass(frozen=True, kw_only=True)
class Greeter(Source):
    kind, title = "greeter", "Greeter"
    whom: str = setting("Whom", Text(), "", "General", "An address.")

    def rows(self, *_):
        yield {"email": self.whom}


def install(monkeypatch, on_server):
    def plug_in(name):
        is_server = threading.current_thread() is not threading.main_thread()
        return Greeter if is_server == on_server else f"No installed plug-in provides the kind {name}."

    monkeypatch.setattr(registry, "_plug_in", plug_in)


def test_a_laptop_without_the_plug_in_lists_and_runs_its_connector(team, monkeypatch):
    install(monkeypatch, on_server=True)
    settings = {"kind": "greeter", "values": {"whom": "ada@example.com"}}
    assert team.post("settings/save", name="hi", settings=settings, message="Add", base=0).is_success
    laptop = team.connect()
    [listed] = laptop.connectors()
    assert (listed.settings.purpose, listed.settings.whom) == (Greeter().purpose, "ada@example.com")
    assert "import" in listed.settings.features
    assert laptop.segments.with_problems(listed, Cancel()) == listed
    assert laptop.sync("hi", Cancel()).counts["created"] == 1


def test_a_server_without_the_plug_in_takes_back_only_what_it_has(space, team, monkeypatch):
    install(monkeypatch, on_server=False)
    space.workspace.settings.save("hi", Greeter(whom="ada@example.com"), "Add", base=0)
    laptop = team.connect()
    [listed] = laptop.connectors()
    assert (listed.status, listed.settings.features) == ("error", frozenset())
    assert laptop.settings.has_secret("hi", listed.settings) is False
    with pytest.raises(SettingsError, match="No installed plug-in"):
        laptop.settings.save("hi", Greeter(whom="bo@example.com"), "Edit", base=1)
