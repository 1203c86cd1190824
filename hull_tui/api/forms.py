"""Functions of their arguments alone, with which a front checks, compares and completes what is being typed."""

from hull_tui.connectors.registry import least_role_of
from hull_tui.databases import looks_like_url, parse_url
from hull_tui.databases.engine import OPTIONAL_SETTINGS
from hull_tui.databases.scanner import scan
from hull_tui.databases.settings import CONNECTION, LOGIN, SECURITY, Database
from hull_tui.databases.tokens import Token
from hull_tui.hub.bulk_merge.columns import clean_name, roles
from hull_tui.settings.declaration import CREDENTIALS, FILTERS, GENERAL, IDENTITY, TARGET, Setting, declared, flatten
from hull_tui.settings.diff import diff, line_diff, shown
from hull_tui.settings.parser import check_name, parse, unused_name
from hull_tui.settings.readers import Choice, FilePath, Flag, Names, Renames, Text, as_typed

__all__ = [
    "CONNECTION", "CREDENTIALS", "FILTERS", "GENERAL", "IDENTITY", "LOGIN", "OPTIONAL_SETTINGS", "SECURITY", "TARGET",
    "Choice", "Database", "FilePath",
    "Flag", "Names", "Renames", "Setting", "Text", "Token", "as_typed", "check_name",
    "clean_name", "declared", "diff", "flatten", "least_role_of", "line_diff", "looks_like_url", "parse", "parse_url",
    "roles", "scan", "shown", "unused_name",
]  # fmt: skip
