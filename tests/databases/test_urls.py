import pytest

from hull_tui.databases import parse_url
from hull_tui.errors import UsageError


@pytest.mark.parametrize(
    "url, settings, password",
    [
        (
            " postgresql+psycopg://me%40corp:p%2Fa@s:s@db.example:6543/my%20app?sslmode=verify-full\n",
            {
                "type": "postgres",
                "host": "db.example",
                "port": 6543,
                "name": "my app",
                "user": "me@corp",
                "tls": "verify",
            },
            "p/a@s:s",
        ),
        ("postgres:///app?host=/run/postgresql", {"type": "postgres", "host": "/run/postgresql", "name": "app"}, None),
        ("postgres://[::1]?sslrootcert=ca.pem", {"type": "postgres", "host": "::1", "ca_file": "ca.pem"}, None),
        ("postgres://c.redshift.amazonaws.com", {"type": "redshift", "host": "c.redshift.amazonaws.com"}, None),
        ("mariadb://u:x@db?ssl-mode=REQUIRED", {"type": "mysql", "host": "db", "user": "u", "tls": "require"}, "x"),
        (
            "jdbc:sqlserver://db:1444;databaseName=app;password=x@y;encrypt=true;trustServerCertificate=true",
            {"type": "mssql", "host": "db", "port": 1444, "name": "app", "tls": "require"},
            "x@y",
        ),
        (
            "jdbc:sqlserver://db;user=me@corp;password={x;y}}};",
            {"type": "mssql", "host": "db", "user": "me@corp"},
            "x;y}",
        ),
        (
            "jdbc:postgresql://db:5432/app?user=me@corp&password=x",
            {"type": "postgres", "host": "db", "port": 5432, "name": "app", "user": "me@corp"},
            "x",
        ),
        ("postgres://db?password=x@y", {"type": "postgres", "host": "db"}, "x@y"),
        ("postgres://u:x@db?user=me@corp", {"type": "postgres", "host": "db", "user": "me@corp"}, "x"),
        ("mysql://u:a@b/c?d@db/app", {"type": "mysql", "host": "db", "name": "app", "user": "u"}, "a@b/c?d"),
        ("sqlite:////a@b/c.db", {"type": "sqlite", "name": "/a@b/c.db"}, None),
        ("sqlite:////data/shop.db", {"type": "sqlite", "name": "/data/shop.db"}, None),
    ],
)
def test_a_url_fills_the_settings_it_has(url, settings, password):
    assert parse_url(url) == (settings, password)


@pytest.mark.parametrize("url", ["", "db.example", "https://u:secret@db", "mysql://u:secret@db:x", "mysql://db:99999"])
def test_anything_else_is_refused_without_being_quoted(url):
    with pytest.raises(UsageError) as caught:
        parse_url(url)
    assert "secret" not in str(caught.value)
