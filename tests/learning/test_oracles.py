"""Our arithmetic against other people's."""

import implicit
import ir_measures
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import LCSseq
from scipy import sparse, stats

from ml.arrays import top
from ml.datasets.dataset import Split
from ml.evaluation.metrics import Ranks, lcs, list_metrics, rank_counts
from ml.evaluation.protocol import Dates
from ml.evaluation.statistics import Mean, mark, paired_p_value
from ml.evaluation.temporal import Temporal
from ml.models.base import Recommender
from ml.models.counting import visit_counts
from ml.models.registry import Spec
from ml.places.clock import utc_offset, utc_offsets
from ml.places.geo import haversine_km
from ml.settings import Run
from tests.api import small_city
from tests.datasets import dataset_of

VENUES = st.lists(st.integers(0, 20), min_size=1, max_size=15, unique=True)


def trec(measure, listed, relevant):
    run = {"q": {str(venue): float(-place) for place, venue in enumerate(listed)}}
    measure = ir_measures.parse_measure(measure)
    return ir_measures.calc_aggregate([measure], {"q": dict.fromkeys(map(str, relevant), 1)}, run)[measure]


@given(VENUES, VENUES)
def test_list_metrics_agree_with_ir_measures_and_rapidfuzz(listed, visited):
    ours = list_metrics(listed[:10], visited, 10)
    assert [ours["precision"], ours["recall"], ours["ndcg"]] == pytest.approx(
        [trec(name, listed, visited) for name in ("P@10", "R@10", "nDCG@10")]
    )
    # trec_eval divides by all relevant venues, and we by as many as fit the list.
    assert ours["map"] * min(10, len(visited)) == pytest.approx(trec("AP@10", listed, visited) * len(visited))
    assert ours["lcsp"] * 10 == pytest.approx(LCSseq.similarity(listed[:10], visited))


@given(st.permutations(range(20)))
def test_single_target_metrics_agree_with_ir_measures(order):
    ranks = Ranks.of([rank_counts(-np.argsort(order), -order.index(0))])
    assert [ranks.hit(5)[0], ranks.ndcg(10)[0], ranks.reciprocal()[0]] == pytest.approx(
        [trec(name, order, [0]) for name in ("Success@5", "nDCG@10", "RR")]
    )


@given(st.text("ABCD", max_size=12), st.text("ABCD", max_size=12))
def test_lcs_agrees_with_rapidfuzz(one, other):
    assert lcs(one, other) == LCSseq.similarity(one, other)


def test_the_papers_lcs_example():
    assert (lcs("ABXCD", "ABCDE"), lcs("ABDXC", "ABCDE")) == (4, 3)


@given(st.lists(st.integers(0, 5), max_size=30), st.integers(1, 40))
def test_top_is_a_prefix_of_the_stable_order(scores, k):
    assert top(np.array(scores, float), k).tolist() == sorted(range(len(scores)), key=lambda at: -scores[at])[:k]


def test_the_t_test_and_interval_agree_with_scipy_and_count_users_not_targets():
    one, other = np.random.default_rng(0).random((2, 40))
    for copies in (1, 5):
        a, b, user = (np.repeat(values, copies) for values in (one, other, np.arange(40)))
        assert paired_p_value(a, b, user) == pytest.approx(stats.ttest_rel(one, other).pvalue)
        assert Mean.of(a, user).interval() == pytest.approx(tuple(stats.ttest_1samp(one, 0).confidence_interval()))
    assert [mark(p) for p in (0.2, 0.03, 0.001, None)] == ["", "-", "*", ""]


def test_a_known_distance_and_the_antipodes():
    assert haversine_km(36.12, -86.67, 33.94, -118.40) == pytest.approx(2_886.4, abs=0.1)
    assert haversine_km(40.0032, -74.0, -40.0032, 106.0) == pytest.approx(20_015, abs=1)


def test_offsets_by_the_day_equal_offsets_by_the_row():
    zones, random = ["America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu"], np.random.default_rng(0)
    zone, time = random.integers(3, size=5_000), random.uniform(1.759e9, 1.763e9, 5_000)
    assert utc_offsets(zones, zone, time).tolist() == [
        utc_offset(zones[at], when) for at, when in zip(zone, time, strict=True)
    ]


class Implicit(Recommender):
    def __init__(self, model, weight):
        self.model, self.weight = model, weight

    def fit(self, split, run):
        self.model.fit(sparse.csr_matrix(visit_counts(split.train).sign() * self.weight), show_progress=False)

    def score(self, data, queries):
        return iter(self.model.user_factors[queries.user] @ self.model.item_factors.T)


@pytest.mark.filterwarnings("ignore:OpenBLAS is configured")
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (
            "hkv:factors=16",
            lambda: Implicit(
                implicit.cpu.als.AlternatingLeastSquares(16, regularization=10, random_state=0, num_threads=1), 11
            ),
        ),
        (
            "bpr:dimensions=16:epochs=8:learning_rate=0.01",
            lambda: Implicit(
                implicit.cpu.bpr.BayesianPersonalizedRanking(16, 0.05, iterations=300, random_state=0, num_threads=1), 1
            ),
        ),
    ],
)
def test_factorisation_comes_close_to_implicit(ours, theirs):
    protocol, recalls = Temporal(dataset_of(small_city().venues, small_city().checkins), Dates(), cutoff=30), []
    for model in (Spec.parse(ours).build(), theirs()):
        model.fit(Split.whole(protocol.split.data), Run())
        recalls.append(protocol.test(model, Run())["known"].values["recall@30"].mean())
    assert recalls[1] > 0.4
    assert recalls[0] == pytest.approx(recalls[1], abs=0.04 if "hkv" in ours else 0.1)
