"""Queries for SQLite and PostgreSQL alike. Every row has the same `version`, so half an import would show."""


def _numbers(count):
    return f"WITH RECURSIVE g (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM g WHERE n < {count})"


def users(count, version, more=""):
    return f"{_numbers(count)} SELECT n AS external_id, n % 50 AS account_id, {version} AS version {more} FROM g"


def events(count):
    return f"{_numbers(count)} SELECT n AS external_id, 'Seen' AS event, n AS timestamp, n AS event_id FROM g"


def versions(space):
    """How many users have each."""
    return dict(space.rows("SELECT version, count(*) FROM users WHERE version IS NOT NULL GROUP BY 1"))
