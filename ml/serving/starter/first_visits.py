"""The starter's logits for going somewhere new, and what lies behind them."""

import numpy as np

from ml.arrays import Array
from ml.kernels.starter import NEW_FEATURES
from ml.serving.scorer import Contribution
from ml.serving.starter.situation import Situation
from ml.serving.starter.weights import Head

# Check-ins show that people do stand in a park at midnight, but nobody wants one suggested. So a venue with unknown
# hours loses this many logits, beyond what was learnt, at an hour when places of its type are shut.
SHUT_LOGITS = 3.0
# The feature `typically_open` has these values where a type is open with a chance of 0.15, and of 0.
_MOSTLY_SHUT, _SHUT = -0.8, -1.5
# A reason's lift is what a venue would lose if these features were an ordinary venue's.
_BEHIND = {
    "near": ("distance", "local_distance", "next_door", "out_of_reach"),
    "area": ("near_own", "around_own", "beside_own"),
    "timely": ("type_hour", "typically_open"),
    "taste": ("same_category", "alike_types"),
    "busy": ("own_hour",),
    "popular": ("visitors", "trend"),
    "central": ("dense_street", "dense_district"),
}
_IS_BEHIND = np.array([[name in names for names in _BEHIND.values()] for name in NEW_FEATURES])[..., None]
_ROW = {name: row for row, name in enumerate(NEW_FEATURES)}


class FirstVisits:
    def __init__(self, head: Head, situation: Situation, venues: Array) -> None:
        self.head = head
        self.situation = situation
        self.venues = venues
        self.values = situation.describe(venues)
        self._learnt = head.score(self.values, situation.context)
        shut = (_MOSTLY_SHUT - self.values[_ROW["typically_open"]]).clip(0) / (_MOSTLY_SHUT - _SHUT)
        self.logits = self._learnt - SHUT_LOGITS * shut
        if ratings := situation.crowd.ratings:
            self.logits += ratings[0][venues] + ratings[1][venues]

    def explain(self, chosen: Array) -> dict[str, Contribution]:
        situation = self.situation
        crowd = situation.crowd
        venues = self.venues[chosen]
        own = self.values[:, chosen]
        ordinary = self.values[:, :: len(self.venues) // 128 + 1].mean(1)
        varied = np.where(_IS_BEHIND, ordinary[:, None, None], own[:, None]).reshape(len(own), -1)
        lifts = self._learnt[chosen] - self.head.score(varied, situation.context).reshape(len(_BEHIND), -1)
        visitors = crowd.visitors[venues]
        support = {
            "near": own[_ROW["distance"]],
            "area": situation.km_to_own(venues),
            "timely": own[_ROW["type_hour"]],
            "taste": np.expm1(own[_ROW["same_category"]]).round(),
            "busy": visitors * (own[_ROW["own_hour"]] > 0) * crowd.popularity.came_at(situation.hour or 0, venues),
            "popular": visitors,
            "central": own[_ROW["dense_street"]],
        }
        found = {code: Contribution(lift, support[code]) for code, lift in zip(_BEHIND, lifts, strict=True)}
        if ratings := crowd.ratings:
            found["well_rated"] = Contribution(ratings[0][venues] + ratings[1][venues], ratings[0][venues])
        return found
