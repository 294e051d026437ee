"""Past 25,000 venues only a shortlist is scored. A caller must not be able to tell."""

import numpy as np
import pytest

from app.settings import Settings
from app.venues import store as venue_store
from app.venues.schemas import NewVenue
from benchmarks.rig.cara import ADMIN_KEY, API_KEY
from ml.serving.plus import scorer as plus
from tests.api import MONDAY, Api

HERE = {"lat": 52.48, "lon": -1.9}


def replica_at(home):
    return Api(Settings(home=home, api_key=API_KEY, admin_key=ADMIN_KEY))


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """The simulated city among 55,000 venues. Of 3,060 pharmacies, the 60 farthest out are open."""
    random = np.random.default_rng(0)
    places = random.uniform(-0.14, 0.14, (55_000, 2)) + list(HERE.values())
    venues = [{"id": f"x{at}", "lat": lat, "lon": lon, "category": "Shop"} for at, (lat, lon) in enumerate(places)]
    for venue in venues[:3_000]:
        venue |= {"category": "Pharmacy", "opening_hours": "01:00-02:00"}
    for at, venue in enumerate(venues[3_000:3_060]):
        venue |= {"category": "Pharmacy", "opening_hours": "24/7", "lat": 52.66, "lon": -1.9 + at / 1e4}
    with replica_at(tmp_path_factory.mktemp("large")) as api:
        api.with_city().database.write(venue_store.put, [dict(NewVenue(**venue)) for venue in venues])
        assert api.service.live.refresh().scorer.shortlist
        yield api


@pytest.mark.parametrize("user", ["u1", "stranger"])
def test_a_narrow_filter_fills_the_list(large, user):
    for k, expected in ((10, 10), (60, 60), (100, 60)):
        items = large.ask(user, **HERE, category="pharmacy", open=True, k=k)["items"]
        assert [(item["category"], item["open"]) for item in items] == [("Pharmacy", True)] * expected


@pytest.mark.parametrize("filters", [{"category": "pharmacy"}, {"category": "shop"}, {"mode": "new"}])
def test_paging_by_exclude_goes_as_far_as_exclude_does(large, filters):
    seen = []
    for _ in range(3):
        seen += large.top("u1", **HERE, **filters, k=500, exclude=seen, reasons=False)
    assert len(set(seen)) == 1_500


def test_the_shortlist_gives_the_lists_of_scoring_everything(large, monkeypatch):
    variants = [{}, {"mode": "new"}, HERE, {"category": ["pub", "shop"]}, {"category": ["pub", "cafe"]}]
    queries = [{"user": f"u{user}", "time": MONDAY + 60, **more} for user in range(1, 11) for more in variants]
    quick = [large.top(**query) for query in queries]
    monkeypatch.setattr(plus, "WHOLE_CATALOGUE", 100_000)
    with replica_at(large.settings.home) as exact:
        assert exact.service.live.active.scorer.shortlist is None
        kept = [np.isin(exact.top(**query), listed) for query, listed in zip(queries, quick, strict=True)]
    assert np.mean(kept) >= 0.98


def test_ties_go_by_id_on_a_replica_that_started_later_too(large):
    ids = [f"twin{at}" for at in np.random.default_rng(1).permutation(700)]
    spot = {"lat": 53.5, "lon": -1.9}
    for part in (ids[:30], ids[30:400], ids[400:]):
        large.put_venues({id_: spot | {"category": "Pub"} for id_ in part})
        query = {**spot, "radius_km": 500, "mode": "new", "category": ["pub", "shop"], "k": 500}
        stored = sorted(ids[: ids.index(part[-1]) + 1])
        twins = [venue for venue in large.top("stranger", **query) if venue in ids]
        assert len(twins) >= 30
        assert twins == stored[: len(twins)]
    with replica_at(large.settings.home) as later:
        assert later.scores("u1", **query) == large.scores("u1", **query)
