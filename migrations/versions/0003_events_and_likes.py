"""Events, stated likes, and the answer that led to a check-in."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")
ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("checkins", sa.Column("answer", sa.Text))
    op.add_column("users", sa.Column("profile", sa.JSON(none_as_null=True)))
    op.add_column("users", sa.Column("has_preferences", sa.Boolean))
    op.create_table(
        "events",
        sa.Column("arrival", SERIAL, primary_key=True),
        sa.Column("id", ID, nullable=False, unique=True),
        sa.Column("user_key", sa.BigInteger, sa.ForeignKey("users.key", ondelete="CASCADE"), nullable=False),
        sa.Column("venue_key", sa.Integer, sa.ForeignKey("venues.key"), nullable=False),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.Column("value", sa.Double),
        sa.Column("answer", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "one_event_a_user_type_time_and_venue", "events", ["user_key", "type", "time", "venue_key"], unique=True
    )
