"""Importing files, with one transaction for each batch. Running a broken-off import again completes it."""

import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow
from sqlalchemy import Connection

from app.db import dialect, editions
from app.db.database import Database
from app.history.checkins import bulk
from app.history.checkins.store import CHECKINS
from app.history.events import store as event_store
from app.replica.histories import open_histories
from app.venues import categories, edits
from app.venues import store as venue_store
from app.venues.edits import VenueRecord
from ml.catalogue.derived import with_derived
from ml.catalogue.untyped import Untyped
from ml.files.columns import Columns
from ml.files.reading import Reading
from ml.places.attributes import MOST_KEYS
from ml.places.venue_fields import VENUE_FIELDS
from ml.settings import Progress

# Larger batches would be faster, but a batch locks its users against live check-ins, for about half a second.
BATCH_ROWS = 25_000
EVENT_ROWS = 2_000
FileVenues = Sequence[tuple[Columns, dict[str, Any]]]
_DEFAULTS = {field.name: field.default for field in VENUE_FIELDS}
_DECIDE_PRIVACY = ("private", "kind", "category", "categories", "place_types")


class Importer:
    """Stores the venues and check-ins of some files. With `dry_run`, rows are checked and nothing is written."""

    def __init__(self, database: Database, reading: Reading, dry_run: bool, progress: Progress) -> None:
        self.database = database
        self.histories = open_histories(database)
        self.reading = reading
        self.dry_run = dry_run
        self.progress = progress
        self.counts: Counter[str] = Counter()
        self.untyped = Untyped()
        # The zones of venues that a dry run would have stored.
        self._unwritten: dict[str, str] = {}
        self._places: venue_store.Locations = {}

    def run(self) -> None:
        for venues in self.reading.venues():
            self.progress(self.counts["venues"] / self.reading.count("chosen"), "storing venues")
            self._store_venues(venues)
        # One batch is prepared while the database takes the one before.
        with ThreadPoolExecutor(1) as writer:
            writing: Future[tuple[int, dict[int, str]]] | None = None
            for batch in self.reading.checkins(BATCH_ROWS, self._zones_of, _unknown_venue, by_user=True):
                self.progress(self.counts["usable"] / self.reading.count("checkins"), "storing check-ins")
                self.counts["usable"] += len(batch)
                self._await(writing)
                writing = None if self.dry_run else writer.submit(self._store_checkins, batch, self._places)
            self._await(writing)
        for batch in self.reading.checkins(EVENT_ROWS, self._zones_of, _unknown_venue, by_user=True, events=True):
            self._store_events(batch)
        if self.counts["stored"] + self.counts["new venues"] > BATCH_ROWS:
            self.database.read(dialect.refresh_statistics)

    def _store_venues(self, batch: FileVenues) -> None:
        self.counts["venues"] += len(batch)
        self.counts.update(f"dropped {name}" for _, venue in batch for name in sorted(venue.pop("dropped")))
        if self.dry_run:
            merged = self.database.read(_overlaid, batch)
            corrections = self.database.read(categories.corrections)
            venues: Sequence[VenueRecord] = [with_derived(edits.completed(venue), corrections) for venue in merged]
            self._unwritten |= {venue["id"]: venue["timezone"] for venue in venues}
        else:
            venues, new = self.database.write(_overlay_venues, batch)
            self.counts["new venues"] += new
            self._pause_for_other_writers()
        self.counts["private"] += sum(venue["private"] for venue in venues)
        self.counts["inactive"] += sum(not venue["active"] for venue in venues)
        for venue in venues:
            self.untyped.add(venue["categories"], venue["place_types"])
        uncategorised = {venue["id"] for venue in venues if not venue["categories"] and venue["kind"] == "other"}
        with_own_column = {venue["id"] for columns, venue in batch if "private" in columns.fields}
        self.counts["uncategorised"] += len(uncategorised - with_own_column)

    def _zones_of(self, ids: list[str]) -> dict[str, str]:
        self._places = self.database.read(venue_store.locate, ids)
        stored = {id_: zone for id_, (*_, zone) in self._places.items()}
        return stored | {id_: self._unwritten[id_] for id_ in ids if id_ in self._unwritten}

    def _store_checkins(self, batch: pyarrow.Table, places: venue_store.Locations) -> tuple[int, dict[int, str]]:
        """Store a batch. Return how many were new, and by row the ids that already belong to other check-ins."""
        taken: dict[int, str] = {}
        while len(batch):
            try:
                stored = self.histories.change(None, bulk.add_many, batch, places)
            except bulk.IdsTakenError as error:
                taken |= error.ids
                batch = batch.filter(~np.isin(batch["row"].to_numpy(), list(taken)))
            else:
                self._pause_for_other_writers()
                return stored, taken
        return 0, taken

    def _store_events(self, batch: pyarrow.Table) -> None:
        self.counts["events"] += len(batch)
        if not self.dry_run:
            rows = [
                event_store.EventRow(
                    row["user"], row["venue"], row["type"], row["value"], round(row["time"] * 1e6), None, None
                )
                for row in batch.to_pylist()
            ]
            self.counts["new events"] += len(self.histories.change(None, event_store.add, rows).stored)

    def _await(self, writing: Future[tuple[int, dict[int, str]]] | None) -> None:
        if writing:
            stored, taken = writing.result()
            self.counts.update(stored=stored, usable=-len(taken))
            self.reading.reject({row: str(CHECKINS.taken(id_)) for row, id_ in taken.items()})

    def _pause_for_other_writers(self) -> None:
        if dialect.is_sqlite(self.database.engine) and self.counts["venues"] + self.counts["usable"] >= BATCH_ROWS / 5:
            time.sleep(dialect.SQLITE_RETRY_S)


