"""Scoring a request: the unfamiliar venues share the probability of exploring, and each familiar one has its own."""

import numpy as np

from ml.arrays import Array, log_sum_exp
from ml.catalogue.catalogue import Catalogue
from ml.data.clock import hour_of, weekday_of
from ml.features import formulas
from ml.features.crowd import LINKS
from ml.serving.artifact import Artifact
from ml.serving.model_scorer import ModelScorer
from ml.serving.plus.candidates import FeatureMatrix, Linked, VenueColumns, compute_features
from ml.serving.plus.context import Context, read_context
from ml.serving.plus.explainer import Explainer, Returns
from ml.serving.plus.weights import PlusWeights
from ml.serving.scorer import Candidates, Request, Scored
from ml.serving.shortlist import Shortlist, tier_thresholds

# Up to this many active venues, all are scored.
WHOLE_CATALOGUE = 25_000
_LINKS = np.arange(LINKS)
_COVISIT_DECAY = formulas.covisit_decay(np.arange(formulas.ANCHORS, dtype=np.float32))[:, None]


class PlusScorer(ModelScorer):
    def __init__(self, artifact: Artifact, catalogue: Catalogue) -> None:
        self.weights = PlusWeights(artifact)
        self.thresholds = tier_thresholds(self.weights.visitors)
        self.shortlist: Shortlist | None = None
        super().__init__(artifact, catalogue)

    def score(self, request: Request, candidates: Candidates) -> Scored:
        weights = self.weights
        context = read_context(weights, self.index, request)
        moves = slice(*weights.transitions.bounds[context.last_venue : context.last_venue + 2])
        onward = Linked(self.venue_of.take(weights.transitions.venue[moves]), weights.transitions.weight[moves])
        covisited = self._covisited(context.anchors)
        if self.shortlist:
            linked = np.concatenate([onward.venue, covisited.venue])
            venues, stands_for = self.shortlist.choose(request, candidates, context.familiar.venue, linked)
            columns = self._gather(venues)
            log_count = np.log(np.maximum(stands_for, 1e-30), dtype=np.float32)
        else:
            columns = self.whole
            log_count = np.zeros(1, np.float32)
        if not len(columns.venue):
            return Scored(columns.venue, np.empty(0))

        intent = context.intent
        matrix = compute_features(weights, context, columns, onward, covisited)
        returns = self._returns(context, columns, matrix)
        direct = matrix.inputs.curve + matrix.taste
        logits = weights.exploring.score(matrix.values, intent.explore_context) + direct
        logits[returns.column] = -np.inf
        if len(returns.column) < len(logits):
            logits += intent.explore_logit[0] - log_sum_exp(logits + log_count)
        logits[returns.column] = weights.returning.score(returns.values, intent.return_context) + direct[returns.column]
        explainer = Explainer(weights, context, columns, matrix, returns, onward.venue, weights.movers[moves])
        return Scored(columns.venue, logits, explainer.explain)

    def stay_seconds(self, venue: int) -> float:
        return float(self.weights.stay[self.index[venue]])

    def covisited_with(self, venue: int) -> tuple[Array, Array]:
        return self._covisited(self.index[[venue]])

    def _covisited(self, anchors: Array) -> Linked:
        bounds, venue, weight = self.weights.covisits
        entries = bounds[anchors, None] + _LINKS
        own = entries < bounds[anchors + 1, None]
        strength = weight.take(entries) * _COVISIT_DECAY[: len(anchors)]
        return Linked(self.venue_of.take(venue.take(entries[own])), strength[own])

    def _gather(self, venue: Array) -> VenueColumns:
        index = self.index.take(venue)
        category = self.category_index.take(self.catalogue.category.take(venue))
        description = np.ascontiguousarray(self.weights.description.take(index, 0).T)
        statistics, hours = np.split(description, [len(self.weights.features.statistics)])
        return VenueColumns(venue, index, category, self.catalogue.points.take(venue, 1), statistics, hours)

    def _returns(self, context: Context, columns: VenueColumns, matrix: FeatureMatrix) -> Returns:
        familiar = context.familiar
        column, found = columns.find(familiar.venue)
        entry = found.nonzero()[0]
        values = matrix.values.take(column[found], 1)
        own = np.concatenate([formulas.squash(np, familiar.habits), familiar.recency]).take(entry, 1)
        common = values[: len(self.weights.features.common)]
        return Returns(entry, column[found], np.concatenate([common, own, values[-1:]]))

    def _embed(self, venue: Array, local: Array) -> tuple[Array, Array]:
        hour = hour_of(local).astype(int)
        weekday = weekday_of(local).astype(int)
        return self.weights.embed_venues(venue), self.weights.calendar[hour] + self.weights.calendar[24 + weekday]

    def _bind(self, earlier: Catalogue | None) -> None:
        catalogue = self.catalogue
        if earlier is None or len(earlier) < len(catalogue):
            # From the model's index back to the catalogue's, where one past the end stands for none.
            self.venue_of = np.full(len(self.venues) + 1, len(catalogue))
            self.venue_of[self.index] = np.arange(len(catalogue))
            self.venue_of[-1] = len(catalogue)
            self.visitors = self.weights.visitors[self.index]
        if np.count_nonzero(catalogue.active) <= WHOLE_CATALOGUE:
            self.whole = self._gather(catalogue.active_venues)
            self.shortlist = None
        else:
            self.shortlist = Shortlist(catalogue, self.visitors, self.thresholds, self.shortlist if earlier else None)
