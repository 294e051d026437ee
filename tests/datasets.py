"""Simulated data with a known answer."""

import numpy as np

from ml.datasets.dataset import Dataset, Split, Venues
from ml.datasets.vocabulary import Vocabulary

HOUR, DAY = 3_600, 86_400
START = 1_767_571_200  # Monday 2026-01-05, 00:00 UTC
whole = Split.whole


def dataset_of(venues, checkins):
    columns = ([venue.get(field) for venue in venues] for field in ("id", "lat", "lon", "category"))
    catalogue = Venues.of(*columns, [venue.get("timezone", "UTC") for venue in venues])
    user, venue, time = zip(*checkins, strict=True)
    users = Vocabulary(user)
    return Dataset.of(users, catalogue, users.indices(user), catalogue.ids.indices(venue), np.array(time, float))


def scattered_venues(count, random, spread=0.05):
    places = random.uniform(-spread, spread, (count, 2)) + np.array([10, 20])
    return [{"id": str(at), "lat": lat, "lon": lon} for at, (lat, lon) in enumerate(places)]


def planted(pattern, venues=120, users=100, visits=40, seed=0):
    """Check-ins that follow one rule, and are otherwise uniform."""
    random = np.random.default_rng(seed)
    catalogue = scattered_venues(venues, random, spread=0 if pattern in ("order", "hour", "gap") else 0.05)
    places = np.array([(venue["lat"], venue["lon"]) for venue in catalogue])
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(1)
    successor, checkins = np.roll(np.arange(venues), 1), []
    for user in range(users):
        venue, time, home = random.integers(venues), START + random.uniform(0, DAY), random.integers(venues)
        own = random.choice(venues, 5, replace=False)
        for _ in range(visits):
            long_gap = random.random() < 0.5
            time += ((100 if long_gap else 0.25) if pattern == "gap" else random.integers(1, 7) * 3.9) * HOUR
            choices = {
                "uniform": range(venues),
                "popularity": range(6),
                "revisit": own,
                "taste": range(user % 20, venues, 20),
                "home": nearest[home, :6],
                "order": [successor[venue]],
                "hour": range(int(time % DAY // (8 * HOUR)), 30, 3),
                "distance": nearest[venue, 1:7],
                "gap": range(10) if long_gap else range(10, 20),
            }[pattern]
            venue = random.choice(choices)
            checkins.append((f"u{user}", str(venue), time))
    return dataset_of(catalogue, checkins)
