"""The dialog that starts a run: an import, or a delivery."""

from typing import ClassVar, NamedTuple

from rich.console import Group
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import OptionList, Static

from hull_tui.api import HullError, SettingsError, TimedOutError
from hull_tui.api.configuration import Configuration
from hull_tui.api.forms import diff, flatten
from hull_tui.api.sources import Sources
from hull_tui.api.values import Connector, Preview, RunMode
from hull_tui.api.workspace import OVERRIDING
from hull_tui.tui.activity.dry_run import DryRunDialog
from hull_tui.tui.keys import Bindings
from hull_tui.tui.query.preview_pane import verdict
from hull_tui.tui.revisions.changes import render_changes
from hull_tui.tui.rights import may, member_at
from hull_tui.tui.state import State
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import advice, block, counted, hint, problem
from hull_tui.tui.theme import GOOD, KEY, MUTED, WARN
from hull_tui.tui.widgets.dialog import Dialog, Interruption
from hull_tui.tui.widgets.frame import Note
from hull_tui.tui.widgets.listing import Choices


class RunChoice(NamedTuple):
    mode: RunMode
    dry: bool
    importing: tuple[str, str]  # a title and a note
    sending: tuple[str, str]
    remove_missing: bool = False


_DRY_SYNC = ("Dry run", "See what it would do, and change nothing.")
_DRY_ALL = ("Dry run of everything", "The same, for all rows.")
_REMOVE = ("Remove missing rows…", "Those that it no longer supplies. A dry run comes first.")
_SAVE = ("Save first", "Then choose a run, with your changes.")
_CHOICES = {
    "s": RunChoice(
        "sync",
        False,
        ("Sync now", "Recent rows, if the query has a date placeholder."),
        ("Send now", "What has changed since the last delivery."),
    ),
    "e": RunChoice(
        "everything",
        False,
        ("Import everything", "All rows: the placeholders reach back to 1900."),
        ("Send everything", "All profiles and events within its filter."),
    ),
    "d": RunChoice("sync", True, ("Dry run of a sync", _DRY_SYNC[1]), _DRY_SYNC),
    "D": RunChoice("everything", True, _DRY_ALL, _DRY_ALL),
    "m": RunChoice("everything", True, _REMOVE, _REMOVE, remove_missing=True),
}
_WHOLE_CHOICES = {
    "s": _CHOICES["s"]._replace(importing=("Import now", "All of its rows.")),
    "d": _CHOICES["d"]._replace(importing=_DRY_SYNC),
    "m": _CHOICES["m"],
}
_EXPORT_CHOICES = {
    "s": _CHOICES["s"]._replace(sending=("Write now", "The whole file, from the hub as it is now.")),
    "d": _CHOICES["d"],
}


