"""Files into the database, a transaction a batch, so that a broken-off run is completed by running it again."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

from pydantic import ValidationError
from sqlalchemy import Connection

from app.checkins import store as checkin_store
from app.db import dialect, editions
from app.db.database import Database
from app.errors import invalid
from app.fields import microseconds
from app.venues import categories, edits
from app.venues import store as venue_store
from app.venues.edits import VenueRecord
from app.venues.schemas import NewVenue
from ml.catalogue.derived import with_derived
from ml.data.files.reading import Reading
from ml.data.files.records import Checkin
from ml.data.files.table import InputTable, Row
from ml.data.venue_fields import VENUE_FIELDS
from ml.settings import Progress

# More would be faster, but a batch keeps its users locked against live check-ins, for about a second.
BATCH_ROWS = 25_000
Item = TypeVar("Item")
CheckedVenues = Sequence[tuple[VenueRecord, InputTable]]
_DROPPABLE = {field.name for field in VENUE_FIELDS if field.droppable}
_DECIDE_PRIVACY = ("private", "kind", "category", "categories")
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
                checked.append((self._checked(fields), table))
            except ValidationError as error:
                self.reading.reject(table, row, str(invalid(error.errors()[0])))
        self.counts["venues"] += len(checked)
        if self.dry_run:
            merged = self.database.read(_overlaid, checked)
            corrections = self.database.read(categories.corrections)
            venues: Sequence[VenueRecord] = [with_derived(edits.completed(venue), corrections) for venue in merged]
            self._unwritten |= {venue["id"]: venue["timezone"] for venue in venues}
        else:
            venues, new = self.database.write(_overlay_venues, checked)
            self.counts["new venues"] += new
        self.counts["private"] += sum(venue["private"] for venue in venues)
        uncategorised = {venue["id"] for venue in venues if not venue["categories"] and venue["kind"] == "other"}
        with_own_column = {venue["id"] for venue, table in checked if "private" in table.columns.index}
        self.counts["uncategorised"] += len(uncategorised - with_own_column)

    def _checked(self, fields: dict[str, Any]) -> VenueRecord:
        given = {name: value for name, value in fields.items() if value is not None}
        try:
            return dict(NewVenue.model_validate(given))
        except ValidationError as error:
            faulty = {str(fault["loc"][0]) for fault in error.errors()} & _DROPPABLE
        venue = NewVenue.model_validate({name: value for name, value in given.items() if name not in faulty})
        self.counts.update(f"dropped {name}" for name in sorted(faulty))
        return dict(venue)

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


def _overlay_venues(connection: Connection, batch: CheckedVenues) -> tuple[Sequence[VenueRecord], int]:
    editions.next_edition(connection)
    return venue_store.put(connection, _overlaid(connection, batch))


def _overlaid(connection: Connection, batch: CheckedVenues) -> list[VenueRecord]:
    """A venue file changes only the fields that it has columns for. A check-in row never changes a stored venue."""
    stored = venue_store.find(connection, [venue["id"] for venue, _ in batch])
    corrections = categories.corrections(connection)
    venues = []
    for venue, table in batch:
        if (before := stored.get(venue["id"])) is None:
            venues.append(venue)
        elif table.columns.holds_checkins:
            venues.append(before)
        else:
            changes = {name: venue[name] for name in table.columns.index}
            # An empty cell never makes a private venue public.
            for name in _DECIDE_PRIVACY if with_derived(before, corrections)["private"] else ["private"]:
                if changes.get(name) in (None, "", []):
                    changes.pop(name, None)
            if (before["lat"], before["lon"]) != (venue["lat"], venue["lon"]):
                changes.setdefault("timezone", None)
            # A file's attributes replace the stored ones, so that a key that it has lost goes too.
            venues.append(edits.patched({**before, "attributes": None} if "attributes" in changes else before, changes))
    return venues


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH_ROWS)):
        yield batch
