"""An experiment's users as CSV, for a team's own analysis."""

import csv
import io
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, select

from app.api.fields import as_datetime, as_text
from app.db.database import Database
from app.db.dialect import AnyRow
from app.db.tables import entries
from app.experiments.entries import COUNTS
from app.experiments.schemas import StoredExperiment

PAGE_ROWS = 1_000


def csv_parts(database: Database, experiment: StoredExperiment) -> Iterator[str]:
    """Yield the CSV a page at a time, so that a slow reader holds no connection.

    A user's counts are empty while their window is open.
    """
    yield _lines([("user", "arm", "entered", "closes", *COUNTS)])
    after = ""
    while rows := database.read(_page, experiment.key, after):
        yield _lines([_cells(experiment, row) for row in rows])
        after = rows[-1].user_id


def _page(connection: Connection, key: int, after: str) -> Sequence[AnyRow]:
    query = select(entries).where(entries.c.experiment == key, entries.c.user_id > after)
    return connection.execute(query.order_by(entries.c.user_id).limit(PAGE_ROWS)).all()


def _cells(experiment: StoredExperiment, row: AnyRow) -> list[object]:
    times = [as_datetime(time).isoformat() for time in (row.entered, row.closes)]
    counts = [None if row.outcome is None else getattr(row, name) for name in COUNTS]
    return [as_text(row.user_id), as_text(experiment.arm_names[row.arm]), *times, *counts]


def _lines(rows: Sequence[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
