"""A report can be read by someone who has not seen the manual."""

import html
import re

import pytest

from ml.evaluation.comparison import Comparison
from ml.evaluation.page import render_page
from ml.evaluation.terminal import print_report
from ml.models.descriptions import DESCRIPTIONS
from ml.models.registry import MODELS, parse_specs
from ml.settings import Run
from tests.datasets import planted
from tests.learning.test_report import PROTOCOLS


def test_every_model_is_described():
    assert DESCRIPTIONS.keys() == MODELS.keys()


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_report_names_its_data_describes_its_models_and_gives_intervals(tmp_path, capsys, protocol):
    data = planted("revisit")
    specs = parse_specs("pop,avgdis:by_frequency=true")
    *_, report = Comparison(data, PROTOCOLS[protocol](data), specs, 1, False, tmp_path).run(Run())
    page = html.unescape(render_page(report, "planted.csv"))
    print_report(report)
    printed = " ".join(capsys.readouterr().out.split())

    title = rf"<title>{protocol} on planted.csv: {len(data):,} check-ins by {len(data.users)} users, \d{{4}}-.* to "
    assert re.search(title, page)
    intervals = sum(interval is not None for row in report["results"] for interval in row["intervals"].values())
    for text in (page, printed):
        assert DESCRIPTIONS["pop"] in text
        assert f"{DESCRIPTIONS['avgdis']} Run with by_frequency=true." in text
        assert len(re.findall(r"±\d", text)) == intervals > 0
