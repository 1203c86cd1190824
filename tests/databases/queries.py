"""Queries that every engine takes, and that need no table."""

DIGITS = "WITH d AS (" + " UNION ALL ".join(f"SELECT {digit} AS n" for digit in range(10)) + ")"
HUNDRED = f"{DIGITS} SELECT a.n * 10 + b.n AS n FROM d a CROSS JOIN d b ORDER BY 1 DESC"
TEN_BILLION = f"{DIGITS} SELECT {{}} AS n FROM d a" + "".join(f" CROSS JOIN d {alias}" for alias in "bcefghijk")
# Busy rather than asleep, as MariaDB's SLEEP notices by itself that its client has gone.
ENDLESS = TEN_BILLION.format("max(a.n + b.n + c.n + e.n + f.n + g.n + h.n + i.n + j.n + k.n)")


def running(subject):
    if subject.type == "mysql":
        return subject.sql("SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE 'WITH%'")
    return subject.sql(
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'hull'"
        " AND state = 'active' AND query LIKE '%WITH%'"
    )
