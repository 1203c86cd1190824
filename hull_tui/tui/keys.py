"""What can be done from where the focus is. The footer, the help and the palette all read the bindings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from textual.actions import parse
from textual.binding import Binding, BindingType
from textual.dom import DOMNode
from textual.screen import Screen

from hull_tui.tui.rights import member_at, role_for_action

Bindings = list[BindingType]

_NAMES = {"escape": "esc", "slash": "/", "left_square_bracket": "[", "right_square_bracket": "]"}


@dataclass(frozen=True)
class Action:
    node: DOMNode
    binding: Binding

    @property
    def title(self) -> str:
        return self.binding.tooltip or self.binding.description

    @property
    def keys(self) -> list[str]:
        return self.binding.key.split(",")


def key_name(key: str) -> str:
    return key.upper() if key[0] == "f" and key[1:].isdigit() else _NAMES.get(key, key)


def focus_chain(screen: Screen[Any]) -> list[DOMNode]:
    return (screen.focused or screen).ancestors_with_self


def actions(screen: Screen[Any]) -> Iterator[Action]:
    """Our own actions that apply now, nearest first. Textual's cursor keys and the like are left out."""
    taken: set[str] = set()
    for node in focus_chain(screen):
        for binding in described_bindings(type(node)):
            if binding.key not in taken and applies(node, binding.action):
                taken.add(binding.key)
                yield Action(node, binding)


def described_bindings(kind: type[DOMNode]) -> Iterator[Binding]:
    for owner in kind.__mro__:
        if owner.__module__.startswith("hull_tui"):
            yield from (binding for binding in vars(owner).get("BINDINGS", []) if binding.description)


def applies(node: DOMNode, action: str) -> bool:
    _, name, arguments = parse(action)
    return bool(node.check_action(name, arguments)) and member_at(node).may(role_for_action(node, name))
