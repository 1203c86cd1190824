"""Recognising erased people by keyed hashes, which is all that is kept of them."""

from collections.abc import Iterable

from hull_tui.hub.sql.quoting import literal
from hull_tui.hub.store.session import Session


def digest(session: Session, identifier: str, value: str) -> str:
    """SQL for the hash of a clean `external_id`, `contact` or `anonymous_id`. The key is this hub's own."""
    key = literal(f"{session.one('SELECT erasure_key FROM store.hub')}:{identifier}:")
    return f"sha256({key} || {value})"


def is_erased(session: Session, identifiers: Iterable[str]) -> str:
    """SQL: whether a row is about an erased person, given which of the three identifier columns it has.

    An anonymous id counts only by itself: whoever else uses that browser is not erased with them.
    """
    if not session.any("store.erased"):
        return "false"
    present = [each for each in ("external_id", "contact", "anonymous_id") if each in identifiers]
    tests = {each: f"{digest(session, each, each)} IN (SELECT digest FROM store.erased)" for each in present}
    if "anonymous_id" in tests:
        tests["anonymous_id"] += "".join(f" AND {each} IS NULL" for each in present[:-1])
    return f"coalesce({' OR '.join(f'({test})' for test in tests.values()) or 'false'}, false)"
