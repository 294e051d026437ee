"""Venues like one: by their types, categories and traits and the visitors that they share, then near and popular."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ml.arrays import Array, mask_of
from ml.catalogue.areas import around, in_disc
from ml.catalogue.catalogue import Catalogue, Position
from ml.catalogue.resemblance import share_in_common, type_likeness
from ml.catalogue.traits import holders_of_traits
from ml.places.types.tree import tree
from ml.serving.popularity import FEWEST_PEOPLE, Popularity
from ml.serving.scorer import Candidates, Contribution, Request, Scored, Scorer
from ml.serving.shortlist import ALL_ELIGIBLE, LONGEST_LIST

# In logits. The first four are set so that a list looks like its venue; the rest were chosen on validation rows.
WEIGHTS = {
    "type": 4.0, "same_type": 1.5, "category": 1.0, "attributes": 1.5, "visitors": 1.0, "near": 0.7, "in_town": 0.0,
    "popular": 1.0,
}  # fmt: skip
# Where the origin's category is not understood, sharing it is all that can be known of sharing a type.
UNTYPED_WEIGHTS = WEIGHTS | {"category": 6.0}
# With no category either, the neighbours are of every sort, and what the same people like is a better guide.
BARE_WEIGHTS = WEIGHTS | {"visitors": 0.5, "near": 0.02, "in_town": 2.0}
NEAR_KM = 0.5
# Even where nearness hardly counts, the favourites of another city must not lead.
TOWN_KM = 30.0
# A shortlist holds up to this many of the most visited venues in town, beside the nearest.
FAVOURITES = 500
# One trait in common is not "much", even if it is the origin's only one.
FEWEST_TRAITS = 2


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
        self.popularity = popularity.of_crowds
        enough = shared.people >= FEWEST_PEOPLE
        self.shared = SharedVisitors(shared.sampled, shared.venue[enough], shared.people[enough])
        self.attributes = attributes

    def score(self, request: Request, candidates: Candidates) -> Scored:
        catalogue = self.catalogue
        origin = request.origin
        assert origin is not None
        # A list of venues like a private one would tell a stranger what it is, even with no reasons.
        is_secret = catalogue.private[origin] and not request.state.has_visited(np.array([origin]))[0]
        names = () if is_secret else catalogue.categories_at(np.array([origin]))[0]
        lineage = tree().lineage(tree().ids[catalogue.lead_type[origin]])
        is_typed = not is_secret and lineage != ("group/other",)
        of_categories = [catalogue.terms.of_categories([name]) for name in names]
        of_types = [catalogue.of_types((id_,)) for id_ in lineage if is_typed]
        venues = self._shortlist(request, candidates, [*of_categories, *of_types])

        nothing = np.zeros(len(venues))
        people = np.zeros(len(catalogue))
        people[self.shared.venue] = self.shared.people
        people = people[venues]
        visitors = np.maximum(self.popularity.visitors(venues), people)
        cosine = people / np.sqrt(np.maximum(self.shared.sampled * visitors, 1))
        km = catalogue.chords_km(request.position, venues) if request.position else nothing
        traits = holders_of_traits(catalogue, origin, {} if is_secret else self.attributes)
        alike, traits_shared = share_in_common(catalogue, traits, venues)
        terms = {
            "type": type_likeness(catalogue, origin, venues) if is_typed else nothing,
            "same_type": of_types[0][venues] if is_typed else nothing,
            "category": share_in_common(catalogue, of_categories, venues)[0],
            "attributes": alike,
            "visitors": np.log1p(20 * cosine),
            "near": -np.log(NEAR_KM + km.astype(float)),
            "in_town": -np.log(np.maximum(km / TOWN_KM, 1)),
            "popular": np.log1p(visitors),
        }
        weights = BARE_WEIGHTS
        if is_typed or names:
            # A root of the tree, such as "food", says less than the category that it was guessed from.
            weights = WEIGHTS if len(lineage) > 1 else UNTYPED_WEIGHTS
        terms = {name: weights[name] * values for name, values in terms.items()}

        def explain(chosen: Array) -> Mapping[str, Contribution]:
            of_its_sort = terms["type"][chosen] + terms["same_type"][chosen] + terms["category"][chosen]
            in_common = alike[chosen] * (traits_shared[chosen] >= FEWEST_TRAITS)
            return {
                "same_category": Contribution(of_its_sort, of_its_sort),
                "same_attributes": Contribution(terms["attributes"][chosen], in_common),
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
        chosen = np.concatenate([self.shared.venue, self._favourites(request.position, eligible), *near])
        return (mask_of(chosen, len(eligible)) & eligible).nonzero()[0]

    def _favourites(self, position: Position, among: Array) -> Array:
        venues = in_disc(self.catalogue, position, TOWN_KM, among)
        visitors = self.popularity.visitors(venues)
        too_few = np.partition(visitors, -FAVOURITES)[-FAVOURITES] if len(venues) > FAVOURITES else 0
        return venues[visitors > too_few]
