"""Place types, other names and extents of venues; corrections to a place type; the gate's objection; and refreshes."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("venues", sa.Column("place_types", sa.Text))
    op.add_column("venues", sa.Column("names", sa.Text))
    op.add_column("venues", sa.Column("radius_m", sa.Double))
    op.add_column("category_kinds", sa.Column("place_type", sa.Text))
    op.add_column("jobs", sa.Column("objection", sa.Text))
    op.add_column("jobs", sa.Column("refresh", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("models", sa.Column("refresh_of", sa.Text))
    op.add_column("models", sa.Column("trained", sa.BigInteger))
