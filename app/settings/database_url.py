"""Database URLs, as hosts and other frameworks hand them out."""

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

# Some hosts append these options for Prisma. They are dropped, since a pooler is recognised without them.
_IGNORED = ["pgbouncer", "connection_limit", "pool_timeout"]
_DRIVER = "postgresql+psycopg"


def database_url(text: str) -> URL:
    """Parse a database URL. A `ValueError` gives the remedy but not the URL, which may hold a password."""
    hosts = text.partition("://")[2].rpartition("@")[2].partition("/")[0].partition("?")[0]
    try:
        url = _with_several_hosts(text) if "," in hosts else make_url(text)
    except (ArgumentError, ValueError, psycopg.ProgrammingError):
        raise ValueError("is not a URL such as postgresql://user:password@host/database") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        url = url.set(drivername=_DRIVER).difference_update_query(_IGNORED)
        known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
        if unknown := url.query.keys() - known:
            raise ValueError(f"has the option {min(unknown)!r}, which Postgres' client does not know: remove it")
        return url
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise ValueError("must be a postgresql:// URL, or sqlite:/// and a file's path")
    return url


def _with_several_hosts(text: str) -> URL:
    """Parse a URL with several hosts, which SQLAlchemy takes only in the query. The host that can write is used."""
    parts = {name: str(value) for name, value in conninfo_to_dict("postgresql://" + text.partition("://")[2]).items()}
    ports = parts.get("port", "").split(",")
    parts["port"] = ",".join(
        port or "5432" for port in ports * (parts["host"].count(",") + 1 if len(ports) == 1 else 1)
    )
    user, password, database = (parts.pop(name, None) for name in ("user", "password", "dbname"))
    return URL.create(_DRIVER, user, password, database=database, query={"target_session_attrs": "read-write", **parts})
