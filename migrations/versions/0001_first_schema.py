"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")
ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _create_models()
    _create_catalogue()
    _create_histories()
    _create_jobs()


def _create_models() -> None:
    op.create_table(
        "models",
        sa.Column("version", ID, primary_key=True),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("created", sa.BigInteger, nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("metrics", sa.JSON, nullable=False),
        sa.Column("bytes", sa.BigInteger, nullable=False),
        sa.Column("sha256", sa.Text, nullable=False),
    )
    op.create_table(
        "model_chunks",
        sa.Column("version", ID, sa.ForeignKey("models.version", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )


def _create_catalogue() -> None:
    op.create_table(
        "service",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("edition", sa.BigInteger, nullable=False),
        sa.Column("edition_token", sa.BigInteger, nullable=False),
        sa.Column("active_model", ID, sa.ForeignKey("models.version")),
    )
    op.execute("INSERT INTO service (id, edition, edition_token) VALUES (1, 0, 0)")
    op.create_table(
        "editions",
        sa.Column("edition", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("token", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "venues",
        sa.Column("key", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("id", ID, nullable=False, unique=True),
        sa.Column("lat", sa.Double, nullable=False),
        sa.Column("lon", sa.Double, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("category", sa.Text),
        sa.Column("timezone", sa.Text, nullable=False),
        sa.Column("active", sa.Boolean, nullable=False),
        sa.Column("opening_hours", sa.Text),
        sa.Column("edition", sa.BigInteger, nullable=False, index=True),
    )


def _create_histories() -> None:
    op.create_table(
        "users",
        sa.Column("key", SERIAL, primary_key=True, autoincrement=False),
        sa.Column("id", ID, nullable=False, unique=True),
        sa.Column("digest", sa.BigInteger, nullable=False, index=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("previous_revision", sa.BigInteger),
    )
    op.create_table(
        "checkins",
        sa.Column("arrival", SERIAL, primary_key=True),
        sa.Column("id", ID, nullable=False, unique=True),
        sa.Column("user_key", sa.BigInteger, sa.ForeignKey("users.key", ondelete="CASCADE"), nullable=False),
        sa.Column("venue_key", sa.Integer, sa.ForeignKey("venues.key"), nullable=False),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.Column("lat", sa.Double, nullable=False),
        sa.Column("lon", sa.Double, nullable=False),
        sa.Column("utc_offset", sa.Integer, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("one_checkin_a_user_time_and_venue", "checkins", ["user_key", "time", "venue_key"], unique=True)
    op.create_index("checkins_by_venue", "checkins", ["venue_key", "time"])
    op.create_table(
        "erasures",
        sa.Column("user_key", sa.BigInteger, nullable=False),
        sa.Column("time", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "answers",
        sa.Column("id", ID, primary_key=True),
        sa.Column("created", sa.BigInteger, nullable=False, index=True),
        sa.Column("user_digest", sa.BigInteger, nullable=False, index=True),
        sa.Column("known_until", sa.BigInteger),
        sa.Column("model", sa.Text),
        sa.Column("venues", sa.Text, nullable=False),
    )


def _create_jobs() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", ID, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("stage", sa.Text),
        sa.Column("metrics", sa.JSON),
        sa.Column("model", sa.Text),
        sa.Column("activated", sa.Boolean, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("lease", sa.BigInteger),
        sa.Column("lease_until", sa.BigInteger),
        sa.Column("last_arrival", sa.BigInteger, nullable=False),
        sa.Column("created", sa.BigInteger, nullable=False, index=True),
        sa.Column("finished", sa.BigInteger),
    )
    live = sa.text("status IN ('queued', 'running')")
    op.create_index("one_live_job", "jobs", ["kind"], unique=True, sqlite_where=live, postgresql_where=live)
