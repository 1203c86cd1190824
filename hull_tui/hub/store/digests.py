"""The digests of the rows that each importer last read, by which it skips those that would change nothing.

They are judged by what the history and the claims say has happened since. So whatever rewrites those, or drops a part
of them, discards the digests.
"""

from hull_tui.hub.store.session import Session

TABLES = """
CREATE TABLE store.digest_sets (
    writer INTEGER,
    seq BIGINT,  -- the import that left them
    basis VARCHAR  -- a hash of all besides a row and its profile that decides what the row does
);
CREATE TABLE store.digests (  -- at least one for each profile that the importer supplies
    writer INTEGER USING COMPRESSION rle, hull_id BIGINT,
    digest UUID USING COMPRESSION uncompressed,  -- NULL if the profile is not to be skipped, or has no row
    account BIGINT  -- that the row links to
)"""


def discard(session: Session, condition: str = "true") -> None:
    """Delete the sets that meet a condition, so that their importers next compare every row."""
    if writers := session.column(f"SELECT writer FROM store.digest_sets WHERE {condition}"):
        for table in ("digests", "digest_sets"):
            session.run(f"DELETE FROM store.{table} WHERE writer IN {writers}")
