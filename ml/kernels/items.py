"""Facts about the few venues that are listed."""

import numpy as np

from ml.kernels.checks import require_fit
from ml.kernels.compiling import Doubles, Indices, Visits, kernel
from ml.kernels.elementary import km_between
from ml.places.clock import HOUR


@kernel
def metres_from(here_lat: float, here_lon: float, lat: Doubles, lon: Doubles) -> Doubles:
    require_fit(len(lat) == len(lon))
    metres = np.empty(len(lat))
    for at in range(len(lat)):
        metres[at] = np.rint(1_000 * km_between(here_lat, here_lon, lat[at], lon[at]))
    return metres


@kernel
def visits_in_slot(history: Visits, venues: Indices, slot_by_hour: Indices, slot: int) -> Indices:
    """Count the visits to each venue in one slot of the week. `slot_by_hour` gives the slot of each hour."""
    require_fit(len(slot_by_hour) > 0)
    counts = np.zeros(len(venues), np.int64)
    for visit in history:
        if slot_by_hour[(int(visit["time"]) + visit["offset"]) // HOUR % len(slot_by_hour)] == slot:
            for at in range(len(venues)):
                counts[at] += venues[at] == visit["venue"]
    return counts
