"""Scoring a question: the unfamiliar venues share the probability of exploring, and each familiar one has its own."""

import numpy as np

from ml.arrays import Array, log_sum_exp
from ml.data.clock import hour_of, weekday_of
from ml.models.plus import features
from ml.models.plus.crowd import LINKS
from ml.serving.artifact import Artifact
from ml.serving.places import Places
from ml.serving.plus.candidates import Candidates, Linked, Table, tabulate
from ml.serving.plus.causes import Returns, Workings
from ml.serving.plus.context import Context, read_context
from ml.serving.plus.weights import PlusWeights
from ml.serving.scorer import Question, Scored, Scorer
from ml.serving.shortlist import Shortlist, tier_thresholds

# Up to this many active venues, all are scored.
WHOLE_CATALOGUE = 25_000
_LINKS = np.arange(LINKS)
_COVISIT_DECAY = features.covisit_decay(np.arange(features.ANCHORS, dtype=np.float32))[:, None]


class PlusScorer(Scorer):
    def __init__(self, artifact: Artifact, places: Places) -> None:
        self.weights = PlusWeights(artifact.weights)
        self.thresholds = tier_thresholds(self.weights.visitors)
        self.shortlist: Shortlist | None = None
        super().__init__(artifact, places)

    def score(self, question: Question) -> Scored:
        weights = self.weights
        context = read_context(self.weights, self.index, question)
        moves = slice(*weights.transitions.bounds[context.last_venue : context.last_venue + 2])
        onward = Linked(self.venue_of.take(weights.transitions.venue[moves]), weights.transitions.weight[moves])
        covisited = self._covisited(context.anchors)
        if self.shortlist:
            linked = np.concatenate([onward.venue, covisited.venue])
            venues, stands_for = self.shortlist.choose(question, context.familiar.venue, linked)
            candidates = self._gather(venues)
            log_count = np.log(stands_for, dtype=np.float32)
        else:
            candidates = self.whole
            log_count = np.zeros(1, np.float32)
        if not len(candidates.venue):
            return Scored(candidates.venue, np.empty(0))

        table = tabulate(weights, context, candidates, onward, covisited)
        intent = context.intent
        returns = _returns(context, candidates, table)
        direct = table.curve + table.taste
        logits = weights.exploring.score(table.values, intent.explore_context) + direct
        logits[returns.column] = -np.inf
        if len(returns.column) < len(logits):
            logits += intent.explore_logit[0] - log_sum_exp(logits + log_count)
        logits[returns.column] = weights.returning.score(returns.values, intent.return_context) + direct[returns.column]
        workings = Workings(weights, context, candidates, table, returns, onward.venue, weights.movers[moves])
        return Scored(candidates.venue, logits, workings.explain)

    def stay_seconds(self, venue: int) -> float:
        return float(self.weights.stay[self.index[venue]])

    def _covisited(self, anchors: Array) -> Linked:
        bounds, venue, weight = self.weights.covisits
        entries = bounds[anchors, None] + _LINKS
        own = entries < bounds[anchors + 1, None]
        strength = weight.take(entries) * _COVISIT_DECAY[: len(anchors)]
        return Linked(self.venue_of.take(venue.take(entries[own])), strength[own])

    def _gather(self, venue: Array) -> Candidates:
        index = self.index.take(venue)
        category = self.category_index.take(self.places.category.take(venue))
        description = np.ascontiguousarray(self.weights.description.take(index, 0).T)
        statistics = description[: len(features.STATISTICS)]
        hours = description[len(features.STATISTICS) :]
        return Candidates(venue, index, category, self.places.points.take(venue, 1), statistics, hours)

    def _embed(self, venue: Array, local: Array) -> tuple[Array, Array]:
        hour = hour_of(local).astype(int)
        weekday = weekday_of(local).astype(int)
        return self.weights.embed_venues(venue), self.weights.calendar[hour] + self.weights.calendar[24 + weekday]

    def _bind(self) -> None:
        places = self.places
        self.category_index = self.categories.indices([*places.categories.ids, None])
        # From the model's index back to the catalogue's, where one past the end stands for none.
        self.venue_of = np.full(len(self.venues) + 1, len(places))
        self.venue_of[self.index] = np.arange(len(places))
        self.venue_of[-1] = len(places)
        if len(places.open_for_business) <= WHOLE_CATALOGUE:
            self.whole = self._gather(places.open_for_business)
            self.shortlist = None
        else:
            self.shortlist = Shortlist(places, self.weights.visitors[self.index], self.thresholds, self.shortlist)


def _returns(context: Context, candidates: Candidates, table: Table) -> Returns:
    familiar = context.familiar
    column, found = candidates.columns(familiar.venue)
    entry = found.nonzero()[0]
    shared = table.values.take(column[found], 1)
    own = np.concatenate([features.squash(np, familiar.habits), familiar.recency]).take(entry, 1)
    return Returns(entry, column[found], np.concatenate([shared[: len(features.SHARED)], own, shared[-1:]]))
