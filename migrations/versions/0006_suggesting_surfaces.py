"""The built-in surfaces suggest places rather than predict them, unless they were edited."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

ADDED = {
    "outing": {"errands": False, "new_share": 0.5, "suggest": True},
    "discover": {"errands": False, "suggest": True},
}


def upgrade() -> None:
    surfaces = sa.table(
        "surfaces", sa.column("name"), sa.column("definition", sa.JSON), sa.column("edited", sa.Boolean)
    )
    connection = op.get_bind()
    built_in = sa.select(surfaces).where(surfaces.c.name.in_(ADDED), ~surfaces.c.edited)
    for name, definition, _ in connection.execute(built_in).all():
        definition["parameters"] |= ADDED[name]
        connection.execute(surfaces.update().where(surfaces.c.name == name).values(definition=definition))
