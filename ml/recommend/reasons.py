"""Give reasons for recommendations. A reason's cause must have raised the score, and the data must bear it out."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import count
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.catalogue.resemblance import shared_label
from ml.catalogue.text import match_key
from ml.catalogue.type_lists import with_ancestors
from ml.kernels.items import visits_in_slot
from ml.places.clock import HOUR, SATURDAY, hour_of, weekday_of
from ml.places.geo import haversine_km, walk_seconds
from ml.places.types.tree import tree
from ml.places.types.words import name_of
from ml.recommend.cuisines import has_cuisine, hides_its_cuisine
from ml.recommend.privacy import visible
from ml.serving.scorer import Contribution, Request

MOST_REASONS = 3
# In logits: the cause made the venue at least a fifth more likely.
LEAST_LIFT = 0.2
OTHER_USERS = 5
OFTEN = 3
# This many meals show a taste for a cuisine, even if they were all at one restaurant.
MANY_MEALS = 10
# These are true of most of a list, so they tell a venue from its neighbours least, and come after any other reason.
COMMONPLACE = ("area", "home", "central")
WALK_KM = 1.5
NEARBY_KM = 5.0
HOME_KM = 0.4
# For this long after a check-in, the user is taken to be there still.
STILL_THERE_S = 2 * HOUR
# A venue must have this share of the origin's attributes, weighted by their rarity.
MUCH_IN_COMMON = 0.6
# A type must be this much likelier at this hour than others, as a logarithm.
TIMELY = 0.2
GOOD_RATING = 4.0
# A street must have about twice the venues of a usual one.
CENTRAL = 0.35
SAID = {
    "saved": "You saved this place",
    "ordered": "You have ordered here",
    "rated": "You rated it highly",
    "liked": "You said that you like it",
}
DAWN = 5
PARTS_OF_DAY = ("mornings", "afternoons", "evenings", "nights")
# For each hour of a Unix week: its part of the day, counted on at weekends. A night belongs to the day before.
_SINCE_DAWN = (np.arange(7 * 24) - DAWN) * HOUR
_SLOT_BY_HOUR = np.digitize(hour_of(_SINCE_DAWN), [7, 12, 17]) + len(PARTS_OF_DAY) * (
    weekday_of(_SINCE_DAWN) >= SATURDAY
)


class Listed(NamedTuple):
    """What the items show, a column each."""

    venues: Array
    categories: Sequence[tuple[str, ...]]
    distances: Sequence[float | None]
    visited: Sequence[bool]
    is_open: Sequence[bool | None]


def give_reasons(
    catalogue: Catalogue, request: Request, listed: Listed, contributions: Mapping[str, Contribution]
) -> list[list[dict[str, str]]]:
    reasons: list[list[dict[str, str]]] = [[] for _ in range(len(listed.venues))]
    if not contributions:
        return reasons
    wording = _Wording(catalogue, request, listed)
    causes = [
        ((code not in COMMONPLACE, lift), at, code, support)
        for code, (lifts, supports) in contributions.items()
        for at, lift, support in zip(count(), lifts.tolist(), supports.tolist())
        if lift >= LEAST_LIFT
    ]
    for _, at, code, support in sorted(causes, key=itemgetter(0), reverse=True):
        if len(reasons[at]) < MOST_REASONS and (text := wording.sentence(code, at, support)):
            reasons[at].append({"code": code, "text": text})
    return reasons


class _Wording:
    def __init__(self, catalogue: Catalogue, request: Request, listed: Listed) -> None:
        self.catalogue = catalogue
        self.request = request
        self.listed = listed
        recent = request.state.recent
        # A plan's earlier stops have not happened, and bear nothing out.
        self.history = recent[: len(recent) - request.planned]

    def sentence(self, code: str, at: int, support: float) -> str | None:
        listed = self.listed
        # A count of people may include this user.
        enough_others = support - listed.visited[at] >= OTHER_USERS
        match code:
            case "visits" if support >= 1:
                return "You have been here " + {1: "before", 2: "twice"}.get(round(support), f"{support:.0f} times")
            case "routine" if support >= 1 and self._visits_at_such_times[at] >= OFTEN:
                weekend, part = divmod(self._slot_now, len(PARTS_OF_DAY))
                return f"You often come here on {'weekend' if weekend else 'weekday'} {PARTS_OF_DAY[part]}"
            case "sequence" if support >= OFTEN:
                return f"You often come here after {self._previous}"
            case "near":
                return self._distance(at)
            case "taste":
                return self._usual_kind(at)
            case "home" if support <= HOME_KM and self._is_near_history(at):
                return "Close to a place you have been lately"
            case "after" if enough_others:
                return f"Often visited after {self._previous}"
            case "popular" if enough_others:
                return "Popular with other people"
            case "busy" if enough_others and listed.is_open[at] is not False:
                return "Usually busy at this hour"
            case "timely" if support >= TIMELY and listed.is_open[at] is not False:
                return "A good time for this kind of place"
            case "well_rated" if support > 0 and self.catalogue.rating[listed.venues[at]] >= GOOD_RATING:
                rating, count = self.catalogue.rating[listed.venues[at]], self.catalogue.rating_count[listed.venues[at]]
                return f"Rated {rating:.1f}" + (f" by {count:,.0f} people" if count >= 2 else "")
            case "central" if support >= CENTRAL:
                return "In an area with many places to go"
            case "area" if support <= HOME_KM and (not self.request.planned or self._is_near_history(at)):
                return self._close_to(at)
            case "like_users" if enough_others:
                return "People who go to your places also come here"
            case "saved" | "ordered" | "rated" | "liked" if support > 0:
                return SAID[code]
            case "like_liked" if support > 0:
                return "Like a place that you saved, ordered from or liked"
            case "liked_category" if support > 0:
                return f"A category that you like: {self._liked_label(at)}"
            case "same_category" if support > 0:
                return self._shared_category(at)
            case "same_attributes" if support >= MUCH_IN_COMMON:
                return f"Has much in common with {self._previous}"
            case "same_visitors" if enough_others:
                return f"People who go to {self._previous} also come here"
        return None

    def _distance(self, at: int) -> str | None:
        km = self.listed.distances[at]
        if km is None or km > NEARBY_KM:
            return None
        start = self._measured_from
        if km > WALK_KM:
            return f"{km:.1f} km from {start}" if start else f"{km:.1f} km away"
        if minutes := round(walk_seconds(km) / 60):
            walk = "1 minute's walk" if minutes == 1 else f"{minutes} minutes' walk"
            return f"{walk} from {start}" if start else walk
        if not start:
            return "Right where you are"
        return None if self.listed.venues[at] == self._last_venue else f"Next to {start}"

    @cached_property
    def _last_venue(self) -> int | None:
        return self.history.item(-1)[3] if len(self.history) else None

    @cached_property
    def _measured_from(self) -> str | None:
        """Name the place from which distances are measured, or return None if the user is there now."""
        request = self.request
        if request.planned:
            return "the stop before"
        origin = request.origin
        # A stranger who guesses where a private venue is must not be told that they are right.
        is_at_origin = origin is not None and request.given_position == self.catalogue.position_of(origin)
        if is_at_origin and visible(self.catalogue, request.state)[origin]:
            return self._previous
        if request.given_position or request.time - request.state.last_time <= STILL_THERE_S:
            return None
        return "your last check-in" if len(self.history) else "your home"

    @cached_property
    def _previous(self) -> str:
        """The venue that the list starts from."""
        request = self.request
        if request.origin is None:
            unnamed = "the stop before" if request.planned else "the place of your last check-in"
            return str(self.catalogue.name[request.state.recent["venue"][-1]] or unnamed)
        may_be_named = visible(self.catalogue, request.state)[request.origin]
        return str((may_be_named and self.catalogue.name[request.origin]) or "that place")

    def _usual_kind(self, at: int) -> str | None:
        """Name the venue's cuisine, or else its category, if the user has been to enough others of it.

        The catalogue's categories are used, because a model knows only those of the day when it was trained.
        """
        catalogue = self.catalogue
        venue = self.listed.venues[at]
        variety = catalogue.variety[venue]
        if np.count_nonzero(self._varieties_visited == variety) - self.listed.visited[at] < OFTEN:
            if not has_cuisine(catalogue, venue):
                return None
            meals = self.history["venue"]
            if np.count_nonzero((catalogue.variety[meals] == variety) & (meals != venue)) < MANY_MEALS:
                return None
        if hides_its_cuisine(catalogue, self.listed.venues[at : at + 1])[0]:
            return f"One of your usual kinds of place: {name_of(tree().ids[catalogue.lead_type[venue]])}"
        categories = self.listed.categories[at]
        return f"One of your usual kinds of place: {categories[0]}" if categories else None

    @cached_property
    def _been(self) -> Array:
        return np.unique(self.history["venue"]) if self.request.planned else self.request.state.visited

    @cached_property
    def _varieties_visited(self) -> Array:
        return self.catalogue.variety[self._been]

    def _close_to(self, at: int) -> str:
        """Name or describe the user's nearest venue, but no private one, since others may see their screen."""
        catalogue = self.catalogue
        been = self._been
        been = been[~catalogue.private[been] & (been != self.listed.venues[at])]
        km = catalogue.chords_km(catalogue.position_of(self.listed.venues[at]), been)
        if km.min(initial=np.inf) <= HOME_KM:
            nearest = been[km.argmin()]
            if name := catalogue.name[nearest]:
                return f"Close to {name}, where you have been"
            if categories := catalogue.categories_at(nearest[None])[0]:
                return f"Close to a place you have been: {categories[0]}"
        return "Close to a place you have been"

    def _is_near_history(self, at: int) -> bool:
        if not self.request.planned:
            # Beside the last check-in, the distance has said it already.
            return bool(self.request.given_position) or (self.listed.distances[at] or 0) > HOME_KM
        km = haversine_km(*self.catalogue.position_of(self.listed.venues[at]), self.history["lat"], self.history["lon"])
        return bool((km <= HOME_KM).any())

    def _liked_label(self, at: int) -> str:
        """Name the venue's own category that the user likes, or else the liked place type that it falls under."""
        preferences = self.request.preferences
        liked = set(map(match_key, preferences.liked_categories))
        if own := [name for name in self.listed.categories[at] if match_key(name) in liked]:
            return own[0]
        types = with_ancestors(self.catalogue.types_at(self.listed.venues[at : at + 1])[0])
        return next(name_of(id_) for id_ in preferences.liked_types if id_ in types)

    def _shared_category(self, at: int) -> str | None:
        assert self.request.origin is not None
        label = shared_label(self.catalogue, self.request.origin, self.listed.venues[at])
        return label and f"Same category: {label}"

    @cached_property
    def _slot_now(self) -> int:
        return int(_SLOT_BY_HOUR[int(self.request.time + self.request.offset) // HOUR % len(_SLOT_BY_HOUR)])

    @cached_property
    def _visits_at_such_times(self) -> list[int]:
        return visits_in_slot(self.history, self.listed.venues, _SLOT_BY_HOUR, self._slot_now).tolist()
