import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import log_softmax

from ml.datasets.dataset import Queries, Split
from ml.datasets.shards import Shards
from ml.errors import TrainingError
from ml.models import network
from ml.models.plus.links import read_links
from ml.models.plus.periods import CountsByPeriod
from ml.models.registry import Spec
from ml.models.served import score_artifact
from ml.release.train import train_release
from ml.settings import SERVABLE, Run, TrainingSettings
from ml.training.device import choose_device
from ml.training.loop import Objective, fit
from ml.training.negatives import NearAndPopular
from tests.api import city_model
from tests.datasets import START, dataset_of, planted, scattered_venues
from tests.learning.test_contract import hit_rate, planted_split

CPU = torch.device("cpu")


class Scripted(Objective):
    """A weight that only grows, and scores that follow a script."""

    device, examples, targets = CPU, 4, 4

    def __init__(self, scores):
        self.network, self.scores, self.seen = torch.nn.Linear(1, 1, bias=False), iter(scores), []

    def loss(self, examples):
        return -self.network.weight.sum()

    def validate(self):
        self.seen.append(self.network.weight.item())
        return next(self.scores)


@pytest.mark.parametrize("averaging", [0, 1])
def test_training_stops_early_and_keeps_the_best_epoch(averaging):
    objective = Scripted([1, 3, 2, 2.5, 9])
    assert fit(objective, TrainingSettings(patience=2, averaging=averaging), Run()).epoch == 2
    assert len(objective.seen) == 4
    assert objective.network.weight.item() == objective.seen[1]


def test_non_finite_weights_are_never_saved():
    artifact = city_model()
    with pytest.raises(TrainingError, match=r"describe\.bias"):
        replace(artifact, weights=artifact.weights | {"describe.bias": np.array([np.inf])}).to_bytes()


@pytest.mark.parametrize("name", ["cara-plus", "cara"])
@pytest.mark.parametrize("kind", ["only first visits", "only revisits"])
def test_a_batch_of_one_kind_of_target_learns(name, kind):
    """The next venue follows a rule, which the same model with no learning must predict less well."""
    venues = scattered_venues(60, np.random.default_rng(0), spread=0)
    if kind == "only first visits":
        visits = [(f"u{at // 2}", str(at % 2), START + at * 60) for at in range(400)]
    else:
        visits = [("the only user", str(at % 3), START + at * 60) for at in range(400)]
    data = dataset_of(venues, visits)
    rows = np.flatnonzero(~data.opens_history)[-30:]

    def log_probability(learning_rate):
        # The starter would predict these visits with no learning at all.
        without = ("starter",) if name == "cara-plus" else ()
        settings = replace(SERVABLE[name], epochs=2, learning_rate=learning_rate, without=without)
        artifact = train_release(data, name, settings, Run()).artifact
        vectors = np.array(list(score_artifact(artifact, data, Queries.before(data, rows))))
        return log_softmax(vectors, axis=1)[np.arange(len(rows)), data.venue[rows]].mean()

    assert log_probability(0.02) > log_probability(1e-9) + 0.3


def test_a_missing_gpu_is_named():
    with pytest.raises(TrainingError, match="cuda:99"):
        choose_device("cuda:99")


def test_negatives_are_drawn_as_often_as_the_correction_says():
    torch.manual_seed(0)
    data = planted("popularity")
    visitors = np.bincount(data.venue[data.first_visit], minlength=120)
    venues, expected = NearAndPopular(data.venues, visitors, CPU).draw(torch.full((20_000,), 7), 10)
    drawn = venues.flatten().bincount(minlength=120) / 20_000
    assert drawn.min() > 0
    np.testing.assert_allclose(drawn[venues[:500]], expected[:500].exp(), rtol=0.2)


def test_a_target_sees_only_a_crowd_from_before_it(tmp_path_factory):
    data = planted("taste")
    row = int(np.argsort(data.time)[2_500])
    visits = data.visits.copy()
    visits["venue"][data.time >= data.time[row]] = 0
    crowds, changed = (
        CountsByPeriod(Shards(Split.whole(each)), tmp_path_factory.mktemp("crowd"), CPU, Run())
        for each in (data, replace(data, visits=visits))
    )
    seen = crowds.offsets(Split.whole(data))[row] + torch.arange(len(data.venues))
    assert torch.equal(crowds.description[seen], changed.description[seen])
    for kind in ("transitions", "covisits"):
        (venue, weight), (changed_venue, changed_weight) = (
            read_links(getattr(each, kind), seen) for each in (crowds, changed)
        )
        assert torch.equal(venue * weight, changed_venue * changed_weight)
        assert weight.sum() > 0
    assert not torch.equal(crowds.description, changed.description)


def test_large_tables_learn_by_sparse_updates(monkeypatch):
    monkeypatch.setattr(network, "SPARSE_ROWS", 1)
    assert hit_rate("bpr", planted_split("taste"), epochs=10) > 0.8
    model = Spec.parse("cara:epochs=1").build()
    model.fit(Split.whole(planted("taste")), Run())
    assert model.network.venue.weight.grad.is_sparse


LARGE = """
import resource, numpy as np
from ml.datasets.dataset import *
from ml.models.plus import histories
from ml.models.registry import Spec
from ml.serving.registry import load_scorer
from ml.catalogue.catalogue import Catalogue
from ml.serving.scorer import Candidates, Request
from ml.settings import Run
# A target's look-back is a constant, which sets the time that this takes and not how memory grows.
histories.RECENT_VISITS = 128
random, size, visits = np.random.default_rng(0), 200_000, 50_000
venues = Venues.of(list(map(str, range(size))), *random.uniform(0, 1, (2, size)), [None] * size, ["UTC"] * size)
venue, time = random.zipf(1.3, visits) % size, 1.6e9 + 600.0 * np.arange(visits)
data = Dataset.of(Vocabulary(["u"]), venues, np.zeros(visits, int), venue, time)
model = Spec.parse("{}").build()
model.fit(Split.whole(data), Run())
scorer = load_scorer(model.artifact, Catalogue.of(venues))
state = scorer.advance(scorer.empty_state(), data.visits)
scored = scorer.score(Request("u", state, 1.7e9, 0), Candidates(scorer.catalogue.active))
assert np.isfinite(state.hidden).all() and np.isfinite(scored.logits).all()
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss has another unit elsewhere")
@pytest.mark.parametrize("spec", ["cara-plus:epochs=1:negatives=8:batch_size=1024", "cara:epochs=1:batch_size=2048"])
def test_a_huge_catalogue_and_a_huge_history_take_linear_memory(spec):
    # A venue-by-venue matrix would take 160,000 MB, and a copy of each prefix 5,000.
    assert int(subprocess.check_output([sys.executable, "-c", LARGE.format(spec)])) < 3_000
