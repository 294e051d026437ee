"""Files to a `Dataset`, for work without a database."""

from array import array
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ml.data.clock import zone_at
from ml.data.dataset import Dataset, Venues
from ml.data.files.reading import Reading
from ml.data.files.table import Options
from ml.data.vocabulary import Vocabulary
from ml.errors import DataError


def load_dataset(paths: Sequence[Path], options: Options | None = None, warn: Callable[[str], None] = print) -> Dataset:
    """Follows the rules of `cara import`: a check-in counts once, and rejected rows are reported."""
    reading = Reading.of(paths, options or Options())
    listed = [venue for _, _, venue in reading.venues()]
    zones = [venue.get("timezone") or zone_at(venue["lat"], venue["lon"]) for venue in listed]
    ids, lat, lon = ([venue[field] for venue in listed] for field in ("id", "lat", "lon"))
    venues = Venues.of(ids, lat, lon, [venue.get("category") for venue in listed], zones)

    users: dict[str, int] = {}
    columns = array("d")
    for table, row, checkin in reading.checkins():
        venue = venues.ids.index(checkin.venue)
        try:
            if venue == venues.ids.unknown:
                raise ValueError(f"venue {checkin.venue!r} is in none of the files: add the file that lists the venues")
            time = checkin.seconds(zones[venue])
        except ValueError as error:
            reading.reject(table, row, str(error))
            continue
        split = -1 if checkin.split is None else checkin.split
        columns.extend((users.setdefault(checkin.user, len(users)), venue, time, split, checkin.scored is not False))
    reading.require_usable_rows()
    for name, first in reading.first_rejection.items():
        warn(f"Rejected {reading.rejected[name]:,} of {reading.rows[name]:,} rows. The first: {first}")
    if not columns:
        raise DataError("the files hold no check-ins: add one with the columns user, venue and time")

    rows = np.frombuffer(columns).reshape(-1, 5)
    user, at, times, splits, scored = rows[np.sort(np.unique(rows[:, :3], axis=0, return_index=True)[1])].T
    if splits.min() < 0 <= splits.max():
        raise DataError(
            f"{int((splits < 0).sum()):,} check-ins have no split, though others do: give it for all or for none"
        )
    marks = (splits.astype(np.int8), scored > 0) if splits.min() >= 0 else (None, None)
    return Dataset.of(Vocabulary(users), venues, user.astype(np.int64), at.astype(np.int64), times, *marks)
