"""Reads from PostgreSQL. The server writes the spool's CSV itself, through COPY."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus
from psycopg.pq.abc import PGconn, PGresult

from hull_tui.cancel import Cancel
from hull_tui.databases import network, tls
from hull_tui.databases.driver import QueryRequest
from hull_tui.databases.engines.postgres import libpq, sql_ascii
from hull_tui.databases.failures import sentence
from hull_tui.databases.settings import Database
from hull_tui.spool import Column, Kind
from hull_tui.spool.writer import SpoolWriter

_SSL_MODES = {"verify": "verify-full", "verify-ca": "verify-ca", "require": "require", "off": "disable"}
_MONEY, _BIT = 790, 1560

_AsCsv = Callable[[list[memoryview]], bytes]

# LOCAL, because PgBouncer would hand a session's settings on to its next client.
_BEGIN = """
    BEGIN READ ONLY;
    SET LOCAL IntervalStyle = postgres;
    SET LOCAL bytea_output = hex;
    SET LOCAL extra_float_digits = 3;
    SET LOCAL standard_conforming_strings = on
"""


@contextmanager
def connect(database: Database, password: str | None, cancel: Cancel) -> Iterator[psycopg.Connection[Any]]:
    """A connection in autocommit mode, whose running statement a cancel or leaving the block stops."""
    with network.route_to(database, password, cancel) as route:
        try:
            connection = route.open(lambda: _log_in(route, password), cancel)
        except psycopg.Error as error:
            raise route.failure(_reason(error)) from error

        def interrupt() -> None:
            with suppress(psycopg.Error):
                connection.cancel_safe(timeout=1)

        with closing(connection), network.interruptible(connection.fileno(), interrupt, cancel):
            try:
                yield connection
            finally:
                status = connection.info.transaction_status
                if status == TransactionStatus.ACTIVE:
                    interrupt()
                elif status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
                    with suppress(psycopg.Error):
                        connection.rollback()  # or a pooler would discard its connection to the server


def libpq_keywords(database: Database) -> dict[str, str]:
    """Where the server is and how to secure the way there, for another client of libpq. It knows of no tunnel."""
    certificate, key = tls.client_files(database) or (None, None)
    keywords = {"host": database.host, "port": database.effective_port, "dbname": database.name, "user": database.user}
    keywords |= {"sslmode": _SSL_MODES[database.effective_tls], "sslrootcert": tls.authorities(database)}
    return {name: str(value) for name, value in (keywords | {"sslcert": certificate, "sslkey": key}).items() if value}


def _log_in(route: network.Route, password: str | None) -> psycopg.Connection[Any]:
    database = route.database
    host, port, address = route.host, route.port, None
    if database.ssh.host and not database.host.startswith("/"):
        host, address = database.host, route.host  # the certificate is checked against `host`
    elif socket_file := re.fullmatch(r"(/.*)/\.s\.PGSQL\.(\d+)", host):
        host, port = socket_file[1], int(socket_file[2])
    certificate, key = tls.client_files(database) or (None, None)
    return psycopg.connect(
        host=host,
        hostaddr=address,
        port=port,
        dbname=database.name or None,
        user=database.user or None,
        password=password,
        sslmode=_SSL_MODES[database.effective_tls],
        sslrootcert=tls.authorities(database),
        sslcert=certificate,
        sslkey=key,
        gssencmode="disable",  # libpq would prefer it to TLS
        connect_timeout=network.CONNECT_SECONDS,
        keepalives_idle=30,
        keepalives_interval=10,
        keepalives_count=3,
        client_encoding="utf8",
        application_name="hull",
        autocommit=True,
        prepare_threshold=None,
    )


def _reason(error: psycopg.Error) -> str:
    """The cause of a failed login. Of a name's several addresses, one that answered has the most to say."""
    first, *others = str(error).split("\n")
    lines = [first, *(line for line in others if line.startswith("- "))]
    telling = next((line for line in lines if re.search("FATAL|SSL|certificate|password", line)), first)
    return telling.rpartition("failed: ")[2].removeprefix("FATAL:")


