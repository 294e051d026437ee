"""A small invented request that is stored with its scores in a model version, and scored again on loading.

This catches what names and shapes cannot: weights in another order, or a formula that has changed its meaning.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.datasets.dataset import DETAILS, VISIT, Venues
from ml.places.clock import DAY, HOUR
from ml.places.types.tree import tree
from ml.serving.model_scorer import ModelScorer
from ml.serving.scorer import Candidates, Request

VENUES = 24
VISITS = 60
DAYS = 14
# The invented history starts at midnight on a Monday.
START = 1_767_571_200.0
# The probe states its venues' place types, so that its scores outlast a change in how categories are understood.
KINDS_OF_VENUE = ("food", "drink", "shop")


def invent(venues: Sequence[str], categories: Sequence[str]) -> dict[str, Any]:
    """Give some of the model's venues invented places and an invented history, so that no real user's is stored."""
    random = np.random.default_rng(0)
    venues = [*venues[:VENUES], "a venue that the model does not know"]
    # A third stay unvisited, for the explore head.
    visited = random.integers(len(venues) * 2 // 3 + 1, size=VISITS) % len(venues)
    times = START + np.sort(random.integers(20, size=VISITS) * DAY + random.normal(12, 2, VISITS) * HOUR).round()
    return {
        "venues": venues,
        "categories": [categories[at % min(len(categories), 5)] if categories else None for at in range(len(venues))],
        "lat": random.normal(10, 0.01, len(venues)).round(5).tolist(),
        "lon": random.normal(20, 0.01, len(venues)).round(5).tolist(),
        "kinds": [KINDS_OF_VENUE[at % len(KINDS_OF_VENUE)] for at in range(len(venues))],
        "visited": visited.tolist(),
        "times": times.tolist(),
        "time": float(times[-1] + HOUR / 2),
    }


def catalogue_of(probe: dict[str, Any]) -> Catalogue:
    zones = ["UTC"] * len(probe["venues"])
    venues = Venues.of(probe["venues"], probe["lat"], probe["lon"], probe["categories"], zones)
    if "kinds" in probe:
        details = np.zeros(len(venues), DETAILS)
        details["lead_type"] = details["main_type"] = [tree().index[f"group/{kind}"] for kind in probe["kinds"]]
        details["kind"] = tree().kind[details["main_type"]]
        venues = replace(venues, details=details)
    # The stored scores are of public venues, whatever their categories are taken for today.
    return replace(Catalogue.of(venues), given_private=np.zeros(len(venues), np.int8))


def ask(scorer: ModelScorer, probe: dict[str, Any]) -> Array:
    """Return the probe's logits, from a scorer that is bound to the probe's catalogue."""
    catalogue = scorer.catalogue
    visits = np.zeros(len(probe["times"]), VISIT)
    visits["time"] = probe["times"]
    visits["venue"] = probe["visited"]
    visits["lat"], visits["lon"] = catalogue.lat[probe["visited"]], catalogue.lon[probe["visited"]]
    request = Request(None, scorer.advance(scorer.empty_state(), visits), probe["time"], 0)
    logits = []
    for part in filter(None, [scorer, scorer.for_weeks(DAYS)]):
        scored = part.score(request, Candidates(catalogue.active))
        # Reasons read tables that scores do not.
        scored.explain(np.arange(len(scored.venues)))
        logits.append(scored.logits)
    return np.concatenate(logits)
