from dataclasses import replace

import numpy as np
import pytest

from ml.arrays import top
from ml.data.dataset import Queries
from ml.data.geo import to_points
from ml.models.served import questions
from ml.serving.loading import load_scorer
from ml.serving.places import Places
from ml.serving.plus import scorer as plus
from ml.serving.shortlist import Nearest, Shortlist, tier_thresholds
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
    places = Places.of(world.venues)
    exact = load_scorer(city_model(), places)
    monkeypatch.setattr(plus, "WHOLE_CATALOGUE", 1_000)
    quick, kept = load_scorer(city_model(), places), []
    for question in questions(exact, world, Queries.before(world, np.arange(0, len(world), 60))):
        for asked in (question, replace(question, given_position=(52.49, -1.91))):
            all_, few = exact.score(asked), quick.score(asked)
            assert len(few.venues) < 3_000
            kept += list(np.isin(all_.venues[top(all_.logits, 10)], few.venues[top(few.logits, 10)]))
    assert np.mean(kept) >= 0.99
    scored = quick.score(replace(question, categories=(places.categories.index("zoo"),)))
    assert {world.venues.ids.index("0"), *question.state.visited} <= set(scored.venues)


def test_a_shortlist_and_its_sample_stand_for_the_whole_catalogue(world):
    places, nothing = Places.of(world.venues), np.empty(0, int)
    [question] = questions(load_scorer(city_model(), places), world, Queries.before(world, np.array([5])))
    visitors = np.zeros(len(places))
    venues, stands_for = Shortlist(places, visitors, tier_thresholds(visitors), None).choose(question, nothing, nothing)
    assert (np.diff(venues) > 0).all()
    assert (stands_for[np.isin(venues, question.state.visited)] == 1).all()
    # The coarsest sample counts in steps of 4,096.
    assert len(venues) < 3_000 < len(places) - 5_000 < stands_for.sum() < len(places) + 5_000


def test_one_visitor_makes_a_venue_popular_where_most_have_none():
    assert tier_thresholds(np.repeat([0, 1, 5], [950, 30, 20])) == [0, 1, 5]


def test_after_edits_an_old_tree_answers_as_a_new_one(world):
    random, places = np.random.default_rng(1), Places.of(world.venues)
    nearest = first = Nearest(places, places.active)
    for _ in range(5):
        lat, lon, active = (
            np.append(places.lat, 52.48),
            np.append(places.lon, -1.9 + random.normal(0, 0.01)),
            np.append(places.active, True),
        )
        lat[random.integers(500, size=20)] += 0.01
        active[random.integers(500, size=20)] ^= True
        places = replace(
            places, ids=np.append(places.ids, "new"), lat=lat, lon=lon, points=to_points(lat, lon), active=active
        )
        nearest, points = Nearest(places, active, nearest), places.points[:, :5].T
        assert nearest.tree is first.tree
        assert sorted(nearest.to(points, 50)) == sorted(Nearest(places, active).to(points, 50))
