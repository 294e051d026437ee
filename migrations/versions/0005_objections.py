"""The gate's objection to a job's version, apart from the sentence that tells of it."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("objection", sa.Text))
