"""Which source brought which venue, for `cara import --sync`."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "synced_venues",
        sa.Column("venue_key", sa.Integer, sa.ForeignKey("venues.key"), primary_key=True, autoincrement=False),
        sa.Column("source", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True),
        sa.Column("dropped", sa.Boolean, nullable=False),
        sa.Column("digest", sa.BigInteger),
        sa.Column("edition", sa.BigInteger),
    )
