"""Part of step two: one list for a user and their companions."""

from dataclasses import replace

import numpy as np

from ml.arrays import Array, log_sum_exp, mask_of, top
from ml.recommend.order import TIE
from ml.recommend.personalise import score_personally
from ml.serving.scorer import Candidates, Request, Scored, Scorer
from ml.serving.shortlist import ALL_ELIGIBLE, LONGEST_LIST

# A venue loses logits once it is in the lower half of anyone's order, and this many at the very bottom.
MISERY = 30.0


def score_together(scorer: Scorer, request: Request, candidates: Candidates) -> Scored:
    """The mean of everyone's logits, less a penalty by the least happy one's rank. The reasons are the asker's."""
    own = score_personally(scorer, request, candidates)
    # They set off together. Over weeks, though, each goes by their own map.
    position = request.given_position if own.are_log_odds else request.position
    others = [
        replace(companion, time=request.time, offset=request.offset, given_position=position)
        for companion in request.companions
    ]
    everyone = [own, *(score_personally(scorer, other, candidates) for other in others)]
    eligible = candidates.eligible
    if any(np.count_nonzero(eligible[each.venues]) < np.count_nonzero(eligible) for each in everyone):
        # Their shortlists differ, so all of them score the best of each.
        eligible = mask_of(np.concatenate([_best(each, eligible, len(everyone)) for each in everyone]), len(eligible))
        everyone = [score_personally(scorer, each, Candidates(eligible)) for each in (request, *others)]
    own = everyone[0]
    kept = eligible[own.venues].nonzero()[0]
    if not len(kept):
        return own

    logits = np.array([each.logits[eligible[each.venues]] for each in everyone], float)
    if not own.are_log_odds:
        logits -= np.array([log_sum_exp(row) for row in logits])[:, None]
    lowest = np.min([_standing(row) for row in logits], 0)
    return Scored(
        own.venues[kept],
        logits.mean(0) - MISERY * (1 - 2 * lowest).clip(0) ** 4,
        lambda chosen: own.explain(kept[chosen]),
        own.are_log_odds,
        None if own.visitors is None else own.visitors[kept],
    )


def _best(scored: Scored, eligible: Array, people: int) -> Array:
    kept = eligible[scored.venues]
    return scored.venues[kept][top(scored.logits[kept], min(LONGEST_LIST, ALL_ELIGIBLE // people))]


def _standing(logits: Array) -> Array:
    """The share of the other venues that are no better: 0 for a sole worst choice, and 1 for the best."""
    no_better = np.sort(logits).searchsorted(logits + TIE, "right") - 1
    return no_better / (len(logits) - 1) if len(logits) > 1 else np.ones(1)
