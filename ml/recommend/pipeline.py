"""Select, score, order, explain."""

import numpy as np

from ml.arrays import Array, softmax
from ml.recommend.explain import Item, explain
from ml.recommend.order import Ordering, order
from ml.recommend.select import Filters, select
from ml.serving.scorer import Candidates, Request, Scored, Scorer


def recommend(
    scorer: Scorer, request: Request, filters: Filters, ordering: Ordering, with_reasons: bool = True
) -> list[Item]:
    catalogue = scorer.catalogue
    scored, kept = score(scorer, request, ordering.candidates(select(catalogue, request, filters)))
    if not len(kept):
        return []
    venues = scored.venues[kept]
    logits = scored.logits[kept]
    listed = order(catalogue, venues, logits, ordering)
    scores = softmax(logits, listed)
    if ordering.is_by_score:
        # Ties go by id, and must not seem to rise in their last digits.
        scores = np.minimum.accumulate(scores)
    page = slice(ordering.offset, None)
    boosted = ordering.boosted(venues[listed[page]])
    return explain(catalogue, request, scored, kept[listed[page]], scores[page], boosted, with_reasons)


def score(scorer: Scorer, request: Request, candidates: Candidates) -> tuple[Scored, Array]:
    """Step two: the scores, and the positions in them of the venues that may be listed."""
    scored = scorer.score(request, candidates)
    return scored, candidates.eligible[scored.venues].nonzero()[0]
