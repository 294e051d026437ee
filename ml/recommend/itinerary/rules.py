"""What may follow what in a plan, and what makes one plan a better day than another."""

from collections.abc import Sequence

import numpy as np

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.places.types.tree import tree
from ml.recommend.itinerary.profiles import NO_SORT, profiles_of
from ml.recommend.select import Filters

# These are in logits, and were set by reading plans. The first is for each earlier stop of the same type or cuisine.
SEEN_ALREADY = 2.5
# Nobody plans a visit to a stranger's office, or to a station that they never use.
UNFAMILIAR_ERRAND = 5.0
# A day should have its meals, though a restaurant is seldom the likeliest check-in.
MEAL_DUE = 2.0
AN_HOURS_WAIT = 2.0
# A learnt stay is a gap between check-ins, which often spans a whole afternoon. It is believed only within this factor
# of the typical stay.
BELIEVABLE = 1.5


def asks_for_one_type(filters: Filters) -> bool:
    return len(filters.place_types) + len(filters.categories) == 1 or filters.matches is not None


def stay_seconds(typical: float, learnt: float | None, until_closing: float) -> float:
    is_believable = learnt and typical / BELIEVABLE <= learnt <= min(typical * BELIEVABLE, until_closing)
    return learnt // 60 * 60 if learnt and is_believable else typical


class Variety:
    """Keeps a plan from repeating itself, as far as the eligible venues and the caller's filters allow."""

    def __init__(self, catalogue: Catalogue, eligible: Array, visited: Array, filters: Filters) -> None:
        self.catalogue = catalogue
        self.sort = profiles_of(catalogue).sort
        sorts = self.sort[eligible]
        self.may_repeat = asks_for_one_type(filters) or bool((sorts == sorts[:1]).all())
        self.is_for_the_night = self.sort == tree().index["group/home"]
        self.is_typed = catalogue.main_type != tree().index["group/other"]
        self.unfamiliar_errand = catalogue.is_errand & self.is_typed
        self.unfamiliar_errand[visited] = False

    def may_follow(self, venue: int) -> Array:
        """Make a mask of the venues that may come straight after this one."""
        if self.may_repeat or self.sort[venue] == NO_SORT:
            return np.ones(len(self.sort), bool)
        return np.not_equal(self.sort, self.sort[venue])

    def costs(self, been: Sequence[int], venues: Array) -> Array:
        """Give the logits that each of `venues` loses as the stop after those in `been`."""
        lead_type = self.catalogue.lead_type
        seen = np.bincount(lead_type[[venue for venue in been if self.is_typed[venue]]], minlength=len(tree().ids))
        return (SEEN_ALREADY * seen).take(lead_type.take(venues)) + UNFAMILIAR_ERRAND * self.unfamiliar_errand.take(
            venues
        )
