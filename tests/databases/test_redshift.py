"""What the Redshift code sends, as recorded on its way to PostgreSQL."""

import re
import struct
from dataclasses import replace

from hull_tui.cancel import Cancel
from hull_tui.databases import check_connection, list_columns, list_schemas, list_tables
from tests.databases.reading import read
from tests.databases.relay import relay

SUPPORTED = (
    r"SELECT .*|BEGIN READ ONLY|ROLLBACK|SET LOCAL (timezone|datestyle) TO '.*'|SET LOCAL extra_float_digits TO 2"
)
UNSUPPORTED = r"\b(COPY|DECLARE|FETCH|SAVEPOINT|ARRAY|\w*json\w*|typcategory|relispartition|regclass|regtype)\b"


def statements(sent):
    """The text of each Query and Parse message."""
    while sent:
        is_startup = sent[0] == 0
        kind, sent = (b"", sent) if is_startup else (sent[:1], sent[1:])
        (size,) = struct.unpack_from(">I", sent)
        body, sent = sent[4:size], sent[size:]
        if is_startup:
            assert b"options" not in body
        elif kind in b"QP":
            yield body.split(b"\0")[kind == b"P"].decode().strip()


def test_nothing_is_sent_that_redshift_lacks(postgres):
    query = "SELECT 1 AS n, 'x'::bytea ORDER BY 1"
    with relay(postgres.server.port) as network:
        database = replace(postgres.database, type="redshift", port=network.port)
        check_connection(database, None, Cancel())
        read(database, query)
        read(database, query, limit=5)
        list_schemas(database, None, Cancel())
        list_tables(database, None, "public", Cancel())
        list_columns(database, None, "public", "t", Cancel())
    sent = list(statements(network.sent))
    assert sent.count(query) == 4  # described, then run, and never wrapped
    assert [text for text in sent if not re.fullmatch(SUPPORTED, text, re.DOTALL)] == []
    assert [text for text in sent if re.search(UNSUPPORTED, text, re.IGNORECASE)] == []
