"""The settings that are no one kind of connector's own: those that kinds share, segments and the workspace's."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, Self

from hull_tui.errors import SettingsError
from hull_tui.roles import Role
from hull_tui.settings.declaration import (
    CONDITION,
    FILTERS,
    GENERAL,
    IDENTITY,
    QUERY,
    build,
    declared,
    flatten,
    setting,
)
from hull_tui.settings.readers import (
    VARIABLE,
    Choice,
    FilePath,
    Flag,
    Names,
    SchedulerAddress,
    Text,
    Texts,
    Url,
    Whole,
    anchored,
)
from hull_tui.settings.secrets import Login

PROFILE_ENTITIES = {"users": "Users", "accounts": "Accounts"}

# What the fronts offer for a connector.
Feature = Literal[
    "import",
    "incremental",  # a sync may read less than everything
    "query",
    "preview",  # of a source that has no query
    "send",
    "export",  # writes the whole result of its query on the hub, so it has no filter, backlog or replay
    "requests",  # shows the requests that it would send, and sends one as a test
    "receive",
    "skip_backlog",
    "connection_test",
    "permissions",
    "column_map",
    "new_secret",
]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Anything that has a name and revisions. Its fields are declared with `setting`."""

    kind: ClassVar[str]
    section: ClassVar[str]  # its heading in a settings file
    features: ClassVar[frozenset[Feature]] = frozenset()
    least_role: ClassVar[Role] = "admin"  # to add, edit, try out or remove one. Each setting may ask for more

    @classmethod
    def hidden_settings(cls, typed: dict[str, str]) -> set[str]:
        """The keys that a form leaves out, given what its fields hold."""
        return set()

    @classmethod
    def placeholders(cls, typed: dict[str, str]) -> dict[str, str]:
        """What a form shows in empty fields, by key."""
        return {}

    @property
    def hub_query(self) -> str:
        """A connector's SQL on the hub's views."""
        return ""

    @property
    def segments(self) -> dict[str, list[str]]:
        """The segments that it filters on, by entity."""
        return {}

    def login(self, connector_id: str) -> Login | None:
        """Where its password or secret is kept, if it has one."""
        return None

    def checked_secret(self, secret: str) -> str:
        """The password or secret as it is to be used, or an error that does not quote it."""
        return secret

    def anchored(self, folder: Path) -> Self:
        """The same, with its relative paths counted from `folder`."""
        paths = [each.key for each in declared(type(self)) if isinstance(each.reader, FilePath)]
        values = flatten(self)
        return build(type(self), values | {key: anchored(values[key], folder) for key in paths})


@dataclass(frozen=True, kw_only=True)
class Described(Settings):
    description: str = setting("Description", Text(multiline=True), "", GENERAL, "What it is for.", role="analyst")


@dataclass(frozen=True, kw_only=True)
class Incoming(Described):
    """How a connector's people fit in with those of the others."""

    id_prefix: str = setting(
        "ID prefix", Text(), "", IDENTITY, "Names its system, and goes before its ids, such as crm:.", role="analyst"
    )
    match_by_email: bool = setting(
        "Match by email",
        Flag(),
        True,
        IDENTITY,
        "Join its people with others' by email or domain. Off: keep apart.",
        role="analyst",
    )
    priority: int = setting(
        "Priority",
        Whole(-1000, 1000),
        0,
        IDENTITY,
        "It never replaces a value from a connector with a higher one.",
        role="analyst",
    )


@dataclass(frozen=True, kw_only=True)
class Outgoing(Described):
    """When a connector sends, and whom."""

    sync_enabled: bool = setting("Sync enabled", Flag(), False, GENERAL, "Deliver by itself. Off: only when asked.")
    user_segments: str | list[str] = setting(
        "User segments", Names(), "all", FILTERS, "all, none, or only users in one of these segments."
    )
    account_segments: str | list[str] = setting(
        "Account segments", Names(), "all", FILTERS, "all, none, or only accounts in one of these segments."
    )
    events: str | list[str] = setting("Events", Names(), "all", FILTERS, "all, none, or only events with these names.")

    @property
    def segments(self) -> dict[str, list[str]]:
        filters = {"users": self.user_segments, "accounts": self.account_segments}
        return {entity: names for entity, names in filters.items() if isinstance(names, list)}


@dataclass(frozen=True, kw_only=True)
class Derived(Described):
    """What the hub works out with SQL, and keeps current: a segment or a computation."""

    least_role = "analyst"
    sql_key: ClassVar[str]  # the setting that holds the SQL

    entity: str

    @property
    def sql(self) -> str:
        return str(getattr(self, self.sql_key))


@dataclass(frozen=True, kw_only=True)
class Segment(Derived):
    kind = "segment"
    section = "segments"
    sql_key = "where"

    entity: str = setting("Entity type", Choice(PROFILE_ENTITIES), "users", GENERAL, "Whom it groups.", role="analyst")
    where: str = setting(
        "Condition", Text(multiline=True), "", CONDITION, "SQL, as it would follow WHERE.", role="analyst"
    )


@dataclass(frozen=True, kw_only=True)
class Computation(Derived):
    """Attributes that a query computes from what the hub has."""

    kind = section = "computed"
    sql_key = "query"

    entity: str = setting(
        "Entity type", Choice(PROFILE_ENTITIES), "users", GENERAL, "Whose attributes they are.", role="analyst"
    )
    query: str = setting(
        "Query", Text(multiline=True), "", QUERY, "A SELECT of hull_id and the attributes.", role="analyst"
    )


@dataclass(frozen=True, kw_only=True)
class Limits(Settings):
    """The workspace's own settings. Their revisions go under the name `workspace`."""

    kind = section = "workspace"

    max_connectors: int | None = setting(
        "Most connectors", Whole(1, 10_000, optional=True), None, GENERAL, "Empty for no cap."
    )
    history_days: int = setting("History (days)", Whole(1, 36500), 30, GENERAL, "How long runs can be undone.")
    log_days: int = setting("Logs (days)", Whole(1, 36500), 30, GENERAL, "How long logs and rejected rows are kept.")
    extra_placeholders: tuple[str, ...] = setting(
        "Extra placeholders", Texts(), (), GENERAL, "Ids and emails that stand for nobody, such as -1."
    )
    alerts: bool = setting("Send alerts", Flag(), True, GENERAL, "Post to the alert URL, if there is one.")
    alert_url_env: str = setting(
        "Alert URL variable", VARIABLE, "", GENERAL, "Read the alert URL from this variable, not the keyring."
    )
    audit_days: int = setting("Audit log (days)", Whole(1, 36500), 365, GENERAL, "How long a team's audit log is kept.")
    dask_scheduler: str = setting(
        "Dask scheduler", SchedulerAddress(), "", GENERAL, "Such as tls://host:8786. Its workers share large jobs."
    )

    def login(self, connector_id: str) -> Login:
        return Login(f"alerts://{connector_id}", self.alert_url_env, "alert_url_env", "alert URL", "enter_alert_url")

    def checked_secret(self, secret: str) -> str:
        with suppress(ValueError):
            if url := Url().read(secret):
                return url
        message = "The alert URL must be an https address without a login, such as a Slack webhook's."
        raise SettingsError(
            message, "Only loopback may use http.", "alert_url_env" if self.alert_url_env else "password"
        )
