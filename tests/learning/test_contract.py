"""What every registered model must do."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from ml.datasets.dataset import Queries, Split
from ml.evaluation.next_venue import rank_targets
from ml.models.base import Recommender, histories
from ml.models.registry import MODELS, Entry, Spec
from ml.settings import Run
from tests.datasets import START, dataset_of, planted, scattered_venues

HONEST = [name for name, entry in MODELS.items() if not entry.skyline]
# What each model claims to see. A new model must be listed.
CLAIMS = {
    "cara-plus": "order hour distance revisit home taste",
    "cara": "order hour distance",
    "cara-no-attention": "distance",
    "cara-no-time": "distance",
    "cara-no-distance": "gap",
    "cara-geo": "taste",
    "rnn": "order",
    "timegru": "gap",
    "stgru": "order",
    "cagru": "hour gap",
    "cgru": "hour distance",
    "latentcross": "hour distance",
    "mf": "taste",
    "bpr": "taste",
    "geobpr": "home",
    "stellar": "hour order",
    "neumf": "taste",
    "drcf": "order",
    "fallback": "revisit distance",
    "random": "",
    "pop": "popularity",
    "training": "revisit",
    "avgdis": "home",
    "avgdis-freq": "home",
    "pgn": "home",
    "ub": "taste",
    "ib": "taste",
    "hkv": "taste",
    "irenmf": "home",
    "irenmf-freq": "home",
    "test-order": "uniform",
    "test-inv-order": "uniform",
}
# The other models are well past the bar after four epochs.
SLOW_LEARNERS = {
    "cara",
    "cara-no-attention",
    "cara-no-time",
    "cara-no-distance",
    "cara-geo",
    "timegru",
    "stgru",
    "cgru",
}


def fitted(name, split, epochs=1, **changes):
    defaults = MODELS[name].defaults
    quick = {"epochs": epochs, "patience": epochs, "learning_rate": 0.02, **changes} if "epochs" in defaults else {}
    if name == "cara-plus":
        quick = {"epochs": min(epochs, 3), "learning_rate": 0.01, "negatives": 16, "dimensions": 16}
    model = replace(Spec.parse(name), given=quick).build()
    model.fit(split, Run())
    return model


def vectors(model, data, rows):
    return np.array(list(model.score(data, Queries.before(data, rows))))


@cache
def planted_split(pattern, **sizes):
    """Every model is tested on the same data, which is simulated once."""
    data = planted(pattern, **sizes)
    last = np.roll(data.opens_history, -1)
    return Split(data, last, np.flatnonzero(last)) if last.sum() > 500 else Split.newest(data, 0.15)


def hit_rate(name, split, epochs, **changes):
    data = split.data
    model = fitted(name, Split.whole(split.train), epochs, **changes)
    return rank_targets(vectors(model, data, split.validation), data, split.validation)[0].values["acc@10"].mean()


@pytest.mark.parametrize(("name", "pattern"), [(name, pattern) for name in MODELS for pattern in CLAIMS[name].split()])
def test_it_learns_what_it_claims_to_see(name, pattern):
    # Chance is 10 in 120. Under any rule but `popularity`, knowing popularity alone gives a half at most.
    # A pairwise loss contrasts a visit with the user's unvisited venues, which their own vector can tell apart. So a
    # rule about context shows best with users who have been everywhere, or hardly anywhere.
    sizes = {"order": (600, 9), "hour": (10, 500), "gap": (10, 500)}.get(pattern, (100, 40))
    split = planted_split(pattern, users=sizes[0], visits=sizes[1])
    decay = 0.3 if pattern == "order" else 0.0
    epochs = 10 if name in SLOW_LEARNERS else 4
    assert hit_rate(name, split, epochs, weight_decay=decay) > 0.6


@pytest.mark.parametrize("name", HONEST)
def test_it_is_at_chance_on_uniform_visits(name):
    assert hit_rate(name, planted_split("uniform", venues=100), epochs=1) == pytest.approx(0.10, abs=0.045)


@pytest.fixture(scope="module")
def awkward():
    """One-visit users, zero gaps, identical coordinates, a ten-year gap, and an unseen user and venue."""
    random = np.random.default_rng(0)
    venues = [
        *scattered_venues(12, random),
        {"id": "twin", "lat": 0, "lon": 0},
        {"id": "other twin", "lat": 0, "lon": 0},
        {"id": "unseen", "lat": 10, "lon": 20},
    ]
    checkins = [(f"u{at % 6}", str(random.integers(12)), START + at // 12 * 3_600) for at in range(120)]
    checkins += [("once", "1", START), ("old", "twin", START - 3.2e8), ("old", "other twin", START)]
    checkins += [
        ("stranger", "unseen", START + 1e6),
        ("stranger", "2", START + 2e6),
        ("u0", "3", START + 3e6),
        ("u0", "4", START + 4e6),
    ]
    data = dataset_of(venues, checkins)
    return Split(data, data.time > START + 9e5, np.flatnonzero(data.time > START + 9e5))


@pytest.mark.parametrize("name", HONEST)
def test_it_scores_awkward_data_repeatably_and_sees_no_target(name, awkward):
    data, rows = awkward.data, awkward.validation
    model = fitted(name, awkward)
    scores = vectors(model, data, rows)
    assert scores.shape == (4, 15)
    assert (np.isfinite(scores) | ((scores == -np.inf) & (name == "training"))).all()
    assert len(vectors(model, data, rows[:0])) == 0
    np.testing.assert_array_equal(vectors(fitted(name, awkward), data, rows), scores)

    # The last targets move to a venue in another country and time zone.
    last, visits = rows[[1, 3]], data.visits.copy()
    visits[last] = [(time, 0, 0, data.venues.ids.index("twin"), 7_200) for time in data.time[last]]
    np.testing.assert_array_equal(vectors(model, replace(data, visits=visits), rows), scores)


def test_a_model_written_against_the_released_names_still_runs(awkward):
    class Outside(Recommender):
        def fit(self, split, run):
            self.seen = len(split.learnt), len(split.checks), len(split.sample_checks(2))

        def score(self, data, queries):
            return (np.bincount(history, minlength=len(data.venues)) for history in histories(data, queries))

    model = Spec("outside", Entry(Outside), {}).build()
    model.fit(awkward, Run())
    assert model.seen == (123, 4, 2)
    assert vectors(model, awkward.data, awkward.validation).shape == (4, 15)
