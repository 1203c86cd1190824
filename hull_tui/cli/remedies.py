"""Wording messages for the command line, where a remedy is a command."""

from hull_tui.api import HullError, Message, Remedy

_PLACEHOLDER = "If it stands for nobody, add it to extra_placeholders under [workspace]."
_FORCE = "Otherwise force the run (--force)."
COMMANDS: dict[Remedy, str] = {
    "activate": "`hull activate {name}` resumes it.",
    "add_placeholder": _PLACEHOLDER,
    "add_placeholder_or_force": f"{_PLACEHOLDER} {_FORCE}",
    "add_settings": "Add one in the TUI, or with `hull apply`.",
    "choose_address": "Name another address with --listen.",
    "choose_entity": "Say which with --entity users or --entity accounts.",
    "choose_folder": "Leave out --workspace.",
    "connect": "Or log in with `hull connect {url}`.",
    "deactivate": "Or run `hull deactivate {name}`.",
    "drop_attribute": "Or run `hull drop-attribute {entity} {attribute}`.",
    "enter_alert_url": "`hull login workspace` stores it in the keyring.",
    "enter_lake_login": "`hull move-to-lake`, with the same catalog and path, stores it in the keyring.",
    "enter_secret": "`hull login {name}` stores it in the keyring.",
    "force_apply": "Make your change in what `hull dump` prints now, or add --force.",
    "force_run": _FORCE,
    "import_everything": "Then run `hull sync NAME --everything` for each importer.",
    "keep_schedule": "Leave `hull serve` running, or have cron run `hull sync --all` as often as it is due.",
    "leave_demo": "Add this connector in your own workspace: run `hull` without `demo` or `--workspace`.",
    "list_attributes": "`hull attributes {entity}` lists those that can be dropped.",
    "list_names": "`hull status` and `hull segments` list them.",
    "list_rejects": "`hull rejects {run}` says why.",
    "list_runs": "`hull runs` lists them.",
    "move_to_file": "Run `hull move-to-file`.",
    "read_logs": "`hull logs {name}` has more.",
    "remove_missing": "`hull sync {name} --remove-missing` removes them.",
    "replace_file": "Add --force to replace it.",
    "replay": "See `hull rejects {run}`."
    " `hull replay {name}` sends them again, and with --user or --account only those named.",
    "retry_segment": "`hull segments --retry` tries it again as it is.",
    "send_everything": "If rows were deleted by hand, a sync with --everything brings them back.",
    "serve": "`hull serve` listens for items, and merges them.",
    "sync": "Run `hull sync {name}`.",
    "upload_again": "`hull import FILE --name {name}` uploads it again.",
}


def worded(told: Message | HullError) -> str:
    message = told.as_message() if isinstance(told, HullError) else told
    return f"{message.text} {COMMANDS[message.remedy].format(**message.facts)}" if message.remedy else message.text
