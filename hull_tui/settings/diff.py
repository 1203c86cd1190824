"""What differs between two versions of settings, under the labels that the forms show."""

from dataclasses import dataclass
from difflib import SequenceMatcher

from hull_tui.settings.declaration import declared, flatten
from hull_tui.settings.model import Settings
from hull_tui.settings.readers import as_typed


@dataclass(frozen=True)
class Change:
    setting: str
    old: object
    new: object


def diff(old: Settings | None, new: Settings | None) -> list[Change]:
    """The changes between two versions. None stands for a connector that does not exist yet, or any more.

    Against None, the settings that a form hides are left out, since they do not apply.
    """
    before, after = _labelled(old, with_hidden=new is not None), _labelled(new, with_hidden=old is not None)
    return [
        Change(label, before.get(label), after.get(label))
        for label in before | after
        if before.get(label) != after.get(label)
    ]


def shown(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return "(none)" if value is None else as_typed(value)


def line_diff(change: Change) -> list[str]:
    """For a query or other long text: each line after `+ `, `- ` or two spaces. Otherwise nothing."""
    old, new = (str(value or "").splitlines() for value in (change.old, change.new))
    if change.setting not in ("Query", "Condition") and len(old) < 2 and len(new) < 2:
        return []
    lines = []
    for step, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        lines += [f"{' ' if step == 'equal' else '-'} {line}" for line in old[old_start:old_end]]
        lines += [f"+ {line}" for line in new[new_start:new_end] if step != "equal"]
    return lines


def _labelled(settings: Settings | None, with_hidden: bool) -> dict[str, object]:
    if settings is None:
        return {}
    values = flatten(settings)
    typed = {key: "" if value is None else shown(value) for key, value in values.items()}
    hidden = set() if with_hidden else settings.hidden_settings(typed)
    listed = [each for each in declared(type(settings)) if each.key not in hidden]
    labelled = {each.label: values[each.key] for each in listed if values[each.key] not in ("", ())}
    return {"Kind": settings.kind} | labelled
