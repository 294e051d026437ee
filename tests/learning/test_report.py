"""What a comparison says of models whose scores are given."""

import numpy as np
import pytest

from ml.evaluation.comparison import Comparison
from ml.evaluation.next_venue import NextVenue
from ml.evaluation.page import render_page
from ml.evaluation.protocol import Dates, Sample
from ml.evaluation.sampled import CURVE, GAPS, Sampled
from ml.evaluation.temporal import Temporal
from ml.evaluation.terminal import print_report
from ml.evaluation.trial import Trial
from ml.models.registry import parse_specs
from ml.settings import Run
from tests.datasets import planted

LONG_NAME = "cara:dimensions=32:without=time+distance:learning_rate=0.001:epochs=20"
PROTOCOLS = {
    "next": lambda data: NextVenue(data, Dates(), early_minutes=[30]),
    "sampled": lambda data: Sampled(data, negatives=1, least_checkins=1),
    "temporal": lambda data: Temporal(data, Dates()),
}
SPREAD = np.linspace(0, 0.6666, 200)


def report_of(folder, scores):
    """`scores` are by model, one for each user."""
    data = planted("revisit")
    comparison = Comparison(data, PROTOCOLS["sampled"](data), parse_specs(",".join(scores)), 1, False, folder)
    groups = ["normal", *(f"{CURVE}any distance/{gap}" for gap in GAPS)]
    for spec, values in zip(comparison.specs, scores.values(), strict=True):
        sample = Sample(np.arange(len(values)), dict.fromkeys(("hr@10", "ndcg@10"), np.array(values)))
        trial = Trial(dict.fromkeys(groups, sample), {group: {} for group in groups}, 0)
        trial.save(comparison.path(data.fingerprint(), spec, 0))
    *_, report = comparison.run(Run())
    return report


def test_a_tie_has_no_winner(tmp_path):
    report = report_of(tmp_path, {"pop": SPREAD, "training": SPREAD[::-1], "random": SPREAD / 2})
    assert [(row["best_at"], row["wins_at"]) for row in report["results"]] == [([], [])] * 3
    page = render_page(report, "data")
    assert ('class="best"' in page, "no winner</small>" in page, ">tie<" in page) == (False, True, True)


def test_a_lead_that_may_be_chance_has_no_winner(tmp_path):
    _, ahead = report_of(tmp_path, {"pop": SPREAD, "training": SPREAD[::-1] + 0.0005})["results"]
    assert (ahead["best_at"], ahead["wins_at"]) == (["hr@10", "ndcg@10"], [])


def test_the_size_of_a_difference_stands_beside_its_p_value(tmp_path, capsys):
    report = report_of(tmp_path, {"pop": SPREAD, "training": SPREAD + 0.0005})
    behind, ahead = report["results"]
    assert behind["differences"]["hr@10"] == pytest.approx(-0.0005)
    assert (behind["marks"]["hr@10"], ahead["wins_at"]) == ("*", ["hr@10", "ndcg@10"])
    assert "<span>-0.0005</span> <span>p&lt;0.001</span>" in render_page(report, "data")
    print_report(report)
    assert "pop 0.3333* 0.3333* ±0.0270 ±0.0270 -0.0005 -0.0005 p<0.001 p<0.001" in " ".join(
        capsys.readouterr().out.split()
    )


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_page_defines_every_group_and_metric(tmp_path, protocol):
    data = planted("revisit")
    [report] = Comparison(data, PROTOCOLS[protocol](data), parse_specs("pop"), 1, False, tmp_path).run(Run())
    page = render_page(report, "data")
    assert page.count('<p class="group">') == len(report["results"]) > 0
    assert [metric for metric in report["results"][0]["metrics"] if f"<dt>{metric}</dt>" not in page] == []
