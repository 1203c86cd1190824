"""The values that operations take and return, where they are defined below the API. All are plain data."""

from hull_tui.connectors.destinations.destination import Destination
from hull_tui.connectors.destinations.shown_request import ShownRequest, TestAnswer
from hull_tui.connectors.health import Connector
from hull_tui.connectors.kind import ConnectorSettings, Template
from hull_tui.connectors.runner import Progress
from hull_tui.connectors.sources.preview import Preview
from hull_tui.connectors.sources.source import CatalogName, Source
from hull_tui.hub.feed import Feed, Replay
from hull_tui.hub.queries.memberships import Membership
from hull_tui.hub.queries.profiles import Event, Profile, ProfileList, ProfilePage, ProfileRow
from hull_tui.hub.queries.provenance import Identifier, Merge, ValueOrigin, Version
from hull_tui.hub.queries.statistics import AttributeSummary, SharedEmail
from hull_tui.hub.store.schema import ENTITIES
from hull_tui.journal.audit import AUDIT_KINDS, AuditEntry, AuditFilter, AuditKind
from hull_tui.journal.logs import LEVELS, LogFilter, LogLine
from hull_tui.journal.members import ListedMember
from hull_tui.journal.revisions import Revision
from hull_tui.journal.runs import Reject, Run, RunMode, count_name, in_words
from hull_tui.roles import ROLES, SCHEDULER, Member, Role
from hull_tui.settings.diff import Change
from hull_tui.settings.model import Computation, Derived, Feature, Limits, Segment, Settings

__all__ = [
    "AUDIT_KINDS",
    "ENTITIES",
    "LEVELS",
    "ROLES",
    "SCHEDULER",
    "AttributeSummary",
    "AuditEntry",
    "AuditFilter",
    "AuditKind",
    "CatalogName",
    "Change",
    "Computation",
    "Connector",
    "ConnectorSettings",
    "Derived",
    "Destination",
    "Event",
    "Feature",
    "Feed",
    "Identifier",
    "Limits",
    "ListedMember",
    "LogFilter",
    "LogLine",
    "Member",
    "Membership",
    "Merge",
    "Preview",
    "Profile",
    "ProfileList",
    "ProfilePage",
    "ProfileRow",
    "Progress",
    "Reject",
    "Replay",
    "Revision",
    "Role",
    "Run",
    "RunMode",
    "Segment",
    "Settings",
    "SharedEmail",
    "ShownRequest",
    "Source",
    "Template",
    "TestAnswer",
    "ValueOrigin",
    "Version",
    "count_name",
    "in_words",
]  # fmt: skip
