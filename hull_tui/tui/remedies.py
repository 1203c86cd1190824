"""The remedies of messages, as keys. Those stand in backticks."""

from textual._context import active_app

from hull_tui.api import Message, Remedy
from hull_tui.api.values import Role

_PLACEHOLDER = "If it stands for nobody, add it to Extra placeholders in the workspace's settings (`W`)."
_FORCE = "Otherwise start the run yourself and choose Import anyway."
KEYS: dict[Remedy, str] = {
    "activate": "`a` in Connectors resumes it.",
    "add_placeholder": _PLACEHOLDER,
    "add_placeholder_or_force": f"{_PLACEHOLDER} {_FORCE}",
    "add_settings": "`n` in Connectors adds one.",
    "choose_address": "Choose another address.",
    "choose_entity": "Say which by starting from Users (`u`) or Accounts (`a`) in Profiles.",
    "choose_folder": "Choose another folder.",
    "connect": "Or log in with `L`.",
    "deactivate": "Or deactivate it with `a` in Connectors.",
    "drop_attribute": "Or drop it in Profiles (`2`, then `t`).",
    "enter_alert_url": "Enter it in the workspace's settings (`W`).",
    "enter_lake_login": "Enter it with the lake (`H`).",
    "enter_secret": "Enter it in Settings (`s`).",
    "force_apply": "Make your change on top of theirs.",
    "force_run": _FORCE,
    "import_everything": "Then import everything with each importer (`ctrl+r`, then `e`).",
    "keep_schedule": "It runs while this is open. For other times, leave `hull serve` running.",
    "leave_demo": "Add this connector in your own workspace.",
    "list_attributes": "Profiles lists them (`2`, then `t`).",
    "list_names": "Connectors (`1`) and Segments (`3`) list them.",
    "list_rejects": "Run {run} in Activity (`4`) says why.",
    "list_runs": "Activity (`4`) lists them.",
    "move_to_file": "Move the hub to a file (`H`, then `F8`).",
    "read_logs": "Its Logs tab (`l`) has more.",
    "remove_missing": "`ctrl+r`, then `m` on it in Connectors removes them.",
    "replace_file": "Choose another name, or agree to replace it.",
    "replay": "See run {run} in Activity (`4`). `t` in Connectors sends them again, and `s` in Profiles only one.",
    "retry_segment": "`e` in Segments tries it again as it is.",
    "send_everything": "If rows were deleted by hand, Send everything (`ctrl+r`, then `e`) brings them back.",
    "serve": "`hull serve` listens for items, and merges them.",
    "sync": "Press `ctrl+r` on it in Connectors.",
    "upload_again": "To upload it again, pick it in Settings (`s`).",
}
_ASK_PLACEHOLDER = "If it stands for nobody, an admin can add it to the workspace's placeholders."
# The role that a remedy's keys need, and what a lower one reads instead.
WITHOUT_KEYS: dict[Remedy, tuple[Role, str]] = {
    "activate": ("analyst", "An analyst can resume an importer, and an admin any connector."),
    "add_placeholder": ("admin", _ASK_PLACEHOLDER),
    "add_placeholder_or_force": ("admin", f"{_ASK_PLACEHOLDER} Otherwise an analyst can import it anyway."),
    "add_settings": ("analyst", "An analyst can add one."),
    "deactivate": ("analyst", "Or have it deactivated."),
    "drop_attribute": ("admin", "Or an admin can drop it."),
    "enter_alert_url": ("admin", "An admin can enter it."),
    "enter_lake_login": ("admin", "An admin can enter it."),
    "enter_secret": ("admin", "An admin can enter it."),
    "force_run": ("analyst", "Otherwise an analyst can import it anyway."),
    "import_everything": ("operator", "Then an operator has to import everything with each importer."),
    "move_to_file": ("admin", "An admin can move the hub to a file."),
    "remove_missing": ("analyst", "An analyst can remove them."),
    "replay": ("operator", "See run {run} in Activity (`4`). An operator can send them again."),
    "retry_segment": ("analyst", "An analyst can try it again."),
    "send_everything": ("operator", "If rows were deleted by hand, an operator can send everything again."),
    "sync": ("operator", "An operator can run it."),
    "upload_again": ("analyst", "An analyst can upload it again."),
}


def in_keys(message: Message) -> str:
    """Its remedy, for the member at the keyboard."""
    if not message.remedy:
        return ""
    member = getattr(active_app.get(None), "member", None)
    role, without_keys = WITHOUT_KEYS.get(message.remedy, ("viewer", ""))
    return " " + (without_keys if member and not member.may(role) else KEYS[message.remedy]).format(**message.facts)
