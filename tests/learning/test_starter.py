"""Teaching the starter, and the two forms of its heads."""

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from ml.__main__ import commands
from ml.catalogue.catalogue import Catalogue
from ml.errors import DataError
from ml.kernels.starter_types import NEW_FEATURES
from ml.models.starter import launches, train
from ml.serving.starter.areas import Areas
from ml.serving.starter.situation import Situation
from ml.serving.starter.weights import SHIPPED, load_starter
from ml.settings import Run
from tests.api import small_city
from tests.datasets import dataset_of, planted


def replay(data, lifts, starts):
    catalogue = Catalogue.of(data.venues)
    by_time = np.argsort(data.time, kind="stable")
    launch = launches.Launch(data.user[by_time], data.visits[by_time])
    return launches.moments(catalogue, launch, np.array(starts), lifts, Areas(catalogue))


def test_the_compiled_head_scores_as_the_torch_one():
    torch.manual_seed(0)
    head = train._Head(len(NEW_FEATURES))
    torch.nn.init.normal_(head.from_context, std=0.2)
    data = dataset_of(small_city().venues, small_city().checkins)
    venues = np.arange(len(data.venues))
    for crowd, request, _ in replay(data, load_starter().lifts, [0, 900]):
        situation = Situation(crowd, request)
        values, context = torch.from_numpy(situation.describe(venues).T), torch.from_numpy(situation.person.context)
        expected = head(values[None], context[None])[0].detach().numpy() + crowd.table.stated
        assert situation.score(head.frozen(), venues) == pytest.approx(expected, abs=1e-3)


def test_a_replayed_moment_knows_nothing_of_what_follows():
    data = planted("popularity", users=20)
    by_time = np.argsort(data.time, kind="stable")
    for at, (crowd, request, went) in enumerate(replay(data, load_starter().lifts, [100]), 100):
        assert went == data.venue[by_time[at]]
        assert (request.state.recent["time"] < request.time).all()
        before = {(data.user[row], data.venue[row]) for row in by_time[:100]}
        assert crowd.popularity.visitors(np.arange(len(data.venues))).sum() == len(before)


def test_the_command_teaches_a_starter_that_carries_a_rule_to_a_third_city(tmp_path, monkeypatch):
    monkeypatch.setattr(train, "LAUNCHES", 3)
    for seed in (1, 2):
        data, folder = planted("distance", venues=400, users=30, seed=seed), tmp_path / f"city{seed}"
        folder.mkdir()
        venues = zip(data.venues.ids.ids, data.venues.lat, data.venues.lon, strict=True)
        (folder / "venues.csv").write_text("id,lat,lon\n" + "".join(f"{id_},{lat},{lon}\n" for id_, lat, lon in venues))
        rows = zip(data.user, data.venue, data.time, strict=True)
        lines = (f"u{user},{data.venues.ids.ids[venue]},{time:.0f}\n" for user, venue, time in rows)
        (folder / "checkins.csv").write_text("user,venue,time\n" + "".join(lines))
    out = tmp_path / "own.safetensors"
    result = CliRunner().invoke(
        commands, ["starter", str(tmp_path / "city1"), str(tmp_path / "city2"), "--out", str(out)]
    )
    assert result.exit_code == 0, result.output

    starter, third = load_starter(out), planted("distance", venues=400, users=30, seed=3)
    ranks = []
    for crowd, request, went in replay(third, starter.lifts, [200, 400]):
        logits = Situation(crowd, request).score(starter.new, np.arange(400))
        ranks.append(np.count_nonzero(logits > logits[went]))
    # People go to one of the six nearest venues, and a guess would rank that 200th.
    assert np.median(ranks) < 10


def test_one_city_cannot_teach_a_starter():
    with pytest.raises(DataError, match="two or more cities"):
        train.teach_starter([planted("distance")], Run())


def test_the_shipped_starter_is_small():
    assert SHIPPED.stat().st_size < 200_000
