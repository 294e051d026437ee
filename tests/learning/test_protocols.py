from dataclasses import replace

import numpy as np
import pytest

from ml.datasets.dataset import TEST
from ml.errors import DataError
from ml.evaluation import comparison as comparison_module
from ml.evaluation.comparison import Comparison
from ml.evaluation.next_venue import NextVenue
from ml.evaluation.page import render_page
from ml.evaluation.protocol import Dates, time_split
from ml.evaluation.sampled import Sampled
from ml.evaluation.temporal import Area, Temporal
from ml.evaluation.trial import run_trial
from ml.models.base import Recommender
from ml.models.registry import Spec, parse_specs
from ml.settings import Run
from tests.datasets import DAY, START, dataset_of, planted, scattered_venues


class Constant(Recommender):
    def __init__(self, value=1.0):
        self.value = value

    def fit(self, split, run):
        pass

    def score(self, data, queries):
        return (np.full(len(data.venues), self.value) for _ in range(len(queries)))


def trial(protocol, spec, tune=False):
    return run_trial(protocol, Spec.parse(spec), tune, Run())


def test_equal_scores_are_at_chance_and_nan_is_last():
    data = planted("popularity")
    assert NextVenue(data, Dates()).test(Constant(), Run())["all"].values["acc@10"] == pytest.approx(10 / 120)
    assert NextVenue(data, Dates()).test(Constant(np.nan), Run())["all"].values["acc@10"].max() == 0
    assert Sampled(planted("uniform"), 50).test(Constant(), Run())["normal"].values["hr@10"] == pytest.approx(10 / 51)


@pytest.mark.parametrize("name", ["pop", "cara:epochs=3", "cara-plus:epochs=2:negatives=8"])
def test_shuffling_the_test_period_changes_nothing_that_is_learnt(name):
    data, learnt = planted("taste", users=30), []
    visits, tested = data.visits.copy(), time_split(data, Dates()) == TEST
    for column in ("venue", "lat", "lon"):
        visits[column][tested] = np.random.default_rng(0).permutation(visits[column][tested])
    for version in (data, replace(data, visits=visits)):
        model = Spec.parse(name).build()
        model.fit(NextVenue(version, Dates()).split, Run())
        learnt.append((model.epoch, model.visitors.tobytes() if name == "pop" else model.artifact.to_bytes()))
    assert learnt[0] == learnt[1]


def test_next_counts_unseen_venues_and_follows_the_files_split():
    venues = scattered_venues(4, np.random.default_rng(0))
    data = dataset_of(venues, [("u", venue, START + at * DAY) for at, venue in enumerate("001013203")])
    data = replace(
        data, split=np.array([0, 0, 0, 0, 1, 2, 2, 2, 2]), scored=np.array([0, 1, 1, 1, 1, 1, 0, 1, 1], bool)
    )
    samples = trial(NextVenue(data, Dates()), "training").samples
    assert {group: len(samples[group].user) for group in ("all", "revisit", "new", "unseen-venue")} == {
        "all": 3,
        "revisit": 2,
        "new": 1,
        "unseen-venue": 2,
    }
    assert samples["all"].values["acc@1"].tolist() == [0, 1, 0]
    assert samples["new"].values["acc@1"].tolist() == [0.5]


def test_asking_early_loses_the_hour():
    samples = trial(NextVenue(planted("hour"), Dates(), early_minutes=[480]), "fallback").samples
    assert samples["480-minutes-early"].values["acc@10"].mean() < samples["all"].values["acc@10"].mean() - 0.1


def test_sampled_holds_out_the_last_checkin_against_unvisited_venues():
    data = planted("uniform", venues=300)
    data = data.select((data.user > 4) | (np.arange(len(data)) % 8 == 0))
    protocol = Sampled(data)
    kept = protocol.data
    assert np.bincount(kept.venue).min() >= 10
    assert len(protocol.split.data) == len(kept) - len(protocol.targets)
    assert 0 < (~protocol.normal).sum() <= 5
    for row, (target, *negatives) in zip(protocol.targets, protocol.candidates, strict=True):
        own = kept.user == kept.user[row]
        assert (target, kept.time[row]) == (kept.venue[row], kept.time[own].max())
        assert len(set(negatives) - set(kept.venue[own])) == 100


def test_the_skylines_behave_as_in_the_paper():
    protocol = Temporal(planted("uniform"), Dates())
    ordered, reverse, own = (trial(protocol, name).samples for name in ("test-order", "test-inv-order", "training"))
    for group in ("new", "known"):
        np.testing.assert_allclose(ordered[group].values["lcs@10"], ordered[group].values["recall@10"])
        np.testing.assert_allclose(reverse[group].values["ndcg@10"], ordered[group].values["ndcg@10"])
        np.testing.assert_allclose(reverse[group].values["lcsp@10"], 0.1)
    assert own["new"].values["precision@10"].max() == 0 < own["known"].values["precision@10"].mean()


def test_temporal_tunes_on_validation_and_tells_tourists_from_locals():
    # About six weeks, of which ten users see only the end.
    data = planted("taste", visits=75)
    data = data.select((data.user >= 10) | (data.time > np.quantile(data.time, 0.8)))
    outcome = trial(Temporal(data, Dates(), cutoff=5, area=Area(10, 20, 50)), "ub", tune=True)
    assert outcome.settings["known"]["neighbours"] == 10
    everyone, tourists, locals_ = (set(outcome.samples[f"known{kind}"].user) for kind in ("", "-tourists", "-locals"))
    assert tourists == everyone & set(range(10)) != set()
    assert locals_ == everyone - tourists
    assert 0 < outcome.samples["known"].totals["coverage@5"] <= 1


@pytest.mark.parametrize(
    ("attempt", "remedy"),
    [
        (lambda: Spec.parse("carra"), "did you mean cara"),
        (lambda: Spec.parse("cara:size=3"), "dimensions"),
        (lambda: Spec.parse("cara:epochs=0"), "needs a value"),
        (lambda: Spec.parse("cara:without=home"), "attention"),
        (lambda: parse_specs("pop", ["epochs=2"]), "none of these"),
        (lambda: Sampled(planted("popularity")), "--negatives"),
        (lambda: NextVenue(planted("uniform"), Dates(test_from=4e9)), "test split is empty"),
        (lambda: Temporal(planted("uniform"), Dates(), area=Area(0, 0, 1)), "--area"),
    ],
)
def test_bad_input_says_what_to_change(attempt, remedy):
    with pytest.raises(DataError, match=remedy):
        attempt()


def test_a_report_marks_the_best_and_an_interrupted_run_goes_on(tmp_path, monkeypatch):
    data = planted("revisit")
    comparison = Comparison(
        data, NextVenue(data, Dates()), parse_specs("training,random,test-order"), 2, False, tmp_path
    )
    assert not next(comparison.run(Run()))["complete"]
    ran = []
    monkeypatch.setattr(
        comparison_module, "run_trial", lambda *arguments: ran.append(arguments[1].label) or run_trial(*arguments)
    )
    *_, report = comparison.run(Run())
    assert ran == ["random", "random", "test-order", "test-order"]
    training, random, skyline = (row for row in report["results"] if row["group"] == "all")
    assert (
        "acc@1" in training["best_at"],
        random["marks"]["acc@1"],
        skyline["best_at"],
        skyline["metrics"]["acc@1"],
    ) == (True, "*", [], 1)
    assert len(set(random["by_seed"]["mrr"])) == 2
    page = render_page(report, "<img src=x onerror=alert(1)>")
    assert "<img" not in page
    assert report["data"]["fingerprint"] in page
