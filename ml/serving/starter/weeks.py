"""The starter's answer for the coming weeks. Its logits are log-odds, of chances that are rough and not calibrated.

A known venue keeps part of the user's pace there. Their pace of first visits is shared out by the starter's logits.
"""

from collections.abc import Mapping

import numpy as np

from ml.arrays import Array, log_sum_exp
from ml.features.user_map import UserMap
from ml.features.weeks import BY_VISITS
from ml.serving.scorer import Candidates, Contribution, Request, Scored, Scorer
from ml.serving.starter.candidates import worth_scoring
from ml.serving.starter.crowd import Crowd
from ml.serving.starter.situation import Situation
from ml.serving.starter.weights import Starter
from ml.serving.weeks import position_bonus
from ml.serving.weeks_model import REGION_WEIGHT

# People keep up this share of their pace, and find new venues at least this often.
KEPT_PACE = 0.5
FIRST_VISITS_A_DAY = 0.05
HALF_LIFE_DAYS = 45
# With that half-life, a sum of visits stands for at most this many days.
LONGEST_MEMORY_DAYS = 65.0


class StarterWeeksScorer(Scorer):
    def __init__(self, starter: Starter, crowd: Crowd, days: float) -> None:
        self.starter = starter
        self.crowd = crowd
        self.catalogue = crowd.catalogue
        self.days = days

    def score(self, request: Request, candidates: Candidates) -> Scored:
        catalogue = self.catalogue
        situation = Situation(self.crowd, request, timed=False)
        recent = request.state.recent
        user_map = UserMap(recent, request.time) if len(recent) else None
        centre = request.position
        if user_map and not request.given_position:
            centre = catalogue.position_of(user_map.venues[user_map.weights[BY_VISITS].argmax()])
        venues, sharing = worth_scoring(situation, centre, candidates)
        if not len(venues):
            return Scored(venues, np.empty(0))

        logits = situation.score(self.starter.new, venues).astype(float)
        visits, own_rate, pull, region = np.zeros((4, len(venues)))
        pace = FIRST_VISITS_A_DAY
        if user_map:
            # The starter has read the position of a user with no history. Anyone else's list is pulled towards it.
            pull = position_bonus(catalogue, request, venues)
            region = REGION_WEIGHT * user_map.nearness(catalogue.points.take(venues, 1), request.given_position).region
            days_seen = min(LONGEST_MEMORY_DAYS, user_map.age_days[0] + 14)
            places = venues.searchsorted(user_map.venues)
            visits[places] = user_map.counts
            faded = user_map.fading(HALF_LIFE_DAYS)
            own_rate[places] = KEPT_PACE * faded**2 / (faded + 1) / days_seen
            pace += KEPT_PACE * (0.5 ** (user_map.days_since_first / HALF_LIFE_DAYS)).sum() / days_seen
        new_rate = pace * np.exp(logits - log_sum_exp(logits[sharing]))
        expected = np.clip((own_rate + new_rate) * np.exp(pull + region) * self.days, 1e-300, 30)

        def explain(chosen: Array) -> Mapping[str, Contribution]:
            found = situation.explain(self.starter.new, venues[chosen], visits[chosen] == 0)
            found["visits"] = Contribution(np.log1p(own_rate[chosen] * len(venues) / pace), visits[chosen])
            found["near"] = Contribution(found["near"].lift + pull[chosen] - pull.mean(), pull[chosen])
            return found

        visitors = self.crowd.visitors[venues]
        return Scored(
            venues, np.log(np.expm1(expected)), explain, are_log_odds=True, visitors=visitors, reads_places=True
        )
