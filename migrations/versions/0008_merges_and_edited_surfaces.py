"""Recent merges of guests, and when a surface was edited under an experiment."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("experiments", sa.Column("surface_edited", sa.BigInteger))
    op.create_table(
        "merges",
        sa.Column("guest_digest", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column(
            "account_key", sa.BigInteger, sa.ForeignKey("users.key", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column("expires", sa.BigInteger, nullable=False, index=True),
    )
