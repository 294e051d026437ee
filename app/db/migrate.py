"""Bringing the schema up to date in one transaction, safely when several replicas start together."""

from importlib import resources

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import Connection, inspect

from app.db import dialect
from app.db.tables import metadata
from ml.errors import CaraError

VERSION_TABLE = "alembic_version"
# Every release has had these tables, so they identify a database as CARA's.
OWN_TABLES = {"service", "editions", "model_chunks"}


def migrate(connection: Connection) -> None:
    dialect.lock_schema(connection)
    require_ours(connection)
    try:
        command.upgrade(_config(connection), "head")
    except CommandError as error:
        raise CaraError(f"the database was last migrated by a newer release: upgrade CARA ({error})") from None


def latest_revision() -> str:
    return ScriptDirectory.from_config(_config()).get_current_head() or ""


def _config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(resources.files("cara_migrations")).replace("%", "%%"))
    return config


def require_ours(connection: Connection) -> None:
    tables = set(inspect(connection).get_table_names())
    if not tables >= OWN_TABLES and (taken := tables & {*metadata.tables, VERSION_TABLE}):
        raise CaraError(
            f"the database has another application's table {min(taken)!r}: give CARA a database of its own, "
            "or a schema, by ending CARA_DATABASE_URL in ?options=-csearch_path%3Dcara"
        )
