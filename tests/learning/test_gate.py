"""The gate refuses a plainly worse model however few the users are, and an equal one only by chance."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter

from ml.datasets.dataset import Split
from ml.evaluation.protocol import Sample
from ml.models.served import Fallback
from ml.release import gate
from ml.release.significance import checkins_objection, measure_weeks, weeks_objections
from ml.settings import Run
from tests.datasets import HOUR, START, dataset_of, planted, scattered_venues


def version(split, sign):
    """A stand-in for a model and its artifact, which ranks as the starter does (+1) or in reverse (-1)."""
    fallback = Fallback()
    fallback.fit(split, Run())

    def score(data, queries, days=None):
        vectors = fallback.score_weeks(data, queries, days) if days else fallback.score(data, queries)
        return (sign * vector for vector in vectors)

    return SimpleNamespace(score=score, weeks_features=["some"], is_newer=lambda time: time > 0)


def habits(users):
    """Each user mostly goes to eight favourites, and otherwise to any of 60 venues."""
    random = np.random.default_rng(0)
    checkins = []
    for at in range(360):
        user = at % users
        venue = user + random.integers(8) if random.random() < 0.8 else random.integers(60)
        checkins.append((f"u{user}", str(venue), START + at * 7 * HOUR))
    return Split.newest(dataset_of(scattered_venues(60, random), checkins), 0.2)


@pytest.mark.parametrize("users", [1, 2, 3, 12])
@pytest.mark.parametrize("sign", [1, -1])
def test_every_comparison_refuses_a_plainly_worse_model_and_passes_an_equal_one(monkeypatch, users, sign):
    monkeypatch.setattr(gate, "score_artifact", lambda artifact, *question: artifact.score(*question))
    split = habits(users)
    good, new = version(split, 1), version(split, sign)

    first = gate.Gate(split)
    first.judge(new, Run())
    first.judge_against_live(new, good, Run())
    first.judge_weeks_against_live(new, good, Run())
    assert first.judge_weeks(new, split.held_out, Run()) == (sign > 0)

    final = gate.Gate(split)
    final.judge(good, Run())
    final.judge_weeks(good, split.held_out, Run())
    final.judge_final(new, Run())

    objections = first.objections + final.objections
    if sign > 0:
        assert objections == []
        return
    for rival, cases in [
        ("the starter", "check-ins"),
        ("the live version", "check-ins"),
        ("the live version", "coming weeks"),
        ("its own weights", "check-ins"),
        ("its own weights", "coming weeks"),
    ]:
        assert any(rival in each and cases in each for each in objections), (rival, cases)


def test_a_model_that_gains_on_returns_is_still_refused_if_it_is_worse_on_first_visits():
    split = Split.newest(planted("distance", venues=60, users=30, visits=30), 0.3)
    starter = version(split, 1)

    def score(data, queries):
        """Know every return for certain, and rank first visits in reverse."""
        for row, vector in zip(queries.stop, starter.score(data, queries), strict=True):
            yield -vector if data.first_visit[row] else 1.0 * (np.arange(len(vector)) == data.venue[row])

    judged = gate.Gate(split)
    judged.judge(SimpleNamespace(score=score), Run())
    assert judged.metrics["ndcg@10"] > judged.metrics["baselines"]["fallback"]["ndcg@10"]
    [objection] = judged.objections
    assert "of the starter" in objection
    assert "held-out first visits" in objection


@pytest.mark.parametrize("checkins", [[2], [200], [100, 100], [200] + [1] * 12])
def test_equal_models_are_refused_by_chance_alone_though_neighbouring_checkins_are_alike(checkins):
    random = np.random.default_rng(0)
    user = np.repeat(np.arange(len(checkins)), checkins)
    refused = 0
    for _ in range(400):
        hits = lfilter([1], [1, -0.7], random.normal(size=(2, len(user)))) > 0
        ours, theirs = (Sample(user, {"ndcg@10": each.astype(float)}) for each in hits)
        refused += checkins_objection(ours, theirs, "an equal") is not None
    assert refused / 400 < 0.08


def test_equal_lists_for_one_user_are_refused_by_chance_alone():
    random = np.random.default_rng(0)
    split = Split.newest(planted("uniform", venues=30, users=1, visits=100), 0.2)

    def measure():
        return measure_weeks(lambda *_: iter(random.random((1, 30))), split.data, split.held_out, Run(), 1)

    refused = sum(any("known" in each for each in weeks_objections(measure(), measure(), "x")) for _ in range(300))
    assert refused / 300 < 0.08


def test_the_places_parts_add_up_to_the_ndcg_of_the_temporal_protocol():
    split = Split.newest(planted("uniform", venues=30, users=5, visits=20), 0.3)
    results = measure_weeks(version(split, 1).score, split.data, split.held_out, Run(), 5)
    assert results.keys() == {"new", "known"}
    for by_user, by_place in results.values():
        assert 0 < by_place.sum() == pytest.approx(by_user.values["ndcg@10"].sum())
