"""Simulates venues and check-ins with array operations only, so that millions of them are quick to make."""

import csv
from pathlib import Path

import numpy as np

from ml.arrays import Array, place_in_run
from ml.datasets.dataset import Dataset, Venues
from ml.datasets.vocabulary import Vocabulary
from ml.places.clock import DAY, HOUR
from ml.places.geo import curve_order

VENUES_A_CITY = 5_000
START = 1_700_000_000
SPAN_DAYS = 300
REVISITS = 0.6


def simulate_world(checkins: int, users: int, venues: int, seed: int = 0) -> Dataset:
    """Simulate cities of unequal size, whose users return to earlier venues or try popular ones near their home."""
    random = np.random.default_rng(seed)
    cities = max(1, venues // VENUES_A_CITY)
    size = 1 / np.arange(5, cities + 5)
    centres = random.uniform((-40, -120), (55, 140), (cities, 2))
    lat, lon = (centres[random.choice(cities, venues, p=size / size.sum())] + random.laplace(0, 0.03, (venues, 2))).T
    order = curve_order(lat, lon)
    ids = [f"v{at}" for at in range(venues)]
    categories = [f"kind {kind}" for kind in random.integers(40, size=venues)]
    catalogue = Venues.of(ids, lat[order], lon[order], categories, ["UTC"] * venues)

    room = np.cumsum(random.lognormal(0, 1.3, venues))
    keenness = random.lognormal(0, 0.7, users)
    user = np.repeat(np.arange(users), random.multinomial(checkins, keenness / keenness.sum()))
    jump = random.choice([-1, 1], checkins) * 20 * np.expm1(random.uniform(0, 5, checkins))
    found: Array = np.searchsorted(room, (random.uniform(0, room[-1], users)[user] + jump) % room[-1])
    place = place_in_run(user)
    earlier = np.arange(checkins) - place + (place * random.random(checkins) ** 4).astype(int)
    venue = np.where(random.random(checkins) < REVISITS, found[earlier], found)
    hour = (7 + catalogue.category[venue] % 15 + random.normal(0, 1, checkins)) % 24
    time = (START // DAY + random.integers(SPAN_DAYS, size=checkins)) * DAY + (hour * HOUR).round()
    return Dataset.of(Vocabulary(f"u{at}" for at in range(users)), catalogue, user, venue, time)


def write_files(data: Dataset, folder: Path) -> Path:
    """Write `venues.csv` and `checkins.csv` into the folder, with the check-ins in order of time."""
    folder.mkdir(parents=True, exist_ok=True)
    venues = data.venues
    order = np.argsort(data.time, kind="stable")
    with (folder / "venues.csv").open("w", newline="") as file:
        categories = np.array([*venues.categories.ids, ""])[venues.category]
        csv.writer(file).writerows(
            [("id", "lat", "lon", "category"), *zip(venues.ids.ids, venues.lat, venues.lon, categories, strict=True)]
        )
    with (folder / "checkins.csv").open("w", newline="") as file:
        times = np.datetime_as_string(data.time[order].astype("datetime64[s]"), timezone="UTC")
        columns = np.array(data.users.ids)[data.user[order]], np.array(venues.ids.ids)[data.venue[order]], times
        csv.writer(file).writerows(
            [("user", "venue", "time"), *zip(*(column.tolist() for column in columns), strict=True)]
        )
    return folder