def _unknown_venue(id_: str) -> str:
    return str(venue_store.unknown_venue(id_, "venue"))


def _overlay_venues(connection: Connection, batch: FileVenues) -> tuple[Sequence[VenueRecord], int]:
    editions.next_edition(connection)
    return venue_store.put(connection, _overlaid(connection, batch))


def _overlaid(connection: Connection, batch: FileVenues) -> list[VenueRecord]:
    """Lay a file's venues over the stored ones.

    A venue file changes only the fields that it has columns for. A check-in row can only make a venue private.
    """
    stored = venue_store.find(connection, [venue["id"] for _, venue in batch])
    corrections = categories.corrections(connection)
    venues: list[VenueRecord] = []
    for columns, given in batch:
        changes = {name: _DEFAULTS[name] if value is None else value for name, value in given.items()}
        if (before := stored.get(given["id"])) is None:
            venues.append(_DEFAULTS | changes)
        elif not columns.is_catalogue:
            # A later export may be the first to label a place. Another category shows that it is a public one.
            is_unsettled = before["private"] is None and before["category"] in (None, given.get("category"))
            venues.append({**before, "private": True} if given.get("private") and is_unsettled else before)
        else:
            # An empty cell never makes a private venue public.
            for name in _DECIDE_PRIVACY if with_derived(before, corrections)["private"] else ["private"]:
                if changes.get(name) in (None, "", []):
                    changes.pop(name, None)
            if (before["lat"], before["lon"]) != (given["lat"], given["lon"]):
                changes.setdefault("timezone", None)
            if "attributes" in changes:
                changes["attributes"] = _with_unmentioned(changes["attributes"], before["attributes"] or {}, columns)
                before = {**before, "attributes": None}
            venues.append(edits.patched(before, changes))
    return venues


def _with_unmentioned(given: dict[str, Any], stored: dict[str, Any], columns: Columns) -> dict[str, Any]:
    """Add the stored attributes that the file has no column for, since they were set in another way."""
    if "attributes" in columns.fields:
        return given
    kept = [key for key in stored if key not in given and key.partition(".")[0] not in columns.table.roots]
    return given | {key: stored[key] for key in kept[: MOST_KEYS - len(given)]}
