"""The client of commit 0042e62, unchanged, against this service on a database that that commit wrote."""

import importlib
import inspect
import sys
from pathlib import Path

import httpx
import pytest

from benchmarks.rig.cara import ADMIN_KEY
from tests.compatibility.test_stored_formats import FIXTURES, stored_by

ARCHIVE = Path(__file__).with_name("released-client.zip")


@pytest.fixture
def released(monkeypatch):
    current = {name: sys.modules.pop(name) for name in list(sys.modules) if name.startswith("cara_client")}
    monkeypatch.syspath_prepend(ARCHIVE)
    module = importlib.import_module("cara_client")
    for name in [name for name in sys.modules if name.startswith("cara_client")]:
        del sys.modules[name]
    sys.modules.update(current)
    assert ARCHIVE.name in module.__file__
    return module


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_every_method_works_after_an_upgrade(released, start, database, request):
    api = start(**stored_by(FIXTURES[0], database, request))

    def deliver(sent):
        answer = api.request(sent.method, str(sent.url), content=sent.content, headers=sent.headers)
        return httpx.Response(answer.status_code, content=answer.content)

    with released.Client("http://testserver", ADMIN_KEY, transport=httpx.MockTransport(deliver)) as cara:
        assert cara.recommend("regular0", k=2, category=["cafe"], open=True)["source"] == "model"
        assert len(cara.after("A", k=2)["items"]) == len(cara.itinerary("regular0", stops=2)["stops"]) == 2
        venue = cara.venue("A")
        assert cara.put_venue(venue.pop("id"), **venue | {"category": "Museum"})["category"] == "Museum"
        assert cara.put_venues([{"id": "a/b", "lat": 1, "lon": 2}])["stored"] == 1
        visit = cara.check_in("guest", "a/b")
        assert cara.check_in_many([{"user": "guest", "venue": "A", "time": 1.7e9}])["stored"] == 1
        cara.delete_checkin(visit["id"])
        assert [row["venue"] for row in cara.checkins("guest")] == ["A"]
        assert cara.user("regular0")["checkins"] + 1 == cara.merge_user("guest", into="regular0")["checkins"]
        cara.delete_user("regular0")
        with pytest.raises(released.CaraApiError, match="404"):
            cara.user("regular0")
        assert cara.job(cara.retrain(epochs=1)["id"])["status"] == "queued"


def test_the_current_client_still_takes_all_that_the_released_one_took(released):
    import cara_client

    assert set(released.__all__) <= set(cara_client.__all__)
    for name, method in inspect.getmembers(released.Client, inspect.isfunction):
        if not name.startswith("_"):
            now = list(inspect.signature(getattr(cara_client.Client, name)).parameters)
            named = [
                each.name for each in inspect.signature(method).parameters.values() if each.kind != each.VAR_KEYWORD
            ]
            assert now[: len(named)] == named
