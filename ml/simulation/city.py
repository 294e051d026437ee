"""A simulated city: invented venues, and users with homes, jobs, habits and some curiosity."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import groupby, product
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from ml.arrays import Array
from ml.places.clock import HOUR, SATURDAY
from ml.places.geo import haversine_km
from ml.simulation.details import details

# Inland, so that on a real map no venue stands in the sea.
CENTRE = (52.4800, -1.9000)
ZONE = "Europe/London"
DISTRICTS = 9
_NAMES = """
Corner, Canal Street, Old Mill, Copper Kettle, Juniper, Lantern, Foundry, Blue Door, Northgate, Willow, Market Lane,
Red Brick, Magpie, Station Road, Little Fox, Orchard, Clocktower, Saffron, Ironworks, Primrose, Three Bridges,
Kingfisher, Velvet, Highfield, Gaslight, Thistle, Wharf, Amber, Printworks, Maple Row, Larkspur, Tin Roof, Windmill,
Hazel, Lockside, Bramble
"""
_STARTS = [start.strip() for start in _NAMES.split(",")]
# By category: how many venues, what their names end in, and their opening hours.
KINDS = {
    "Cafe": (90, ("Cafe", "Coffee House", "Espresso Bar"), "Mo-Fr 06:30-18:00; Sa-Su 08:00-17:00"),
    "Office": (45, ("Studios", "Offices"), "Mo-Fr 07:00-20:00"),
    "Lunch": (85, ("Deli", "Noodle Bar", "Sandwich Shop"), "Mo-Sa 11:00-16:00"),
    "Restaurant": (90, ("Kitchen", "Bistro", "Trattoria"), "12:00-23:00"),
    "Pub": (70, ("Tavern", "Taproom", "Arms"), "Su-Th 16:00-24:00; Fr-Sa 16:00-02:00"),
    "Gym": (24, ("Gym", "Climbing Wall"), "06:00-22:00"),
    "Grocery": (45, ("Grocers", "Food Market"), "07:00-22:00"),
    "Park": (24, ("Park", "Gardens"), None),
    "Museum": (14, ("Museum", "Gallery"), "Tu-Su 10:00-17:30"),
    "Cinema": (10, ("Picture House",), "13:00-00:30"),
}
# A day, in order: the category, the usual hour, the chance of going, and the chance of trying somewhere else.
WEEKDAY = (
    ("Cafe", 7.8, 0.6, 0.12), ("Office", 9.0, 0.75, 0.0), ("Lunch", 12.7, 0.55, 0.35), ("Gym", 17.8, 0.25, 0.03),
    ("Grocery", 18.7, 0.2, 0.15), ("Restaurant", 19.7, 0.15, 0.55), ("Pub", 21.2, 0.15, 0.35),
)  # fmt: skip
WEEKEND = (
    ("Cafe", 10.0, 0.55, 0.3), ("Park", 11.6, 0.45, 0.3), ("Museum", 14.2, 0.25, 0.7), ("Grocery", 16.3, 0.4, 0.15),
    ("Restaurant", 19.0, 0.45, 0.55), ("Cinema", 20.6, 0.15, 0.3), ("Pub", 22.0, 0.4, 0.35),
)  # fmt: skip
# Few people check in on every journey, or on every return home.
STATION_CHANCE = 0.3
HOME_CHANCE = 0.12

# By the field names of the HTTP contract.
Venue = dict[str, Any]
# A venue and Unix seconds.
Visit = tuple[Venue, float]


@dataclass(frozen=True)
class City:
    venues: list[Venue]
    # User, venue and Unix seconds, in order of time.
    checkins: list[tuple[str, str, float]]


def simulate_city(until: float, users: int = 200, days: int = 35, seed: int = 0) -> City:
    random = np.random.default_rng(seed)
    districts = CENTRE + random.normal(size=(DISTRICTS, 2)) * (0.011, 0.019) * (np.arange(DISTRICTS) > 0)[:, None]
    venues = list(_venues(random, districts))
    world = _World(random, venues)
    last_day = datetime.fromtimestamp(until, ZoneInfo(ZONE)).date()
    calendar = [last_day - timedelta(days=ago) for ago in range(days, -1, -1)]
    # Stations, homes and details have their own generator, so that changing them alters no other check-in.
    extra = np.random.default_rng([seed, 1])
    stations = _stations(extra, districts, first_number=len(venues) + 1)
    venues += stations
    for venue in venues:
        venue.update(details(extra, venue["name"], venue["category"]))
    checkins = []
    for user in range(users):
        place = random.choice(districts) + random.normal(size=2) * (0.004, 0.007)
        visits = [(venues[venue], when) for venue, when in world.life(place, calendar)]
        home = _home(extra, place, number=len(venues) + 1)
        venues.append(home)
        visits += list(_commutes(extra, visits, home, stations))
        visits += list(_evenings_in(extra, visits, home))
        checkins += [(f"u{user + 1}", venue["id"], when) for venue, when in visits if when <= until]
    return City(venues, sorted(checkins, key=lambda checkin: checkin[2]))


def _venue(number: int, place: Array, name: str, category: str, hours: str | None) -> Venue:
    lat, lon = place.round(6).tolist()
    return {
        "id": f"v{number}",
        "lat": lat,
        "lon": lon,
        "name": name,
        "category": category,
        "timezone": ZONE,
        "opening_hours": hours,
    }


def _venues(random: np.random.Generator, districts: Array) -> Iterator[Venue]:
    number = 0
    for category, (count, endings, hours) in KINDS.items():
        names = [f"{start} {ending}" for start, ending in product(_STARTS, endings)]
        for name in random.choice(names, count, replace=False).tolist():
            district = districts[0] if random.random() < 0.25 else random.choice(districts)
            number += 1
            yield _venue(number, district + random.normal(size=2) * (0.003, 0.005), name, category, hours)


def _stations(random: np.random.Generator, districts: Array, first_number: int) -> list[Venue]:
    starts = random.choice([start for start in _STARTS if "Station" not in start], len(districts), replace=False)
    return [
        _venue(number, district, f"{start} Station", "Station", "05:00-24:00")
        for number, (district, start) in enumerate(zip(districts, starts, strict=True), first_number)
    ]


def _home(random: np.random.Generator, place: Array, number: int) -> Venue:
    name = f"Flat {random.integers(1, 60)}, {random.choice(_STARTS)} Court"
    return _venue(number, place, name, "Home", None) | {"categories": ["Home"]}


def _commutes(random: np.random.Generator, visits: list[Visit], home: Venue, stations: list[Venue]) -> Iterator[Visit]:
    """Yield station check-ins for a user who works nearer to another station than their own."""
    own = _nearest(stations, home)
    for venue, when in visits:
        if venue["category"] == "Office" and _nearest(stations, venue) is not own and random.random() < STATION_CHANCE:
            yield own, round(when - random.uniform(0.3, 0.5) * HOUR)


def _evenings_in(random: np.random.Generator, visits: list[Visit], home: Venue) -> Iterator[Visit]:
    zone = ZoneInfo(ZONE)
    times = sorted(when for _, when in visits)
    for day, of_day in groupby(times, lambda when: datetime.fromtimestamp(when, zone).date()):
        if random.random() < HOME_CHANCE:
            evening = datetime.combine(day, time(18), zone).timestamp()
            yield home, round(max(evening, *of_day) + random.uniform(1, 1.8) * HOUR)


def _nearest(venues: list[Venue], to: Venue) -> Venue:
    lats, lons = np.array([(venue["lat"], venue["lon"]) for venue in venues]).T
    return venues[int(haversine_km(to["lat"], to["lon"], lats, lons).argmin())]


class _World:
    def __init__(self, random: np.random.Generator, venues: list[Venue]) -> None:
        self.random = random
        self.places = np.array([(venue["lat"], venue["lon"]) for venue in venues])
        self.of_kind = {kind: np.flatnonzero([venue["category"] == kind for venue in venues]) for kind in KINDS}
        self.appeal = random.lognormal(0, 0.8, len(venues))

    def life(self, home: Array, calendar: list[date]) -> Iterator[tuple[int, float]]:
        random = self.random
        office = self._choose("Office", np.array(CENTRE), reach_km=3)
        favourites = {
            kind: [self._choose(kind, self.places[office] if kind in ("Lunch", "Gym") else home) for _ in range(3)]
            for kind in KINDS
        }
        favourites["Office"] = [office] * 3
        keenness = {kind: random.uniform(0.3, 1.4) for kind in KINDS}
        lateness = random.normal(0, 0.35)
        for day in calendar:
            midnight = datetime.combine(day, time(), ZoneInfo(ZONE)).timestamp()
            here = home
            for kind, hour, chance, curiosity in WEEKEND if day.weekday() >= SATURDAY else WEEKDAY:
                if random.random() < chance * keenness[kind]:
                    venue = (
                        self._choose(kind, here)
                        if random.random() < curiosity
                        else favourites[kind][min(2, random.geometric(0.65) - 1)]
                    )
                    here = self.places[venue]
                    yield venue, round(midnight + (hour + lateness + random.normal(0, 0.25)) * HOUR)

    def _choose(self, kind: str, near: Array, reach_km: float = 0.3) -> int:
        venues = self.of_kind[kind]
        pull = self.appeal[venues] / (reach_km + haversine_km(near[0], near[1], *self.places[venues].T)) ** 3
        return int(self.random.choice(venues, p=pull / pull.sum()))
