"""Experiments with their users, what the live figures need of answers and check-ins, and the previous model."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("service", sa.Column("previous_model", sa.Text))
    op.add_column("checkins", sa.Column("uncounted", sa.Boolean))
    op.add_column("answers", sa.Column("new", sa.Integer))
    op.add_column("answers", sa.Column("withheld", sa.Boolean))
    for table in ("checkins", "events"):
        _partial_index(f"{table}_by_answer", table, ["answer"], "answer IS NOT NULL")
    op.create_table(
        "experiments",
        sa.Column("key", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("name", ID, nullable=False, unique=True),
        sa.Column("surface", ID, nullable=False),
        sa.Column("definition", sa.JSON, nullable=False),
        sa.Column("started", sa.BigInteger, nullable=False),
        sa.Column("stopped", sa.BigInteger),
        sa.Column("promoted", sa.Text),
    )
    _partial_index("one_running_experiment_a_surface", "experiments", ["surface"], "stopped IS NULL", unique=True)
    op.create_table(
        "entries",
        sa.Column("experiment", sa.BigInteger, sa.ForeignKey("experiments.key", ondelete="CASCADE"), primary_key=True),
        sa.Column("user_id", ID, primary_key=True, index=True),
        sa.Column("arm", sa.Integer, nullable=False),
        sa.Column("entered", sa.BigInteger, nullable=False),
        sa.Column("closes", sa.BigInteger, nullable=False),
        sa.Column("venues", sa.Text, nullable=False),
        sa.Column("before", sa.Integer),
        sa.Column("outcome", sa.Integer),
        sa.Column("listed_before", sa.Integer),
        sa.Column("listed_outcome", sa.Integer),
    )
    _partial_index("entries_to_count", "entries", ["experiment", "closes"], "outcome IS NULL")


def _partial_index(name: str, table: str, columns: list[str], where: str, unique: bool = False) -> None:
    op.create_index(name, table, columns, unique=unique, sqlite_where=sa.text(where), postgresql_where=sa.text(where))
