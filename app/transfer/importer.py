"""Files into the database, a transaction a batch, so that a broken-off run is completed by running it again."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

from pydantic import ValidationError
from sqlalchemy import Connection

from app.checkins import store as checkin_store
from app.db import dialect
from app.db.database import Database
from app.errors import invalid
from app.fields import microseconds
from app.venues import store as venue_store
from app.venues.schemas import NewVenue
from ml.data.clock import zone_at
from ml.data.files.reading import Reading
from ml.data.files.records import Checkin
from ml.data.files.table import InputTable, Row
from ml.data.venue_fields import FIELD_NAMES
from ml.settings import Progress

# More would be faster, but a batch keeps its users locked against live check-ins, for about a second.
BATCH_ROWS = 25_000
Item = TypeVar("Item")
Origin = tuple[InputTable, Row]


class Importer:
    """With `dry_run`, rows are checked and nothing is written."""

    def __init__(self, database: Database, reading: Reading, dry_run: bool, progress: Progress) -> None:
        self.database = database
        self.reading = reading
        self.dry_run = dry_run
        self.progress = progress
        self.counts: Counter[str] = Counter()
        # The zones of venues that a dry run would have stored.
        self._unwritten: dict[str, str] = {}

    def run(self) -> None:
        for venues in _batches(self.reading.venues()):
            self._report(venues[-1][0], "venues")
            self._store_venues(venues)
        # One batch is parsed while the database takes the one before.
        with ThreadPoolExecutor(1) as writer:
            writing: tuple[list[Origin], Future[checkin_store.Added]] | None = None
            for checkins in _batches(self.reading.checkins()):
                self._report(checkins[-1][0], "check-ins")
                places = self.database.read(venue_store.locate, [checkin.venue for _, _, checkin in checkins])
                origins, rows = self._resolve(checkins, places)
                if writing:
                    self._tally(writing[0], writing[1].result())
                if self.dry_run:
                    self.counts["usable"] += len(rows)
                else:
                    writing = origins, writer.submit(self.database.write, checkin_store.add_at, rows, places)
            if writing:
                self._tally(writing[0], writing[1].result())
        if self.counts["stored"] > BATCH_ROWS:
            self.database.read(dialect.refresh_statistics)

    def _report(self, table: InputTable, what: str) -> None:
        self.progress(table.source.share_read(), f"{what} from {table.name}")

    def _store_venues(self, batch: Sequence[tuple[InputTable, Row, dict[str, Any]]]) -> None:
        checked = []
        for table, row, fields in batch:
            try:
                checked.append(
                    (
                        dict(
                            NewVenue.model_validate(
                                {name: value for name, value in fields.items() if value is not None}
                            )
                        ),
                        table,
                    )
                )
            except ValidationError as error:
                self.reading.reject(table, row, str(invalid(error.errors()[0])))
        self.counts["venues"] += len(checked)
        if self.dry_run:
            self._unwritten |= {
                venue["id"]: venue["timezone"] or zone_at(venue["lat"], venue["lon"]) for venue, _ in checked
            }
        else:
            self.counts["new venues"] += self.database.write(_overlay_venues, checked)

    def _resolve(
        self, batch: Sequence[tuple[InputTable, Row, Checkin]], places: venue_store.Locations
    ) -> tuple[list[Origin], list[checkin_store.CheckinRow]]:
        zones = {id_: zone for id_, (_, _, _, zone) in places.items()}
        origins = []
        rows = []
        for table, row, checkin in batch:
            zone = self._unwritten.get(checkin.venue) or zones.get(checkin.venue)
            try:
                if not zone:
                    raise ValueError(venue_store.unknown_venue(checkin.venue, "venue"))
                rows.append(
                    checkin_store.CheckinRow(
                        checkin.user, checkin.venue, microseconds(checkin.seconds(zone)), checkin.id
                    )
                )
                origins.append((table, row))
            except ValueError as error:
                self.reading.reject(table, row, str(error))
        return origins, rows

    def _tally(self, origins: Sequence[Origin], added: checkin_store.Added) -> None:
        self.counts.update(stored=len(added.stored), duplicates=len(added.duplicates))
        for index, error in added.refused.items():
            self.reading.reject(*origins[index], str(error))


def _overlay_venues(connection: Connection, batch: Sequence[tuple[dict[str, Any], InputTable]]) -> int:
    """A venue file changes only the fields that it has columns for. A check-in row never changes a stored venue."""
    venue_store.lock_catalogue(connection)
    stored = venue_store.find(connection, [venue["id"] for venue, _ in batch])
    venues = []
    for venue, table in batch:
        if (before := stored.get(venue["id"])) is None:
            venues.append(venue)
        elif not table.columns.holds_checkins:
            moved = (before.lat, before.lon) != (venue["lat"], venue["lon"])
            absent = set(FIELD_NAMES) - set(table.columns.index) - ({"timezone"} if moved else set())
            venues.append(venue | {name: getattr(before, name) for name in absent})
    return venue_store.put(connection, venues)[1]


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH_ROWS)):
        yield batch
