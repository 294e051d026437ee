"""What a plan needs to know of a venue. Many venues share a profile, so rules are worked out once for each profile."""

from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.places.hours import Schedule
from ml.places.types.tree import tree

# A type counts as open in the hours in which at least this share of such places are.
USUALLY_OPEN = 0.5
# A venue of no known type is given the waking hours, and a stay of one hour.
WAKING_HOURS = tuple(7 <= hour < 24 for hour in range(24))
USUAL_STAY_S = 3_600.0
# The typical stay at a home or a hotel is the night, and at work half a day, which would leave little to plan.
LONGEST_STAY_S = 3 * 3_600.0
# These are food, but no meal.
TREATS = ("group/sweets", "cuisine/dessert", "cuisine/drinks")
# All that lies under one of these is of the sort that it maps to: nobody goes from a bakery on to a doughnut shop.
ONE_SORT = {
    "group/sweets": "group/sweets",
    "group/transport": "group/transport",
    "group/home": "group/home",
    "group/lodging": "group/home",
}
NO_SORT = -1


class Profile(NamedTuple):
    zone: str
    schedule: Schedule | None
    # For each local hour, this says whether such a place is usually open. It stands in for a missing schedule.
    typical_hours: tuple[bool, ...]
    stay_s: float
    is_meal: bool


class Profiles(NamedTuple):
    distinct: list[Profile]
    # These have an entry for each venue: its position in `distinct`, and a number that venues of one sort share.
    number: Array
    sort: Array


_KEPT: WeakKeyDictionary[Catalogue, Profiles] = WeakKeyDictionary()


def profiles_of(catalogue: Catalogue) -> Profiles:
    if catalogue not in _KEPT:
        _KEPT[catalogue] = _profiles(catalogue)
    return _KEPT[catalogue]


def _profiles(catalogue: Catalogue) -> Profiles:
    types = tree()
    main = catalogue.main_type
    # "Restaurant" says little, and its cuisine says more: a breakfast place opens early, and ramen is quick.
    type_ = np.where(main == types.index["amenity/restaurant"], catalogue.lead_type, main)
    zones = catalogue.zone.tolist()
    zone_numbers = {zone: number for number, zone in enumerate(dict.fromkeys(zones))}
    zone = np.fromiter(map(zone_numbers.__getitem__, zones), np.int64, len(zones))
    keys = (catalogue.schedule * np.int64(len(zone_numbers)) + zone) * len(types.ids) + type_
    _, examples, number = np.unique(keys, return_index=True, return_inverse=True)
    schedules = catalogue.schedules.values
    distinct = [
        Profile(zones[venue], schedules[catalogue.schedule[venue]], *_habits(int(type_[venue])))
        for venue in examples.tolist()
    ]
    # A category that is not understood still tells which venues are of one sort.
    by_category = np.where(catalogue.category_list > 0, len(types.ids) + catalogue.category, NO_SORT)
    return Profiles(distinct, number, np.where(main == types.index["group/other"], by_category, _sorts()[main]))


@cache
def _habits(position: int) -> tuple[tuple[bool, ...], float, bool]:
    """Give a type's typical hours, its typical stay, and whether a visit is a meal."""
    types = tree()
    id_ = types.ids[position]
    if id_ == "group/other":
        return WAKING_HOURS, USUAL_STAY_S, False
    hours = tuple((types.hours[position] >= USUALLY_OPEN).tolist())
    is_meal = types.kind_name(id_) == "food" and set(TREATS).isdisjoint(types.lineage(id_))
    return hours, min(60 * float(types.stay_minutes[position]), LONGEST_STAY_S), is_meal


@cache
def _sorts() -> Array:
    """Map each type to the broadest one above it that is no group, so that a wine bar is of one sort with any bar."""
    types = tree()

    def broadest(id_: str) -> str:
        if merged := [ONE_SORT[above] for above in types.lineage(id_) if above in ONE_SORT]:
            return merged[0]
        return next((above for above in reversed(types.lineage(id_)) if not above.startswith("group/")), id_)

    return np.array([types.index[broadest(id_)] for id_ in types.ids])
