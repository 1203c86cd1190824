"""The dialog that starts a run."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import OptionList, Static

from hull_tui.connectors.health import Connector
from hull_tui.connectors.importer.preview import Preview
from hull_tui.errors import HullError, TimedOutError
from hull_tui.journal.runs import RunMode
from hull_tui.settings.model import SqlImporter
from hull_tui.tui.jobs import Job
from hull_tui.tui.keys import Bindings
from hull_tui.tui.query.preview_pane import verdict
from hull_tui.tui.state import State
from hull_tui.tui.text import block, hint, problem
from hull_tui.tui.theme import GOOD, KEY, MUTED, WARN
from hull_tui.tui.widgets.dialog import Dialog
from hull_tui.tui.widgets.frame import Note
from hull_tui.tui.widgets.listing import Choices

_MODES: dict[RunMode, tuple[str, str, str]] = {
    "sync": ("s", "Sync now", "Recent rows, if the query has a date placeholder."),
    "everything": ("e", "Import everything", "All rows: the placeholders reach back to 1900."),
}


class ImportDialog(Dialog[None]):
    HELP = "An import runs the saved query in the background. It is all or nothing, so cancelling leaves no trace."
    BINDINGS: ClassVar[Bindings] = [
        *(Binding(key, f"start({mode!r})", title) for mode, (key, title, _) in _MODES.items()),
        Binding("ctrl+c", "back"),
    ]
    KEYS = "`enter` start  `esc` close"

    def __init__(self, state: State, connector: Connector) -> None:
        super().__init__(f"Import {connector.name} · revision {connector.revision}")
        self._state, self._connector = state, connector
        self._note, self._job = Note(), Job(self)
        self._choices = Choices(
            *(
                Text.assemble((key, KEY), (f"  {title}\n", "bold"), (f"   {note}", MUTED))
                for key, title, note in _MODES.values()
            ),
            disabled=True,
        )

    def content(self) -> ComposeResult:
        if self._state.edit(self._connector.name).unsaved:
            yield Static(hint("▲ Your unsaved changes are left out. `esc`, then `ctrl+s` saves them.", WARN))
        yield from (self._note, self._choices)

    def on_mount(self) -> None:
        connector, settings, run = self._connector, self._connector.settings, self._connector.last_run
        assert isinstance(settings, SqlImporter)
        has_run = run is not None and run.status == "ok" and run.revision == connector.revision
        if connector.status == "setup_required":
            self._note.say(block(" ".join(["It is not set up yet.", *connector.messages]), WARN))
        elif connector.name in self._state.running.runs:
            self._note.say(Text("It is running already.", WARN))
        elif has_run or self._state.edit(connector.name).previewed == settings:
            self._offer(Text(f"✓ Ready to import as {settings.entity}", GOOD))
        else:
            self._note.say(hint("Previewing the saved query first…"))
            workspace = self._state.workspace
            self._job.start(
                lambda cancel: workspace.preview(connector.name, settings, cancel),
                self._checked,
                self._failed,
            )

    def on_unmount(self) -> None:
        self._job.drop()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.action_start(list(_MODES)[event.option_index])

    def action_start(self, mode: RunMode) -> None:
        if not self._choices.disabled:
            self._state.running.start(self._connector.name, mode)
            self.answer(None)

    def _checked(self, preview: Preview) -> None:
        if preview.problem:
            self._note.say(verdict(preview))
        else:
            self._offer(verdict(preview))

    def _failed(self, error: HullError) -> None:
        if isinstance(error, TimedOutError):
            self._offer(Text("▲ The query is too slow to preview. An import has no time limit.", WARN))
        else:
            self._note.say(problem(error))

    def _offer(self, note: Text) -> None:
        self._note.say(note)
        self._choices.disabled = False
        # A first sync with a date placeholder would leave the older rows out.
        run = self._connector.last_run
        self._choices.highlighted = list(_MODES).index(
            "sync" if run and run.status == "ok" and not run.dry else "everything"
        )
        self._choices.focus()