class RunDialog(Dialog[bool]):
    """Offers the ways to run a connector. Answers True if the user wants to save first."""

    HELP = (
        "A run uses the saved settings, in the background. An import is all or nothing, so cancelling leaves no trace."
    )
    BINDINGS: ClassVar[Bindings] = [
        *(Binding(key, f"start({key!r})", show=False) for key in _CHOICES),
        Binding("ctrl+s", "save", "Save first"),
        Binding("ctrl+c", "back"),
    ]
    KEYS = "`enter` start  `esc` close"

    def __init__(self, state: State, connector: Connector) -> None:
        self._imports = "import" in connector.settings.features
        verb = "Import" if self._imports else "Write" if "export" in connector.settings.features else "Send"
        super().__init__(f"{verb} {connector.name} · revision {connector.revision}")
        self._state, self._connector = state, connector
        self._note, self._job = Note(), Job(self)
        self._chosen_early = ""  # a key that came during the preview
        self._unsaved = state.edit(connector.name).unsaved
        features = connector.settings.features
        choices = _EXPORT_CHOICES if "export" in features else _CHOICES
        if self._imports and "incremental" not in features:  # each of its runs reads everything
            choices = _WHOLE_CHOICES
        self._offered = {key: choice for key, choice in choices.items() if choice.dry or connector.active}
        if not (self._imports and connector.active and connector.last_run and member_at(self).may(OVERRIDING)):
            self._offered.pop("m", None)
        labels = {"^s": _SAVE} if self._unsaved else {}
        labels |= {key: choice.importing if self._imports else choice.sending for key, choice in self._offered.items()}
        self._keys = list(labels)
        self._choices = Choices(
            *(
                Text.assemble((f"{key:3}", KEY), (f"{title}\n", "bold"), (f"   {note}", MUTED))
                for key, (title, note) in labels.items()
            ),
            disabled=True,
        )

    def content(self) -> ComposeResult:
        if self._unsaved:
            yield Static(hint("▲ Your unsaved changes are left out. `ctrl+s` saves them first.", WARN))
        if not self._connector.active:
            keys = " `esc`, then `a` activates it." * may(self, Configuration.set_active, self._connector.settings)
            yield Static(hint(f"▲ It is inactive, so only dry runs work.{keys}", WARN))
        for message in self._connector.messages:
            if message.remedy == "upload_again":
                yield Static(block(f"▲ {message.text}", WARN))
        yield from (self._note, self._choices)

    def on_mount(self) -> None:
        connector, settings, run = self._connector, self._connector.settings, self._connector.last_run
        has_run = run is not None and run.status == "ok" and run.mode != "undo" and run.revision == connector.revision
        if connector.status == "setup_required":
            self._note.say(
                Text(" ").join(
                    [block("It is not set up yet.", WARN), *(advice(each, WARN) for each in connector.messages)]
                )
            )
        elif connector.name in self._state.running.runs:
            self._note.say(block("It is running already.", WARN))
        elif not self._imports:
            self._offer(block(f"To {settings.address}"))
        elif has_run or self._state.edit(connector.name).previewed == settings:
            self._offer(block(f"✓ Ready to import as {settings.purpose}", GOOD))
        elif not may(self, Sources.preview, settings):
            self._offer(block(f"Imports {settings.purpose}"))
        else:
            self._note.say(hint("Previewing the saved query first…"))
            workspace = self._state.workspace
            self._job.read(
                lambda cancel: workspace.sources.preview(connector.name, settings, cancel),
                self._checked,
                self._failed,
            )

    def on_unmount(self) -> None:
        self._job.drop()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if (key := self._keys[event.option_index]) in self._offered:
            self.action_start(key)
        else:
            self.action_save()

    def action_save(self) -> None:
        if self._unsaved:
            self.answer(True)

    def action_start(self, key: str) -> None:
        if self._job.running:
            self._chosen_early = key
        if self._choices.disabled or not (choice := self._offered.get(key)):
            return
        if not choice.dry:
            self._run_if_meant(choice)
            return
        name, workspace = self._connector.name, self._state.workspace
        dialog = DryRunDialog(
            f"Remove the missing rows of {name}" if choice.remove_missing else f"Dry run of {name}",
            "imports and removes"
            if choice.remove_missing
            else "imports for real"
            if self._imports
            else "sends for real",
            workspace,
            lambda cancel, report: workspace.sync(
                name, cancel, choice.mode, on_progress=report, dry=True, remove_missing=choice.remove_missing
            ),
        )
        self.app.push_screen(dialog, lambda agreed: self._run_if_meant(choice) if agreed else None)

    def _run_if_meant(self, choice: RunChoice) -> None:
        """Run, after a question if there are unsaved changes: what runs is then not what the editor shows."""
        if not self._unsaved:
            self._run(choice)
            return
        edit, revision = self._state.edit(self._connector.name), self._connector.revision
        try:
            changes = [render_changes(diff(edit.saved, edit.settings()))]
        except SettingsError:  # a half-typed value
            changes = []
        intro = hint(f"Revision {revision} would run as it was saved. Go back, and `ctrl+s` saves these changes:\n", "")
        question = Interruption("Run without your changes?", Group(intro, *changes), f"Run revision {revision}", True)
        question.ask(self.app, lambda: self._run(choice))

    def _run(self, choice: RunChoice) -> None:
        running, name = self._state.running, self._connector.name
        newest = self._state.connectors.get(name, self._connector).revision
        if newest > self._connector.revision:
            self._choices.disabled = True
            self._note.say(hint(f"▲ Revision {newest} was saved meanwhile, so nothing was run. `esc` closes.", WARN))
            return
        if self._imports:
            running.start(name, choice.mode, remove_missing=choice.remove_missing)
        else:
            running.deliver(name, choice.mode)
        self.answer(None)

    def _checked(self, preview: Preview) -> None:
        if preview.problem:
            self._note.say(verdict(preview))
        else:
            self._offer(verdict(preview))

    def _failed(self, error: HullError) -> None:
        if isinstance(error, TimedOutError):
            minutes = flatten(self._connector.settings).get("timeout_minutes")
            limit = counted(minutes, "minute") if minutes else "as long as the server allows"
            self._offer(block(f"▲ The query is too slow to preview. An import may take {limit}.", WARN))
        else:
            self._note.say(problem(error))

    def _offer(self, note: Text) -> None:
        self._note.say(note)
        self._choices.disabled = False
        # A first sync with a date placeholder would leave the older rows out.
        run = self._connector.last_run
        is_first = "incremental" in self._connector.settings.features and not (
            run and run.status == "ok" and not run.dry
        )
        usual = [choice.mode for choice in self._offered.values()].index("everything" if is_first else "sync")
        self._choices.highlighted = 0 if self._unsaved else usual
        self.set_focus(self._choices)
        self.action_start(self._chosen_early)
