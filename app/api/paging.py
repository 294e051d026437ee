"""Pages of rows, newest first, by their time and then their arrival."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import Query

from app.db.dialect import AnyRow

Cursor = Annotated[
    str | None, Query(pattern=r"^[0-9]{1,18}-[0-9]{1,18}$", description="The `next` of the page before.")
]


def before(cursor: str | None) -> tuple[int, int] | None:
    time, _, arrival = (cursor or "").partition("-")
    return (int(time), int(arrival)) if cursor else None


def following(rows: Sequence[AnyRow], limit: int) -> str | None:
    """Return the cursor of the next page, or None on the last. `rows` must be read with a limit of `limit + 1`."""
    return f"{rows[limit - 1].time}-{rows[limit - 1].arrival}" if rows[limit:] else None
