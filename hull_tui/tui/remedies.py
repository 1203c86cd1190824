"""The remedies of messages, as keys. Those stand in backticks."""

from hull_tui.api import Remedy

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
}
