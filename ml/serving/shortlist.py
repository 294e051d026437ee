"""Choosing the venues worth scoring, when the catalogue is larger than a city's."""

import numpy as np

from ml.arrays import Array, mask_of, run_starts
from ml.catalogue.areas import around
from ml.catalogue.catalogue import Catalogue, Position
from ml.places.geo import to_points
from ml.serving.nearest import Nearest
from ml.serving.scorer import Candidates, Request

# The more popular a venue, the farther people go for it. Each tier is the most visited share of the catalogue, with
# how many of those nearest to the position are taken, and how many nearest to each of the user's recent venues.
TIERS = ((1.0, 600, 48), (0.1, 800, 24), (0.01, 300, 0))
ANCHORS = 32
MOST_POPULAR = 1_200
# The venues left out still take a share of the probability, which is estimated from every n-th venue: for each n, how
# many are taken nearest to the position, and to each recent venue. Each n divides the next.
SAMPLES = ((32, 256, 16), (256, 128, 0), (4_096, 256, 0))
# Up to this many eligible venues, all are scored.
ALL_ELIGIBLE = 12_000
# A mask with fewer than one venue in this many is too sparse to look for in the tree.
SPARSE = 80
# A list can be paged to this depth.
LONGEST_LIST = 2_000


def tier_thresholds(visitors: Array) -> list[float]:
    """Return the fewest visitors that a venue needs for each tier.

    They come from the model's venues, so that adding a venue to the catalogue moves no other between tiers.
    """
    return [max(float(np.quantile(visitors, 1 - share)), 1) if share < 1 else 0 for share, *_ in TIERS]


class Shortlist:
    def __init__(
        self, catalogue: Catalogue, visitors: Array, thresholds: list[float], earlier: "Shortlist | None"
    ) -> None:
        self.catalogue = catalogue
        # A private venue must neither take a public one's place, nor shift which ones are sampled.
        self._is_public = catalogue.active & ~catalogue.private
        members = [self._is_public & (visitors >= least) for least in thresholds]
        # Closed venues keep their turn, so that closing one leaves the rest of each sample as it was.
        in_turn = np.flatnonzero(~catalogue.private)
        members += [mask_of(in_turn[::stride], len(catalogue)) & catalogue.active for stride, *_ in SAMPLES]
        trees = Nearest.each(catalogue, members, [*earlier.tiers, *earlier.samples] if earlier else None)
        self.tiers: list[Nearest] = trees[: len(TIERS)]
        self.samples: list[Nearest] = trees[len(TIERS) :]
        top_tier = self.tiers[-1].members.nonzero()[0]
        self.by_popularity = top_tier[np.argsort(-visitors[top_tier], kind="stable")]
        self.most_popular = self.by_popularity[:MOST_POPULAR]

    def choose(self, request: Request, candidates: Candidates, familiar: Array, linked: Array) -> tuple[Array, Array]:
        """Return the venues to score, ascending, and how many venues each stands for in the chance of exploring.

        That chance is shared by all public venues, eligible or not. So the venues that estimate it are the same
        under every filter, and those that are there only because they are eligible stand for none.
        """
        centre = request.position or self._usual_position()
        eligible = candidates.eligible
        is_few = np.count_nonzero(eligible) <= ALL_ELIGIBLE
        if is_few and not eligible[familiar].any():
            # With no return to weigh them against, the new venues' shares alone decide.
            venues = eligible.nonzero()[0]
            return venues, np.ones(len(venues))

        likely, stands_for = self._likely(request, centre, familiar, linked)
        if is_few:
            more = [eligible.nonzero()[0]]
        else:
            short = [part for part in (eligible, *candidates.favoured) if part[likely].sum() < LONGEST_LIST]
            more = [self._around(centre, part) for part in short]
            more += [self.by_popularity[part[self.by_popularity]][: MOST_POPULAR // 4] for part in short]
        if not more:
            return likely, stands_for
        venues = np.sort(np.concatenate([likely, *more]))
        venues = venues[run_starts(venues)]
        counts = np.zeros(len(venues))
        counts[venues.searchsorted(likely)] = stands_for
        return venues, counts

    def _around(self, centre: Position, part: Array) -> Array:
        """Find enough of a mask's venues near the centre. The tree is quicker, unless the mask skips nearly all."""
        if np.count_nonzero(part) * SPARSE < len(self.catalogue.public_venues):
            return around(self.catalogue, centre, part, LONGEST_LIST)
        return self.tiers[0].among(to_points(*centre)[None], part, LONGEST_LIST)

    def _usual_position(self) -> Position:
        return self.catalogue.position_of(self.most_popular[0]) if len(self.most_popular) else (0.0, 0.0)

    def _likely(self, request: Request, centre: Position, familiar: Array, linked: Array) -> tuple[Array, Array]:
        """Choose the visited, linked, near and popular venues, and a sample of the rest, with their weights."""
        visited = request.state.visited
        here = to_points(*centre)[None]
        anchors = self.catalogue.points[:, familiar[:ANCHORS]].T
        # One past the last venue stands for one that the catalogue lacks.
        linked = linked[linked < len(self.catalogue)]
        chosen = [visited, linked[self._is_public[linked]], self.most_popular[: 50 if request.position else None]]
        for tier, (_, near_here, near_anchor) in zip(self.tiers, TIERS, strict=True):
            chosen += [tier.to(here, near_here + len(visited) * (tier is self.tiers[0])), tier.to(anchors, near_anchor)]
        # The keys end in the stride, so after sorting a venue's first entry is from the finest sample that holds it.
        keys = [np.concatenate(chosen, dtype=np.int64) << 16 | 1]
        for sample, (stride, near_here, near_anchor) in zip(self.samples, SAMPLES, strict=True):
            keys += [sample.to(here, near_here) << 16 | stride, sample.to(anchors, near_anchor) << 16 | stride]
        ordered = np.sort(np.concatenate(keys))
        ordered = ordered[run_starts(ordered >> 16) & self.catalogue.active[ordered >> 16]]
        return ordered >> 16, ordered & 0xFFFF