def greet(database: Database, password: str | None, cancel: Cancel) -> str:
    with connect(database, password, cancel) as connection, libpq.query_errors(connection):
        # A query, because a pooler takes a login before it has reached the server.
        ((version, user),) = connection.execute("SELECT version(), current_user").fetchall()
    product = re.search(r"Redshift [\d.]+", version) or re.match(r"\S+ ?[\w.]*", version)
    return network.greeting(database, product[0] if product else version, user)


def read(request: QueryRequest) -> None:
    with connect(request.database, request.password, request.cancel) as connection, libpq.query_errors(connection):
        connection.execute("; ".join([_BEGIN, *libpq.session_settings(request)]))
        sql, names, shape = libpq.describe(connection.pgconn, request)
        kinds, templates = zip(*_spellings(connection, shape), strict=True)
        request.writer.begin(names, list(map(Column, names, kinds)))
        # Columns go by position, as their names may repeat. PostgreSQL keeps a subquery's order.
        aliases = [f"c{index}" for index in range(len(names))]
        cells = ", ".join(map(str.format, templates, aliases))
        limit = "" if request.writer.limit is None else f"LIMIT {request.writer.limit + 1}"
        select = f"SELECT {cells} FROM (\n{sql}\n) AS hull_query({', '.join(aliases)}) {limit}"
        as_csv: _AsCsv = b"".join
        if connection.info.parameter_status("server_encoding") == "SQL_ASCII":
            # The server would refuse a stray byte without saying where it is.
            connection.execute("SET LOCAL client_encoding = SQL_ASCII")
            as_csv = partial(sql_ascii.checked_csv, names, request.writer)
        _copy(connection.pgconn, select, request.writer, as_csv)
        if not request.writer.rows and (policy := _row_security(connection, sql)):
            request.on_warning(
                f"The result is empty, and row-level security may be why: {policy}"
                " Give this user a policy that shows the rows, or BYPASSRLS."
            )


def _row_security(connection: psycopg.Connection[Any], query: str) -> str:
    """The server's words for a policy that filters the query, if one does. Parsing it again is enough to learn that."""
    connection.execute("SET LOCAL row_security = off")
    try:
        connection.pgconn.send_prepare(b"", query.encode())
        libpq.last_result(connection.pgconn)
    except psycopg.errors.InsufficientPrivilege as error:
        libpq.next_result(connection.pgconn)  # ends the exchange, so that the transaction can be rolled back
        return sentence(error.diag.message_primary or str(error))
    return ""


def _spellings(connection: psycopg.Connection[Any], shape: PGresult) -> Iterator[tuple[Kind, str]]:
    """Each column's kind, and the expression that spells it for the spool."""
    types = [shape.ftype(index) for index in range(shape.nfields)]
    lookup = f"SELECT oid FROM pg_catalog.pg_type WHERE typcategory = 'A' AND oid IN ({','.join(map(str, types))})"
    arrays = {oid for (oid,) in connection.execute(lookup)}
    for index, oid in enumerate(types):
        if oid in arrays:
            yield Kind.JSON, "pg_catalog.to_json({})"
        elif oid == libpq.BYTEA:
            yield Kind.TEXT, "pg_catalog.encode({}, 'hex')"
        elif oid == _MONEY:
            yield Kind.DECIMAL, "{}::numeric"
        elif oid == _BIT and shape.fmod(index) == 1:
            yield Kind.BOOLEAN, "{}"
        elif oid == _BIT and 1 < shape.fmod(index) < 64:
            yield Kind.INTEGER, "{}::bigint"
        else:
            yield libpq.KINDS.get(oid, Kind.TEXT), "{}"


def _copy(pgconn: PGconn, select: str, writer: SpoolWriter, as_csv: _AsCsv) -> None:
    pgconn.send_query_params(f"COPY ({select}) TO STDOUT (FORMAT csv)".encode(), None)
    libpq.next_result(pgconn)
    next_line = pgconn.get_copy_data
    while True:
        lines = []
        size, line = next_line(1)
        while size > 0:
            lines.append(line)
            size, line = next_line(1)
        writer.write(lines, as_csv)
        if size < 0:
            break
        libpq.receive(pgconn)
    libpq.last_result(pgconn)  # an error in a late row arrives here
