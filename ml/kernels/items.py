"""Facts about the few venues that are listed."""

import numpy as np

from ml.kernels.compiling import Doubles, Indices, Visits, kernel
from ml.kernels.elementary import km_between
from ml.places.clock import HOUR


@kernel
def metres_from(here_lat: float, here_lon: float, lat: Doubles, lon: Doubles) -> Doubles:
    metres = np.empty(len(lat))
    for at in range(len(lat)):
        metres[at] = np.rint(1_000 * km_between(here_lat, here_lon, lat[at], lon[at]))
    return metres


@kernel
def visits_in_slot(history: Visits, venues: Indices, slot_by_hour: Indices, slot: int) -> Indices:
    """How often each venue was visited in that part of the week."""
    counts = np.zeros(len(venues), np.int64)
    for visit in history:
        if slot_by_hour[(int(visit["time"]) + visit["offset"]) // HOUR % len(slot_by_hour)] == slot:
            for at in range(len(venues)):
                counts[at] += venues[at] == visit["venue"]
    return counts
