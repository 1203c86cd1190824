"""Logins, TLS, sockets and poolers, and what a failure at each step says."""

import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from hull_tui.errors import HullError, QueryError, TimedOutError
from hull_tui.settings.model import Database
from tests.databases.daemons import pgbouncer
from tests.databases.reading import eventually, greet, read
from tests.databases.relay import relay
from tests.servers import HOST, Source, free_port, make_certificate, server_folder

PASSWORD = "p@ss 'w\"o\\rd%s;é😀=/#"


@pytest.fixture(scope="module")
def other_certificate():
    with server_folder() as folder:
        yield make_certificate(folder)[0]


@pytest.fixture(params=["postgres", "mysql", "mssql"])
def guarded(request):
    """A database whose user has PASSWORD, and no right to any table."""
    source = request.getfixturevalue(request.param)
    if request.param == "mssql":
        source.password = PASSWORD
        return source.database
    user, literal = source.name, PASSWORD.replace("'", "''")
    source.sql("CREATE TABLE private (n INT); CREATE TABLE shared (n INT)")
    if request.param == "mysql":
        literal = literal.replace("\\", "\\\\")
        source.sql(f"CREATE USER {user} IDENTIFIED BY '{literal}'; GRANT SELECT ON shared TO {user}")
    else:
        source.sql(f"CREATE USER {user} PASSWORD '{literal}'")
    return replace(source.database, user=user)


def test_a_password_may_hold_any_character(guarded):
    assert f"as {guarded.user}, without TLS." in greet(guarded, PASSWORD)


@pytest.mark.parametrize("password", [None, "wrong-secret"])
def test_a_refused_login(guarded, password):
    with pytest.raises(HullError, match=r"The login as .* was refused.*hull login") as caught:
        greet(guarded, password)
    assert "wrong-secret" not in str(caught.value)


@pytest.mark.parametrize("engine", ["postgres", "mysql", "mssql"])
def test_a_missing_database(engine, request):
    with pytest.raises(HullError, match='The database "nope" could not be opened'):
        greet(request.getfixturevalue(engine).database, name="nope")


@pytest.mark.parametrize("guarded", ["postgres", "mysql"], indirect=True)
def test_a_missing_permission(guarded, request):
    with pytest.raises(QueryError, match=r"private.*grant this user the permission"):
        read(guarded, "SELECT * FROM private", PASSWORD)
    source = request.getfixturevalue(guarded.type)
    revoke = {"postgres": "CONNECT ON DATABASE {0} FROM PUBLIC", "mysql": "SELECT ON shared FROM {0}"}[guarded.type]
    source.sql(f"REVOKE {revoke.format(source.name)}")
    with pytest.raises(HullError, match="no permission to connect"):
        greet(guarded, PASSWORD)


@pytest.mark.parametrize("engine", ["postgres", "redshift", "mysql", "mssql"])
def test_an_unknown_name_and_a_closed_port(engine, monkeypatch):
    database = Database(type=engine, host=HOST, port=free_port(), user="u")
    with pytest.raises(HullError, match=f"Nothing answers at {HOST}, port {database.port}"):
        greet(database)

    def unknown(*arguments, **options):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    with pytest.raises(HullError, match='The host name "localhost" was not found'):
        greet(database, host="localhost")


def test_the_address_that_answered_names_the_step(postgres, monkeypatch):
    both = [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, 0)) for address in (HOST, "::1")]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments, **options: both)
    with pytest.raises(HullError, match='The database "nope" could not be opened'):
        greet(postgres.database, host="localhost", name="nope")


def test_a_nul_in_the_password_is_refused(postgres):
    with pytest.raises(HullError, match="not valid text"):
        greet(postgres.database, "a\0b")


def test_the_port_of_another_engine(mysql):
    with pytest.raises(HullError, match="Check the database type"):
        greet(mysql.database, type="postgres")


def test_tls_is_verified_and_hides_the_traffic(secure):
    with relay(secure.port) as network:
        assert greet(secure, port=network.port).endswith("over TLS.")
    assert b"SELECT" not in network.sent.replace(b"\0", b"")


def test_a_certificate_that_cannot_be_trusted_is_refused(secure, other_certificate):
    for change in ({"ca_file": str(other_certificate)}, {"ca_file": "", "tls": "verify"}, {"host": HOST}):
        with pytest.raises(HullError, match=r"TLS with .* failed.*ca_file"):
            greet(secure, **change)
    assert "unchecked certificate" in greet(secure, host=HOST, ca_file="", tls="require")


def test_a_ca_file_is_found_in_the_home_folder_or_named_as_missing(secure, monkeypatch):
    monkeypatch.setenv("HOME", secure.ca_file.removesuffix("/server.crt"))
    assert "over TLS" in greet(secure, ca_file="~/server.crt")
    with pytest.raises(HullError, match=r"The CA file .*missing\.pem could not be read"):
        greet(secure, ca_file="~/missing.pem")


def test_a_server_without_tls_is_refused_when_tls_is_asked_for(mssql, postgres):
    with pgbouncer(postgres.server) as port:
        for database in (mssql.database, replace(postgres.database, port=port)):
            with pytest.raises(HullError, match=r"TLS with .* failed"):
                greet(database, tls="require")


def test_unix_sockets(postgres, mysql):
    folder = postgres.server.socket
    assert "PostgreSQL" in greet(postgres.database, host=str(folder))
    assert "PostgreSQL" in greet(postgres.database, host=f"{folder}/.s.PGSQL.{postgres.server.port}", port=None)
    assert "MariaDB" in greet(mysql.database, host=str(mysql.server.socket), port=None)


def test_pgbouncer_in_transaction_mode(postgres):
    state = "SELECT pg_backend_pid(), current_setting('extra_float_digits'), current_setting('transaction_read_only')"
    sleeping = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    with pgbouncer(postgres.server) as port:
        pooled = Source(replace(postgres.server, port=port), postgres.name)
        before = pooled.sql(state)
        for _ in range(2):
            assert read(pooled.database, "SELECT ARRAY[1]").values == ["[1]"]
        assert pooled.sql(state) == before
        with pytest.raises(TimedOutError):
            read(pooled.database, "SELECT pg_sleep(60)", timeout=0.3)
        eventually(lambda: not postgres.sql(sleeping))


def test_a_sqlite_file_is_never_created(tmp_path):
    path = tmp_path / "shop.db"
    with pytest.raises(HullError, match="no such file"):
        greet(Database(type="sqlite", name=str(path)))
    assert not path.exists()
    path.write_text("id,email\n" * 100)
    with pytest.raises(HullError, match="not a database"):
        greet(Database(type="sqlite", name=str(path)))


def test_importing_the_package_loads_no_driver():
    check = "import sys, hull_tui.databases; print({'psycopg', 'pymysql', 'pymssql', 'sqlalchemy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
