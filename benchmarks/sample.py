"""The made-up users that every contestant reads: 13 columns of mixed types."""

QUERY = (
    "SELECT id AS external_id, email, first_name, last_name, company, city, plan, mrr, seats, score, is_active,"
    " signed_up_on, updated_at FROM people"
)

_TABLE = """
CREATE TABLE people (
    id BIGINT PRIMARY KEY, email VARCHAR(80), first_name VARCHAR(40), last_name VARCHAR(40), company VARCHAR(60),
    city VARCHAR(40), plan VARCHAR(20), mrr DECIMAL(10, 2), seats INTEGER, score DOUBLE PRECISION, is_active BOOLEAN,
    signed_up_on DATE, updated_at {instant}
);
INSERT INTO people SELECT
    n, concat(left(md5(concat(n)), 10), '@example.com'), concat('First', n * 7 % 5003), concat('Last', n * 13 % 20011),
    concat('Company ', n * 31 % 50021), CASE WHEN n % 10 > 0 THEN concat('City ', n * 17 % 997) END,
    CASE n * 11 % 7 WHEN 0 THEN 'business' WHEN 1 THEN 'team' WHEN 2 THEN 'starter' ELSE 'free' END,
    n * 37 % 50000 / 100.0, n * 3 % 200, n * 7919 % 100003 / 1000.0, n % 3 > 0, {day}, {time}
FROM {numbers}
"""
_DIALECTS = {
    "postgres": {
        "instant": "TIMESTAMPTZ",
        "day": "DATE '2020-01-01' + (n * 19 % 2000)::int",
        "time": "TIMESTAMPTZ '2025-01-01 00:00Z' + n * 7927 % 31536000 * INTERVAL '1 second'",
        "numbers": "generate_series(1::bigint, {rows}) n; ANALYZE people",
    },
    "mysql": {
        "instant": "DATETIME",
        "day": "DATE '2020-01-01' + INTERVAL (n * 19 % 2000) DAY",
        "time": "TIMESTAMP '2025-01-01 00:00:00' + INTERVAL (n * 7927 % 31536000) SECOND",
        "numbers": "(SELECT seq AS n FROM seq_1_to_{rows}) numbers",
    },
}


def create_people(source, rows):
    source.sql(_TABLE.format(**_DIALECTS[source.server.type]).format(rows=rows))
    warm(source)


def warm(source):
    """A server tidies its pages at the first read after a write, for which the first contestant must not pay."""
    source.sql("SELECT count(*), max(email) FROM people")


def change_one_percent(source):
    source.sql("UPDATE people SET seats = seats + 1, updated_at = '2026-06-01 00:00:00' WHERE id % 100 = 0")
    warm(source)


def checksum(table):
    """A query whose answer is the same wherever the people arrived whole."""
    return f"SELECT count(*), sum(seats), sum(mrr) * 100, count(city), sum(length(email)) FROM {table}"
