"""Venues like one: by their categories, their attributes and the visitors that they share, then near and popular."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ml.arrays import Array, mask_of
from ml.catalogue.areas import around
from ml.catalogue.catalogue import Catalogue
from ml.places.kinds import KINDS
from ml.serving.popularity import FEWEST_PEOPLE, Popularity
from ml.serving.scorer import Candidates, Contribution, Request, Scored, Scorer
from ml.serving.shortlist import ALL_ELIGIBLE, LONGEST_LIST

# In logits. The first three are set so that a list looks like its venue; the rest were chosen on validation rows.
WEIGHTS = {"category": 4.5, "kind": 2.0, "attributes": 2.0, "visitors": 1.0, "near": 0.7, "popular": 1.0}
NEAR_KM = 0.5


class SharedVisitors(NamedTuple):
    """Of some of the origin's visitors, how many have been to each other venue."""

    sampled: int = 0
    venue: Array = np.empty(0, int)
    people: Array = np.empty(0, int)


class SimilarScorer(Scorer):
    def __init__(
        self, catalogue: Catalogue, popularity: Popularity, shared: SharedVisitors, attributes: Mapping[str, Any]
    ) -> None:
        self.catalogue = catalogue
        self.popularity = popularity.of_crowds(FEWEST_PEOPLE)
        enough = shared.people >= FEWEST_PEOPLE
        self.shared = SharedVisitors(shared.sampled, shared.venue[enough], shared.people[enough])
        self.attributes = attributes

    def score(self, request: Request, candidates: Candidates) -> Scored:
        catalogue = self.catalogue
        origin = request.origin
        assert origin is not None
        [names] = catalogue.categories_at(np.array([origin]))
        has_each = [catalogue.terms.of_categories([name]) for name in names]
        same_kind = catalogue.kind == catalogue.kind[origin]
        if KINDS[catalogue.kind[origin]] == "other":
            same_kind[:] = False
        venues = self._shortlist(request, candidates, [*has_each, same_kind])

        people = np.zeros(len(catalogue))
        people[self.shared.venue] = self.shared.people
        people = people[venues]
        visitors = np.maximum(self.popularity.visitors(venues), people)
        cosine = people / np.sqrt(np.maximum(self.shared.sampled * visitors, 1))
        km = catalogue.chords_km(request.position, venues) if request.position else np.zeros(len(venues))
        in_common = self._categories_in_common(has_each, venues)
        alike = catalogue.terms.sharing(self.attributes, venues)
        terms = {
            "category": in_common,
            "kind": same_kind[venues],
            "attributes": alike,
            "visitors": np.log1p(20 * cosine),
            "near": -np.log(NEAR_KM + km.astype(float)),
            "popular": np.log1p(visitors),
        }
        terms = {name: WEIGHTS[name] * values for name, values in terms.items()}

        def explain(chosen: Array) -> Mapping[str, Contribution]:
            return {
                "same_category": Contribution(terms["category"][chosen], in_common[chosen]),
                "same_attributes": Contribution(terms["attributes"][chosen], alike[chosen]),
                "same_visitors": Contribution(terms["visitors"][chosen], people[chosen]),
                "near": Contribution(terms["near"][chosen] - terms["near"].mean(), km[chosen]),
                "popular": Contribution(terms["popular"][chosen] - terms["popular"].mean(), visitors[chosen]),
            }

        return Scored(venues, np.sum(list(terms.values()), 0), explain)

    def _shortlist(self, request: Request, candidates: Candidates, alike: list[Array]) -> Array:
        eligible = candidates.eligible
        if not request.position or np.count_nonzero(eligible) <= ALL_ELIGIBLE:
            return eligible.nonzero()[0]
        parts = [eligible, *candidates.favoured, *(eligible & mask for mask in alike)]
        near = [around(self.catalogue, request.position, part, LONGEST_LIST) for part in parts]
        return (mask_of(np.concatenate([self.shared.venue, *near]), len(eligible)) & eligible).nonzero()[0]

    @staticmethod
    def _categories_in_common(has_each: list[Array], venues: Array) -> Array:
        """Measure the share of the origin's categories that each venue has, from 0 to 1.

        A rare category counts for more: sharing "Ramen" says more than sharing "Restaurant".
        """
        if not has_each:
            return np.zeros(len(venues))
        rarity = np.array([np.log1p(len(mask) / max(int(np.count_nonzero(mask)), 1)) for mask in has_each])
        return rarity @ np.array([mask[venues] for mask in has_each]) / rarity.sum()
