"""Reasons. One is given only if its cause raised the venue's score, and the data bears its sentence out."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from ml.arrays import Array, Numbers
from ml.catalogue.catalogue import Catalogue
from ml.data.clock import HOUR, SATURDAY, hour_of, weekday_of
from ml.data.geo import walk_seconds
from ml.serving.scorer import Contribution, Request

MOST_REASONS = 3
# In logits: the cause made the venue at least a fifth more likely.
LEAST_LIFT = 0.2
OTHER_USERS = 5
OFTEN = 3
WALK_KM = 1.5
NEARBY_KM = 5.0
HOME_KM = 0.4
DAWN = 5
PARTS_OF_DAY = ("mornings", "afternoons", "evenings", "nights")
# For each hour of a Unix week: its part of the day, counted on at weekends. A night belongs to the day before.
_SINCE_DAWN = (np.arange(7 * 24) - DAWN) * HOUR
_SLOT_BY_HOUR = np.digitize(hour_of(_SINCE_DAWN), [7, 12, 17]) + len(PARTS_OF_DAY) * (
    weekday_of(_SINCE_DAWN) >= SATURDAY
)


def give_reasons(
    catalogue: Catalogue,
    request: Request,
    venues: Array,
    distances: Sequence[float | None],
    visited: Array,
    contributions: Mapping[str, Contribution],
) -> list[list[dict[str, str]]]:
    reasons: list[list[dict[str, str]]] = [[] for _ in range(len(venues))]
    if not contributions:
        return reasons
    wording = _Wording(catalogue, request, venues)
    codes = list(contributions)
    been = visited.tolist()
    lift, support = np.array(list(contributions.values()), float).transpose(1, 2, 0)
    venue, column = (lift >= LEAST_LIFT).nonzero()
    strongest_first = (-lift[venue, column]).argsort()
    venue = venue[strongest_first]
    column = column[strongest_first]
    for at, code, amount in zip(venue.tolist(), column.tolist(), support[venue, column].tolist(), strict=True):
        if len(reasons[at]) < MOST_REASONS and (
            text := wording.sentence(codes[code], at, amount, distances[at], been[at])
        ):
            reasons[at].append({"code": codes[code], "text": text})
    return reasons


class _Wording:
    def __init__(self, catalogue: Catalogue, request: Request, venues: Array) -> None:
        self.catalogue = catalogue
        self.request = request
        self.venues = venues

    def sentence(self, code: str, at: int, support: float, km: float | None, visited: bool) -> str | None:
        # A count of people may include this user.
        enough_others = support - visited >= OTHER_USERS
        match code:
            case "visits" if support >= 1:
                return "You have been here " + {1: "before", 2: "twice"}.get(round(support), f"{support:.0f} times")
            case "routine" if support >= 1 and self._visits_at_such_times[at] >= OFTEN:
                weekend, part = divmod(self._slot_now, len(PARTS_OF_DAY))
                return f"You often come here on {'weekend' if weekend else 'weekday'} {PARTS_OF_DAY[part]}"
            case "sequence" if support >= OFTEN:
                return f"You often come here after {self._previous}"
            case "near" if km is not None and km <= WALK_KM:
                minutes = round(walk_seconds(km) / 60)
                return {0: "Right where you are", 1: "1 minute's walk"}.get(minutes, f"{minutes} minutes' walk")
            case "near" if km is not None and km <= NEARBY_KM:
                return f"{km:.1f} km away"
            case "taste" if support - visited >= OFTEN and (category := self.catalogue.category_name[self.venues[at]]):
                return f"One of your usual kinds of place: {category}"
            case "home" if support <= HOME_KM:
                return "Close to a place you have been lately"
            case "after" if enough_others:
                return f"Often visited after {self._previous}"
            case "popular" if enough_others:
                return "Popular with other people"
            case "busy" if enough_others:
                return "Usually busy at this hour"
        return None

    @cached_property
    def _previous(self) -> str:
        venue = self.request.state.recent["venue"][-1] if self.request.origin is None else self.request.origin
        return str(self.catalogue.name[venue] or self.catalogue.ids[venue])

    @cached_property
    def _slot_now(self) -> int:
        return int(_slot(np.int64(self.request.time + self.request.offset)))

    @cached_property
    def _visits_at_such_times(self) -> list[int]:
        recent = self.request.state.recent
        then = recent["venue"][_slot(recent["time"].astype(np.int64) + recent["offset"]) == self._slot_now].tolist()
        return [then.count(venue) for venue in self.venues.tolist()]


def _slot(local: Numbers) -> Numbers:
    return _SLOT_BY_HOUR[local // HOUR % len(_SLOT_BY_HOUR)]
