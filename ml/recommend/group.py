"""Part of step two: one list for a user and their companions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ml.arrays import Array, log_sum_exp, mask_of, top
from ml.budget import check_budget
from ml.recommend.order import TIE
from ml.recommend.personalise import score_personally
from ml.serving.scorer import Candidates, Request, Scored, Scorer
from ml.serving.shortlist import ALL_ELIGIBLE, LONGEST_LIST

# A venue loses logits once it is in the lower half of anyone's order, and this many at the very bottom.
MISERY = 30.0


def score_together(scorer: Scorer, request: Request, candidates: Candidates) -> Scored:
    """Score venues for a whole group. The reasons given are only those of the user who asked."""
    own = score_personally(scorer, request, candidates)
    # For the next visit, all start from the user's position. For the coming weeks, each has their own area.
    position = request.given_position if own.are_log_odds else request.position
    others = [
        replace(
            companion,
            time=request.time,
            offset=request.offset,
            given_position=position,
            origin=request.origin,
            suggest=request.suggest,
        )
        for companion in request.companions
    ]
    everyone = [own, *(_score_one(scorer, other, candidates) for other in others)]
    eligible = candidates.eligible
    if any(np.count_nonzero(eligible[each.venues]) < np.count_nonzero(eligible) for each in everyone):
        # Their shortlists differ, so all of them score the best of each.
        eligible = _best_of_each(everyone, candidates)
        everyone = [_score_one(scorer, each, Candidates(eligible)) for each in (request, *others)]
    own = everyone[0]
    kept = eligible[own.venues].nonzero()[0]
    if not len(kept):
        return own

    logits = np.array([each.logits[eligible[each.venues]] for each in everyone], float)
    if not own.are_log_odds:
        logits -= np.array([log_sum_exp(row) for row in logits])[:, None]
    return Scored(
        own.venues[kept],
        compromise(logits),
        lambda chosen: own.explain(kept[chosen]),
        own.are_log_odds,
        None if own.visitors is None else own.visitors[kept],
        own.reads_places,
    )


def _score_one(scorer: Scorer, request: Request, candidates: Candidates) -> Scored:
    check_budget()
    return score_personally(scorer, request, candidates)


def compromise(logits: Array) -> Array:
    """Merge logits of shape [person, venue] into their mean, less a penalty by the least happy person's rank."""
    lowest = np.min([_percentile(row) for row in logits], 0)
    merit: Array = logits.mean(0) - MISERY * (1 - 2 * lowest).clip(0) ** 4
    is_worst = lowest == 0
    if not is_worst.all():
        # Someone's worst choice never comes first, however keen the others are on it.
        merit[is_worst] = np.minimum(merit[is_worst], merit[~is_worst].max() - 1)
    return merit


def _best_of_each(everyone: Sequence[Scored], candidates: Candidates) -> Array:
    """Make a shortlist that any scorer can score in full. Each person, and each favoured part, picks in turn."""
    parts = (candidates.eligible, *candidates.favoured)
    rankings = [_best(scored, part) for scored in everyone for part in parts]
    turn = np.concatenate([np.arange(len(ranking)) for ranking in rankings])
    picks = np.concatenate(rankings)[turn.argsort(kind="stable")]
    _, first_picked = np.unique(picks, return_index=True)
    return mask_of(picks[np.sort(first_picked)[:ALL_ELIGIBLE]], len(candidates.eligible))


def _best(scored: Scored, among: Array) -> Array:
    kept = among[scored.venues]
    return scored.venues[kept][top(scored.logits[kept], LONGEST_LIST)]


def _percentile(logits: Array) -> Array:
    """The share of the other venues that are no better: 0 for a sole worst choice, and 1 for the best."""
    no_better = np.sort(logits).searchsorted(logits + TIE, "right") - 1
    return no_better / (len(logits) - 1) if len(logits) > 1 else np.ones(1)
