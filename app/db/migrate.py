"""Bringing the schema up to date, safely when several replicas start together."""

from importlib import resources

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from app.db import dialect
from ml.errors import CaraError


def migrate(connection: Connection) -> None:
    dialect.lock_schema(connection)
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(resources.files("cara_migrations")).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise CaraError(f"the database was last migrated by a newer release: upgrade CARA ({error})") from None
