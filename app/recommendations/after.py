"""Where people go next from a venue, straight from the stored check-ins."""

import time
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection, bindparam, select, tuple_

from app.db.tables import checkins
from app.recommendations.asking import Asking, wanted_categories
from app.recommendations.schemas import AfterQuery
from app.service import Service
from app.state.states import Standing
from app.venues.store import unknown_venue
from ml.arrays import Array, log_sum_exp
from ml.data.clock import HOUR, hour_of, utc_offset
from ml.serving.fallback import near_hour, score_fallback
from ml.serving.scorer import Cause, Question, Scored
from ml.serving.state import UserState

DEPARTURES = 2_000
SOON_S = 6 * HOUR
# What is merely near and popular fills the list, and all of it weighs less than the weakest real transition.
FILLER_WEIGHT = 0.05

_left = (
    select(*checkins.c["user_key", "time", "arrival"])
    .where(checkins.c.venue_key == bindparam("venue"), checkins.c.time <= bindparam("until"))
    .order_by(checkins.c.time.desc())
    .limit(DEPARTURES)
    .subquery()
)
_later = checkins.alias()
_following = (
    select(_later.c.arrival)
    .where(
        _later.c.user_key == _left.c.user_key,
        _later.c.time >= _left.c.time,
        tuple_(_later.c.time, _later.c.arrival) > tuple_(_left.c.time, _left.c.arrival),
    )
    .order_by(_later.c.time, _later.c.arrival)
    .limit(1)
    .correlate(_left)
    .scalar_subquery()
)
_MOVES = (
    select(*checkins.c["venue_key", "user_key", "time", "utc_offset"], checkins.c.time - _left.c.time)
    .join_from(_left, checkins, checkins.c.arrival == _following)
    .where(checkins.c.time <= bindparam("until"))
)


def _moves_from(connection: Connection, venue: int, until: float) -> Array:
    rows = connection.execute(_MOVES, {"venue": venue, "until": round(until * 1e6)})
    return np.array([tuple(row) for row in rows], np.int64).reshape(-1, 5)


def ask_after(service: Service, query: AfterQuery, standing: Standing) -> Asking:
    catalogue = standing.view.catalogue
    if not (keys := catalogue.keys([query.venue])):
        raise unknown_venue(query.venue, "venue")
    [origin] = keys
    when = time.time() if query.time is None else query.time
    question = Question(
        user=None,
        state=standing.state,
        time=when,
        offset=utc_offset(catalogue.zone[origin], when),
        given_position=query.position() or (float(catalogue.lat[origin]), float(catalogue.lon[origin])),
        leaving=origin,
        categories=wanted_categories(catalogue, query),
    )
    moves = service.database.read(_moves_from, origin, when)
    venue, user, arrived, offset, gap = moves[moves[:, 0] < len(catalogue)].T
    weight = np.where(gap <= SOON_S * 1e6, 1.0, 0.2) * (
        0.3 + near_hour(hour_of(arrived / 1e6 + offset) - hour_of(when + question.offset))
    )
    # By the square root of each person's moves, so that one commuter does not outvote a crowd.
    pairs, pair = np.unique(np.stack([venue, user], 1), axis=0, return_inverse=True)
    went = np.bincount(pairs[:, 0], np.sqrt(np.bincount(pair.ravel(), weight)), len(catalogue))
    people = np.bincount(pairs[:, 0], minlength=len(catalogue))
    popularity = service.popularity.current()

    def score(asked: Question) -> Scored:
        filler = score_fallback(catalogue, popularity, replace(asked, state=UserState.empty(0)))
        others = (filler.venues != origin).nonzero()[0]
        venues = filler.venues[others]
        if not len(venues):
            return Scored(venues, np.empty(0))
        base = FILLER_WEIGHT * np.exp(filler.logits[others] - log_sum_exp(filler.logits))
        total = went[venues] + base

        def explain(chosen: Array) -> Mapping[str, Cause]:
            share = base[chosen] / total[chosen]
            causes = {
                code: Cause(cause.lift * share, cause.support) for code, cause in filler.explain(others[chosen]).items()
            }
            return {**causes, "after": Cause(-np.log(share), people[venues[chosen]])}

        return Scored(venues, np.log(total), explain)

    return Asking(standing, question, score, "transitions")
