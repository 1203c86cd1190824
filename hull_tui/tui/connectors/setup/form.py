"""A connector's settings as a form, generated from their declaration."""

import asyncio
from typing import ClassVar, cast

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Vertical, VerticalGroup, VerticalScroll
from textual.widget import Widget

from hull_tui.api import HullError, SettingsError
from hull_tui.api.configuration import Configuration
from hull_tui.api.destinations import Destinations
from hull_tui.api.file_imports import free_name
from hull_tui.api.forms import CREDENTIALS, FILTERS, GENERAL, IDENTITY, SECURITY, TARGET, Setting, parse_url
from hull_tui.api.sources import Sources
from hull_tui.api.values import ROLES, ConnectorSettings, Role
from hull_tui.tui.connectors.requests import RequestPreview
from hull_tui.tui.connectors.setup.database_values import USE, fill_from_url, use_named_database
from hull_tui.tui.connectors.setup.field import Field, UrlLine
from hull_tui.tui.connectors.setup.field_list import NAME, PASSWORD, URL, field_list
from hull_tui.tui.connectors.setup.file_picker import FilePicker
from hull_tui.tui.connectors.setup.name_picker import pick_names
from hull_tui.tui.connectors.setup.secret import offer_secret
from hull_tui.tui.keys import Bindings
from hull_tui.tui.rights import least_role, may, member_at, needs
from hull_tui.tui.state import State
from hull_tui.tui.state.edit import Edit
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import block, hint, problem
from hull_tui.tui.theme import GOOD, MUTED, WARN
from hull_tui.tui.widgets.frame import Note, set_title

_LAST = {TARGET: 1, CREDENTIALS: 2, IDENTITY: 3}  # a server before its tables, and a URL before its secret
_RIGHT_COLUMN = (GENERAL, FILTERS, SECURITY)


