"""Place types, other names and extents of venues; corrections to a place type; and the gate's objection in a job."""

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
