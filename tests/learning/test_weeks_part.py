"""The coming-weeks part, and signal weights, on simulated data with a known answer."""

from dataclasses import replace

import numpy as np
import pytest

from ml.datasets.dataset import Split
from ml.datasets.shards import Shards
from ml.evaluation.temporal import judge
from ml.features.weeks import DECLARED, WeeksFeatures
from ml.models.plus.weeks_examples import collect
from ml.models.registry import Spec
from ml.release import signal_weights
from ml.serving.preferences import DEFAULT_SIGNAL_WEIGHTS, Event
from ml.settings import Run
from tests.api import city_model, small_city
from tests.datasets import DAY, dataset_of, planted


@pytest.mark.parametrize(("pattern", "least"), [("taste", 0.6), ("home", 0.6), ("uniform", 0)])
def test_it_finds_new_venues_by_like_users_and_by_the_map(pattern, least):
    data = planted(pattern, users=150, visits=8)
    future = Split.newest(data, 0.3).held_out
    model = Spec.parse("cara-plus").build()
    model.fit_weeks(Split.whole(data.select(~future)), Run())
    gain = judge(model.score_weeks, data, future, 10, Run())["new"].values["ndcg@10"].mean()
    # Chance is about 0.06.
    assert least <= gain <= (1 if least else 0.1)


def test_an_example_knows_nothing_of_what_came_after_its_cut():
    data = planted("taste", users=20, visits=30)
    visits = data.visits.copy()
    visits["venue"][data.time > np.quantile(data.time, 0.95)] = 0
    before, after = (
        collect(Shards(Split.whole(each)), WeeksFeatures(DECLARED), Run())[0]
        for each in (data, replace(data, visits=visits))
    )
    assert len(before) == len(after) > 40
    for one, other in zip(before, after, strict=True):
        np.testing.assert_array_equal(one.common[: len(one.own)], other.common[: len(one.own)])
        np.testing.assert_array_equal(one.own, other.own)
    assert any(one.visited.tolist() != other.visited.tolist() for one, other in zip(before, after, strict=True))


def test_training_learns_that_saves_foretell_visits_and_clicks_do_not(monkeypatch):
    monkeypatch.setattr(signal_weights, "TARGETS", 400)
    data = dataset_of(small_city().venues, small_city().checkins)
    random = np.random.default_rng(0)
    events = {}
    for user in range(len(data.users)):
        rows = np.arange(data.bounds[user], data.bounds[user + 1])
        saves = [
            Event(int(data.venue[row]), "save", data.time[row] - DAY, None) for row in rows[data.first_visit[rows]]
        ]
        clicks = [Event(int(random.integers(400)), "click", time - 60, None) for time in data.time[rows[::3]]]
        rare = [Event(1, "order", data.time[rows[0]], None)] if user < 3 else []
        events[user] = sorted(saves + clicks + rare, key=lambda event: event.time)
    learnt = signal_weights.learn_signal_weights(city_model(), data, events, Run())
    assert learnt.keys() == {"save", "click"}
    assert learnt["save"][0] > DEFAULT_SIGNAL_WEIGHTS["save"].own + 0.5
    assert learnt["click"][1] < DEFAULT_SIGNAL_WEIGHTS["click"].alike
    assert signal_weights.learn_signal_weights(city_model(), data, {0: events[0]}, Run()) == {}