class Form(Vertical):
    HELP = "Paste a connection URL into any database field to fill the form. Nothing takes effect until you save."
    BINDINGS: ClassVar[Bindings] = [
        Binding("ctrl+j,f5,ctrl+enter", "test", "Test connection"),
        Binding("ctrl+j,f5,ctrl+enter", "send_test", "Send a test", tooltip="Send one real request as a test"),
        Binding("escape,ctrl+c", "stop", "Cancel", tooltip="Cancel the test"),
        Binding("f2,ctrl+@,ctrl+space", "pick", "Choose…", tooltip="Choose from a list"),
        Binding("f2", "generate", "Generate", tooltip="Generate a secret"),
    ]

    def __init__(self, state: State, edit: Edit) -> None:
        super().__init__()
        self._state, self._workspace, self._edit = state, state.workspace, edit
        self._offered_name = edit.name
        values = self._values()
        self._fields = {each.key: Field(each, values[each.key]) for each in field_list(edit)}
        self._help, self._result = Note(classes="help"), Note(classes="result")
        self._job, self._login_job = Job(self), Job(self)
        has_requests = "requests" in edit.saved.features and may(self, Destinations.sample_requests)
        self._requests = RequestPreview(state.workspace, edit) if has_requests else None

    def compose(self) -> ComposeResult:
        with Fields(can_focus=False), Container(classes="columns"):
            declared_order = dict.fromkeys(field.setting.form for field in self._fields.values())
            forms = sorted(declared_order, key=lambda title: _LAST.get(title, 0))
            for titles in ([each for each in forms if each not in _RIGHT_COLUMN], _RIGHT_COLUMN):
                if boxes := [box for title in titles if (box := self._box(title))]:
                    yield VerticalGroup(*boxes)
        if self._requests:
            yield self._requests
        yield from (self._result, self._help)

    def on_mount(self) -> None:
        self._result.say(None)
        self._adapt()

    def on_show(self) -> None:
        self._adapt()  # a named database may have been added meanwhile

    def take_values(self) -> None:
        values = self._values()
        for key, field in self._fields.items():
            field.show(values[key])
        self._adapt()

    def show_error(self, error: HullError) -> None:
        field = self._fields.get(error.key) if isinstance(error, SettingsError) else None
        if field:
            if wrong := error.facts.get("problem"):  # the label says which setting it is; the key is for files
                error = HullError(f"{field.setting.label} {wrong}.")
            field.display = True
            field.reject()
        self._say(problem(error))

    @property
    def _focused(self) -> Field | None:
        return next((field for field in self._fields.values() if self.screen.focused in field.children), None)

    def on_descendant_focus(self) -> None:
        if field := self._focused:
            offer = " `F2` lists them." if field.is_list else " `F2` picks one." if field.endings else ""
            offer += " `F2` generates one." if self.check_action("generate", ()) else ""
            offer = f" Changing it needs the role {self._role_for(field.setting)}." if field.is_locked else offer
            self._help.say(hint(field.setting.help + offer))
            if self._requests:
                self._requests.put_first(field.setting.key)

    def on_field_edited(self, message: Field.Edited) -> None:
        if message.key == NAME.key:
            self._edit.name = message.text.strip()
        elif message.key == PASSWORD.key:
            self._edit.password = message.text
        elif message.key == USE:
            self._use_database(message.text)
        elif message.key != URL.key:
            self._edit.set(message.key, message.text)
        self._say(None)
        self._adapt()

    async def on_url_line_entered(self, message: UrlLine.Entered) -> None:
        if not member_at(self).may(URL.role):
            return
        # The first URL loads SQLAlchemy. Awaited, so that the next key acts on the filled form.
        try:
            self._fill(*await asyncio.to_thread(parse_url, message.url))
        except HullError as error:
            self.show_error(error)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("pick", "generate"):
            field = self._focused
            is_our_secret = field is self._fields.get(PASSWORD.key) and "new_secret" in self._edit.saved.features
            return field is not None and (field.is_list or bool(field.endings) if action == "pick" else is_our_secret)
        if action == "test":
            return "connection_test" in self._edit.saved.features
        if action == "send_test":
            return self._requests is not None
        return action != "stop" or self._job.running

    @needs(Sources.test_connection, on=lambda form: form._edit.saved)
    def action_test(self) -> None:
        try:
            settings, password = cast(ConnectorSettings, self._edit.settings()), self._edit.password
        except SettingsError as error:
            self.show_error(error)
            return
        self._say(hint("Connecting… `esc` cancels."))
        self._job.start(
            lambda cancel: self._workspace.sources.test_connection(self._edit.name, settings, cancel, password),
            lambda greeting: self._say(block(f"✓ {greeting}", GOOD)),
            self.show_error,
        )

    @needs(Destinations.send_test)
    def action_send_test(self) -> None:
        if self._requests:
            self._requests.send_test()

    @needs(Configuration.save, on=lambda form: form._edit.saved)
    def action_pick(self) -> None:
        def take(text: str) -> None:
            self._edit.set(key, text)
            self.take_values()

        if (field := self._focused) and field.endings:
            self.pick_file()
        elif field:
            key = field.setting.key
            pick_names(self, self._workspace, field.setting, self._values()[key], take)

    def pick_file(self) -> None:
        """Open the file picker, if a setting is the path of a file. A new connector is named after the file."""

        def take(path: str) -> None:
            if edit.is_new and edit.name == self._offered_name:
                edit.name = self._offered_name = free_name(path, [*self._state.connectors, *self._state.segments])
            edit.set(key, path)
            self.take_values()

        edit = self._edit
        for key, field in self._fields.items():
            if field.endings:
                FilePicker(edit.values()[key], field.endings).ask(self.app, take)
                break

    @needs(Configuration.save, on=lambda form: form._edit.saved)
    def action_generate(self) -> None:
        offer_secret(self.app, self._edit, self.take_values)

    def action_stop(self) -> None:
        self._say(block("Cancelled.", MUTED))

    def _fill(self, found: dict[str, object], password: str | None, unsupported: list[str]) -> None:
        fill_from_url(self._edit, found, password)
        self.take_values()
        if unsupported:
            self._say(block(f"Filled in from the URL. Unsupported, so left out: {', '.join(unsupported)}.", WARN))
        else:
            self._say(hint("Filled in from the URL. `ctrl+j` tests the connection.", GOOD))

    def _use_database(self, name: str) -> None:
        named = self._state.connectors.get(name)
        use_named_database(self._edit, name, named.settings if named else None)
        self.take_values()

    def _say(self, text: Text | None) -> None:
        self._job.drop()
        self._result.say(text)
        self.refresh_bindings()

    def _values(self) -> dict[str, str]:
        return self._edit.values() | {NAME.key: self._edit.name, URL.key: "", PASSWORD.key: self._edit.password}

    def _box(self, title: str) -> Widget | None:
        fields = [field for field in self._fields.values() if field.setting.form == title]
        box = VerticalGroup(*fields, classes="frame")
        set_title(box, title)
        return box if fields else None

    def _role_for(self, setting: Setting) -> Role:
        """The least that may change it. A name or an upload takes no more than the connector does."""
        least = least_role(Configuration.save, self._edit.saved)
        return least if setting.key == NAME.key or setting.takes_upload else max(least, setting.role, key=ROLES.index)

    def _adapt(self) -> None:
        """Hide what the settings have no use for, and mark what is unsaved."""
        edit, typed = self._edit, self._edit.values()
        hidden = edit.saved.hidden_settings(typed)
        hidden |= {PASSWORD.key for key in hidden if key.endswith("_env")}
        if USE in self._fields:
            shared = [name for name, each in self._state.connectors.items() if each.settings.section == "databases"]
            self._fields[USE].offer({"": "None", **{name: name for name in shared}})
            hidden |= {URL.key} if typed[USE] else set() if shared else {USE}
        for key, placeholder in edit.saved.placeholders(typed).items():
            self._fields[key].suggest(placeholder)
        for key, field in self._fields.items():
            field.set_locked(not member_at(self).may(self._role_for(field.setting)))
            field.display = key not in hidden and not (field.is_locked and key in (URL.key, PASSWORD.key))
            field.set_class(key in edit.changes and not edit.is_new, "-changed")
        for box in self.query(".frame"):
            box.display = any(field.display for field in box.children)
        if self._requests:
            self._requests.follow()
        if PASSWORD.key not in self._fields:
            return
        self._login_job.start(
            lambda _: self._workspace.settings.has_secret(edit.name, edit.settings()),
            lambda stored: self._fields[PASSWORD.key].suggest("in the keyring" if stored else "–"),
            lambda _: None,  # a half-typed value, which saving or testing will report
        )


class Fields(VerticalScroll, inherit_bindings=False):
    BINDINGS: ClassVar[Bindings] = [Binding("down", "step(1)"), Binding("up", "step(-1)")]

    def on_input_submitted(self) -> None:
        self.action_step(1)

    def action_step(self, step: int) -> None:
        move = self.screen.focus_next if step > 0 else self.screen.focus_previous
        move("Field > *")
