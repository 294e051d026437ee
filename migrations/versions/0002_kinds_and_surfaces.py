"""Kinds, privacy and attributes of venues; corrections of kinds; surfaces; and what resting needs of an answer."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    # All may be null, so no row is rewritten. A stored venue's kind and privacy then follow from its category.
    for name in ("categories", "kind", "attributes", "description"):
        op.add_column("venues", sa.Column(name, sa.Text))
    op.add_column("venues", sa.Column("private", sa.Boolean))
    op.add_column("answers", sa.Column("surface", sa.Text))
    op.add_column("answers", sa.Column("time", sa.BigInteger))

    op.create_table(
        "category_kinds",
        sa.Column("key", ID, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
    )
    surfaces = op.create_table(
        "surfaces",
        sa.Column("name", ID, primary_key=True),
        sa.Column("definition", sa.JSON, nullable=False),
        sa.Column("edited", sa.Boolean, nullable=False),
    )
    # Publishers file these under the outdoors, but people check in there on their way to somewhere else.
    outings = {"kind": ["outing"], "exclude_category": ["Bridge", "Neighborhood", "City"], "diversity": 0.2}
    outing = {"parameters": {**outings, "open": True}}
    discover = {"parameters": {**outings, "mode": "new", "within_days": 30}, "rest_days": 21}
    op.bulk_insert(
        surfaces,
        [
            {"name": "outing", "definition": outing, "edited": False},
            {"name": "discover", "definition": discover, "edited": False},
        ],
    )
