"""Chooses how much of a version's logits is the starter's, by the likelihood of the held-out check-ins."""

import numpy as np

from ml.arrays import log_sum_exp
from ml.datasets.dataset import Queries, Split
from ml.models.served import requests
from ml.serving.plus.blend import Shares
from ml.serving.plus.scorer import PlusScorer
from ml.serving.scorer import Candidates
from ml.settings import Run

# Two numbers need few rows, and each row costs a score for the whole catalogue.
MOST_ROWS = 1_500
TRIED = np.linspace(0, 1, 11)
# With no held-out rows the two models count alike. A few rows move a share from there by about this much at most.
EVEN = Shares(0.5, 0.5)
PRIOR_SPREAD = 0.3
# Only the starter reads place types. It keeps this much of a new venue's logit, for the venues and types that the
# held-out rows do not show.
LEAST_FOR_NEW = 0.2


def choose_shares(scorer: PlusScorer, split: Split, run: Run) -> Shares:
    """`scorer` must be bound to the split's venues, and must not have learnt from its validation rows."""
    data = split.data
    rows = split.sample_validation(MOST_ROWS)
    candidates = Candidates(scorer.catalogue.active)
    new, known = (-0.5 * ((TRIED - share) / PRIOR_SPREAD) ** 2 for share in EVEN)
    asked = requests(scorer, data, Queries.before(data, rows))
    for done, (went, request) in enumerate(zip(data.venue[rows].tolist(), asked, strict=True)):
        if done % 100 == 0:
            run.progress(done / len(rows), "weighing the starter")
        blend = scorer.blend(request, candidates)
        if blend is None:
            continue
        venues = blend.network.scored.venues
        returned = np.flatnonzero(venues[blend.places] == went)
        choices = np.array([blend.choices(share) for share in TRIED.tolist()])
        known += choices[:, returned[0] if len(returned) else -1] - np.array(list(map(log_sum_exp, choices)))
        # A shortlist may lack the venue, and nobody is offered a private one that is new to them.
        found = np.flatnonzero(venues == went)
        if len(found) and not len(returned) and not scorer.catalogue.private[went]:
            new += [blend.among_new(share)[found[0]] for share in TRIED.tolist()]
    return Shares(max(round(float(TRIED[new.argmax()]), 2), LEAST_FOR_NEW), round(float(TRIED[known.argmax()]), 2))
