from dataclasses import replace

import numpy as np
import pytest

from ml.arrays import top
from ml.catalogue.areas import around
from ml.catalogue.catalogue import Catalogue
from ml.datasets.dataset import Queries
from ml.models.served import requests
from ml.places.geo import to_points
from ml.serving.nearest import Nearest
from ml.serving.plus import scorer as plus
from ml.serving.registry import load_scorer
from ml.serving.scorer import Candidates
from ml.serving.shortlist import Shortlist, tier_thresholds
from tests.api import city_model, small_city
from tests.datasets import dataset_of, scattered_venues


@pytest.fixture(scope="module")
def world():
    """The simulated city among 20,000 venues that nobody has visited."""
    elsewhere = [
        venue | {"lat": venue["lat"] + 42, "lon": venue["lon"] - 22}
        for venue in scattered_venues(20_000, np.random.default_rng(0), spread=3)
    ]
    elsewhere[0]["category"] = "Zoo"
    return dataset_of(small_city().venues + elsewhere, small_city().checkins)


def test_a_shortlist_keeps_the_exact_top_ten_and_every_filters_venues(world, monkeypatch):
    catalogue = Catalogue.of(world.venues)
    exact = load_scorer(city_model(), catalogue)
    monkeypatch.setattr(plus, "WHOLE_CATALOGUE", 1_000)
    quick, kept = load_scorer(city_model(), catalogue), []
    for request in requests(exact, world, Queries.before(world, np.arange(0, len(world), 60))):
        for asked in (request, replace(request, given_position=(52.49, -1.91))):
            all_, few = (each.score(asked, Candidates(catalogue.active)) for each in (exact, quick))
            assert len(few.venues) < 5_000
            kept += list(np.isin(all_.venues[top(all_.logits, 10)], few.venues[top(few.logits, 10)]))
    assert np.mean(kept) >= 0.99
    scored = quick.score(request, Candidates(catalogue.category == catalogue.categories.index("zoo")))
    assert world.venues.ids.index("0") in scored.venues


def test_a_shortlist_and_its_sample_stand_for_the_whole_catalogue(world):
    catalogue, nothing = Catalogue.of(world.venues), np.empty(0, int)
    [request] = requests(load_scorer(city_model(), catalogue), world, Queries.before(world, np.array([5])))
    visitors = np.zeros(len(catalogue))
    venues, stands_for = Shortlist(catalogue, visitors, tier_thresholds(visitors), None).choose(
        request, Candidates(catalogue.active), nothing, nothing
    )
    assert (np.diff(venues) > 0).all()
    assert (stands_for[np.isin(venues, request.state.visited)] == 1).all()
    # The coarsest sample counts in steps of 4,096.
    assert len(venues) < 5_000 < len(catalogue) - 5_000 < stands_for.sum() < len(catalogue) + 5_000


def test_one_visitor_makes_a_venue_popular_where_most_have_none():
    assert tier_thresholds(np.repeat([0, 1, 5], [950, 30, 20])) == [0, 1, 5]


def test_after_edits_an_old_tree_answers_as_a_new_one(world):
    random, catalogue = np.random.default_rng(1), Catalogue.of(world.venues)
    [nearest] = [first] = Nearest.each(catalogue, [catalogue.active], None)
    for _ in range(5):
        lat, lon, active = (
            np.append(catalogue.lat, 52.48),
            np.append(catalogue.lon, -1.9 + random.normal(0, 0.01)),
            np.append(catalogue.active, True),
        )
        lat[random.integers(500, size=20)] += 0.01
        active[random.integers(500, size=20)] ^= True
        catalogue = replace(
            catalogue, ids=np.append(catalogue.ids, "new"), lat=lat, lon=lon, points=to_points(lat, lon), active=active
        )
        [nearest], [fresh] = (Nearest.each(catalogue, [active], earlier) for earlier in ([nearest], None))
        points = catalogue.points[:, :5].T
        assert nearest.tree is first.tree
        assert sorted(nearest.to(points, 50)) == sorted(fresh.to(points, 50))
        assert len(nearest.to(points, 50)) == 250


@pytest.mark.parametrize("share", [0.001, 0.2, 1])
def test_a_disc_holds_the_nearest_of_a_mask(world, share):
    catalogue = Catalogue.of(world.venues)
    among = np.random.default_rng(2).random(len(catalogue)) < share
    found = around(catalogue, (52.48, -1.9), among, 300)
    members = among.nonzero()[0]
    assert min(300, len(members)) <= len(found) < 1_500
    assert set(found) == set(members[catalogue.chords_km((52.48, -1.9), members).argsort()[: len(found)]])
