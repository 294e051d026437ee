"""Serving `cara-plus`. Mirrors `ml.models.plus.scoring`, and a test ties the two."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ml.arrays import Array, log_sum_exp
from ml.data.clock import hour_of, weekday_of
from ml.data.geo import haversine_km, to_points
from ml.models.plus import features
from ml.models.plus.crowd import LINKS
from ml.serving.artifact import Artifact
from ml.serving.familiar import familiar_venues
from ml.serving.places import Places
from ml.serving.plus_weights import Head, PlusWeights, chunks
from ml.serving.scorer import Cause, Question, Scored, Scorer
from ml.serving.shortlist import Shortlist

# A user who gives a position is taken to be about to set off from it, however long ago they last checked in.
TRAVEL_GAP_S = 1_800.0
# Given a position farther than this from their last venue, what follows that venue says nothing.
STILL_THERE_KM = 0.3
# Up to this many active venues, all are scored.
WHOLE_CATALOGUE = 25_000
_STATISTICS, _SHARED = len(features.STATISTICS), len(features.SHARED)
_CURVE, _DISTANCE, _OWN_HOURS, _TRANSITIONS, _CATEGORY_SHARE, _CATEGORY_HOUR, _COVISITS, _HOME = range(
    _STATISTICS, _SHARED + 2
)
_GAP_BINS, _WEEKDAYS = np.arange(features.GAP_BINS, dtype=np.float32), np.eye(7, dtype=np.float32)
_LINKS = np.arange(LINKS)
_COVISIT_DECAY = features.covisit_decay(np.arange(features.ANCHORS, dtype=np.float32))[:, None]
_CAUSES = {
    "visits": (*features.COUNTS, *features.ROUTINE, *features.SEQUENCE),
    "routine": features.ROUTINE,
    "sequence": features.SEQUENCE[:4],
    "near": ("curve", "distance"),
    "after": ("transitions",),
    "taste": ("category_share", "category_hour"),
    "home": features.HOME,
    "popular": ("visitors", "crowd_visits", "trend"),
    "busy": ("own_hours",),
}
# [feature, 1 + cause, 1]: the features that each cause is made of, after a first column that takes nothing away.
_RETURN_CAUSES, _EXPLORE_CAUSES = (
    np.array([[name in cause for cause in ((), *_CAUSES.values())] for name in (*names, "ones")])[..., None]
    for names in (features.RETURN, features.EXPLORE)
)
_ORDINARY_SAMPLE = 64
# For anchors farther off than this, rounding can take a squared distance below zero.
_EXACT_KM2 = 60**2


class Candidates(NamedTuple):
    """What depends on the venues alone, [..., n]."""

    venue: Array
    in_model: Array
    category: Array
    point: Array
    statistics: Array
    hours: Array


class PlusScorer(Scorer):
    def __init__(self, artifact: Artifact, places: Places) -> None:
        self.weights = PlusWeights(artifact.weights)
        self.shortlist: Shortlist | None = None
        super().__init__(artifact, places)

    def score(self, question: Question) -> Scored:
        return _Scoring(self, question).scored()

    def stay_seconds(self, venue: int) -> float:
        return float(self.weights.stay[self.index[venue]])

    def gather(self, venue: Array) -> Candidates:
        index = self.index.take(venue)
        description = np.ascontiguousarray(self.weights.description.take(index, 0).T)
        category = self.category_index.take(self.places.category.take(venue))
        return Candidates(
            venue,
            index,
            category,
            self.places.points.take(venue, 1),
            description[:_STATISTICS],
            description[_STATISTICS:],
        )

    def _embed(self, venue: Array, local: Array) -> tuple[Array, Array]:
        calendar = self.weights.calendar
        return self.weights.embed_venues(venue), calendar[hour_of(local).astype(int)] + calendar[
            24 + weekday_of(local).astype(int)
        ]

    def _bind(self) -> None:
        places = self.places
        self.category_index = self.categories.indices([*places.categories.ids, None])
        # From the model's index back to the catalogue's, where one past the end stands for none.
        self.venue_of = np.full(len(self.venues) + 1, len(places))
        self.venue_of[self.index] = np.arange(len(places))
        self.venue_of[-1] = len(places)
        if len(places.open_for_business) <= WHOLE_CATALOGUE:
            self.whole, self.shortlist = self.gather(places.open_for_business), None
        else:
            self.shortlist = Shortlist(places, self.weights.visitors[self.index], self.shortlist)


class _Scoring:
    """One question. Its arrays are kept, to explain the few venues that are shown."""

    def __init__(self, scorer: PlusScorer, question: Question) -> None:
        self.scorer, self.question = scorer, question
        weights, recent, position = scorer.weights, question.state.recent, question.position
        index = scorer.index[recent["venue"]]
        at_last_venue = len(recent) > 0 and (
            question.given_position is None
            or haversine_km(*question.given_position, recent["lat"][-1], recent["lon"][-1]) <= STILL_THERE_KM
        )
        self.last_venue = index[-1] if at_last_venue else scorer.venues.unknown
        self.origin = to_points(*(position or (0.0, 0.0)))
        self.familiar = familiar_venues(question, self.origin, weights.category[index], at_last_venue)
        self.familiar_index = scorer.index[self.familiar.venue]

        category, categories = weights.category[self.familiar_index], len(weights.category_in)
        self.by_category = np.array(
            [
                np.bincount(category, minlength=categories),
                np.bincount(category, np.sqrt(self.familiar.habits[features.HOUR]), categories),
            ],
            np.float32,
        )
        self.by_category[:, -1] = 0
        local = np.float64(question.time + question.offset)
        self.clock = np.array(features.clock_basis(np, hour_of(local), weekday_of(local)), np.float32)
        self.intent = weights.intent(self._context_inputs(int(weekday_of(local))))

    def _context_inputs(self, weekday: int) -> Array:
        weights, question, venues = self.scorer.weights, self.question, len(self.familiar.venue)
        described = weights.description[self.familiar_index].sum(0)
        profile = (self.by_category[0] @ weights.category_in + described @ weights.describe) * (2 / (venues + 2))
        gap = TRAVEL_GAP_S if question.given_position else question.time - question.state.last_time if venues else 0.0
        extent = 0.5 * features.squash(np, np.concatenate([[venues], self.familiar.habits.sum(1)]))
        last_venue = weights.embed_venues(np.array([self.last_venue]))[0]
        situation = self.clock, _WEEKDAYS[weekday], features.gap_bins(features.gap_level(np, gap), _GAP_BINS), extent
        return np.concatenate([question.state.hidden, last_venue, profile, *situation], dtype=np.float32)

    def scored(self) -> Scored:
        scorer, weights, familiar = self.scorer, self.scorer.weights, self.familiar
        anchors = self.familiar_index[: features.ANCHORS]
        self.moves = slice(*weights.transitions.bounds[self.last_venue : self.last_venue + 2])
        self.onward = scorer.venue_of.take(weights.transitions.venue[self.moves])
        entries = weights.covisits.bounds[anchors, None] + _LINKS
        own = entries < weights.covisits.bounds[anchors + 1, None]
        covisited = scorer.venue_of.take(weights.covisits.venue.take(entries[own]))
        if scorer.shortlist:
            candidates = scorer.gather(
                scorer.shortlist.choose(self.question, familiar.venue, np.concatenate([self.onward, covisited]))
            )
        else:
            candidates = scorer.whole
        if not len(candidates.venue):
            return Scored(candidates.venue, np.empty(0))
        self.candidates = candidates

        self.values = values = np.empty((len(features.EXPLORE) + 1, len(candidates.venue)), np.float32)
        values[:_STATISTICS], values[-1] = candidates.statistics, 1
        direct = self._fill_place(values) + self._fill_taste(values)
        self._fill_links(values[_TRANSITIONS], self.onward, weights.transitions.weight[self.moves])
        self._fill_links(
            values[_COVISITS], covisited, (weights.covisits.weight.take(entries) * _COVISIT_DECAY[: len(anchors)])[own]
        )
        logits = weights.exploring.score(values, self.intent.explore_context) + direct

        column, found = self._columns(familiar.venue)
        self.entry, self.column = found.nonzero()[0], column[found]
        logits[self.column] = -np.inf
        if len(self.column) < len(logits):
            logits += self.intent.explore_logit[0] - log_sum_exp(logits)
        own = np.concatenate([features.squash(np, familiar.habits), familiar.recency]).take(self.entry, 1)
        shared = values.take(self.column, 1)
        self.return_values = np.concatenate([shared[:_SHARED], own, shared[-1:]])
        logits[self.column] = (
            weights.returning.score(self.return_values, self.intent.return_context) + direct[self.column]
        )
        return Scored(candidates.venue, logits, self.explain)

    def _columns(self, venues: Array) -> tuple[Array, Array]:
        """Where these venues stand among the candidates, and whether they do."""
        if self.scorer.shortlist is None and len(self.candidates.venue) == len(self.scorer.places):
            return venues, venues < len(self.scorer.places)
        column = self.candidates.venue.searchsorted(venues)
        return column, self.candidates.venue.take(column, mode="clip") == venues

    def _fill_place(self, values: Array) -> Array:
        """Distance and home ground. Returns the distance curve."""
        # Rows: x, y and z from the user's position, their squared length, and ones.
        place = np.empty((5, values.shape[1]), np.float32)
        np.subtract(self.candidates.point, self.origin[:, None], out=place[:3])
        place[3], place[4] = np.einsum("ij,ij->j", place[:3], place[:3]), 1
        point = self.familiar.point[:, : features.ANCHORS]
        anchor = np.empty((5, point.shape[1]), np.float32)
        anchor[:3], anchor[3], anchor[4] = (
            -2 * point,
            1,
            np.einsum("ij,ij->j", point, point) + features.HOME_SOFTENING_KM2,
        )
        pull = np.sqrt(self.familiar.habits[[features.VISITS, features.HOUR, features.WEEK], : features.ANCHORS])
        inexact = anchor[4].max(initial=0) > _EXACT_KM2
        for part in chunks(values.shape[1]):
            softened = anchor.T @ place[:, part]
            if inexact:
                softened.clip(features.HOME_SOFTENING_KM2, np.inf, out=softened)
            values[_HOME:-1, part] = pull @ np.divide(1, softened, out=softened)
        values[_HOME:-1] = features.home(np, values[_HOME:-1])

        self.curve: Array = np.zeros(values.shape[1], np.float32)
        values[_CURVE] = values[_DISTANCE] = 0
        if self.question.position:
            knot, fall = features.knot_position(np, np.sqrt(place[3])), np.logaddexp(0, self.intent.slopes)
            segment = knot.astype(np.intp)
            intercept = 2 - fall.cumsum() + fall * (1 + _GAP_BINS[: len(fall)])
            self.curve = intercept.take(segment) - fall.take(segment) * knot
            values[_CURVE], values[_DISTANCE] = features.curve_feature(self.curve), features.distance_feature(knot)
        return self.curve

    def _fill_taste(self, values: Array) -> Array:
        """Hours and categories. Returns the query's taste for each."""
        category = self.candidates.category
        lift, hours_taste = np.array([self.clock, self.intent.hours_taste]) @ self.candidates.hours
        values[_OWN_HOURS] = features.own_hours(np, lift)
        values[_CATEGORY_SHARE:_COVISITS] = features.squash(np, self.by_category).take(category, 1)
        return hours_taste + (self.scorer.weights.category_out @ self.intent.category_taste).take(category)

    def _fill_links(self, row: Array, venues: Array, weight: Array) -> None:
        column, found = self._columns(venues)
        column = column[found]
        row[:] = 0
        np.add.at(row, column, weight[found])
        row[column] = features.squash(np, row[column])

    def explain(self, chosen: Array) -> Mapping[str, Cause]:
        """A cause's lift is how far the score falls when its features are set to those of an ordinary venue."""
        weights, familiar, venue = self.scorer.weights, self.familiar, self.candidates.venue[chosen]
        sample = slice(None, None, self.values.shape[1] // _ORDINARY_SAMPLE + 1)
        sampled = self.values[:, sample]
        ordinary = sampled.sum(1) / sampled.shape[1]
        ordinary[_OWN_HOURS:_HOME] = 0
        returning, slot = (self.column == chosen[:, None]).nonzero()
        lifts = _lifts(
            weights.exploring, self.values.take(chosen, 1), self.intent.explore_context, _EXPLORE_CAUSES, ordinary
        )
        ordinary = np.concatenate([ordinary[:_SHARED], np.zeros(len(self.return_values) - _SHARED, np.float32)])
        lifts[:, returning] = _lifts(
            weights.returning, self.return_values.take(slot, 1), self.intent.return_context, _RETURN_CAUSES, ordinary
        )
        lift = dict(zip(_CAUSES, lifts, strict=True))
        lift["near"] += self.curve[chosen] - self.curve[sample].sum() / sampled.shape[1]

        habits = np.zeros((len(features.HABITS), len(chosen)), np.float32)
        habits[:, returning] = familiar.habits.take(self.entry[slot], 1)
        apart = (self.candidates.point.take(chosen, 1) - self.origin[:, None])[..., None] - familiar.point[
            :, None, : features.ANCHORS
        ]
        visitors = weights.visitors[self.candidates.in_model[chosen]]
        support = {
            "visits": habits[features.VISITS],
            "routine": habits[features.HOUR],
            "sequence": habits[features.FOLLOWED],
            "near": self.curve[chosen],
            "after": (self.onward == venue[:, None]) @ weights.movers[self.moves],
            "taste": self.by_category[0, self.candidates.category[chosen]],
            "home": np.sqrt(np.einsum("ijk,ijk->jk", apart, apart).min(1, initial=np.inf)),
            "popular": visitors,
            "busy": visitors * (self.values[_OWN_HOURS, chosen] > 0),
        }
        return {code: Cause(lift[code], support[code]) for code in _CAUSES}


def _lifts(head: Head, values: Array, context: Array, causes: Array, ordinary: Array) -> Array:
    """[causes, n]."""
    varied = np.where(causes, ordinary[:, None, None], values[:, None])
    scores = head.score(varied.reshape(len(varied), -1), context).reshape(varied.shape[1:])
    return scores[0] - scores[1:]
