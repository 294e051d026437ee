"""Each released client, unchanged, against this service on a database that its release wrote."""

import importlib
import inspect
import sys
from pathlib import Path

import httpx
import pytest

import cara_client
from benchmarks.rig.cara import ADMIN_KEY
from tests.compatibility.test_stored_formats import FIXTURES, LATEST_RELEASE, stored_by

# By commit: the client's archive, and the fixture of its database.
RELEASES = {
    "0042e62": (Path(__file__).with_name("released-client.zip"), FIXTURES[0]),
    "4f25d8b": (LATEST_RELEASE / "client.zip", LATEST_RELEASE),
}


@pytest.fixture(params=RELEASES)
def commit(request):
    return request.param


@pytest.fixture
def released(monkeypatch, commit):
    archive = RELEASES[commit][0]
    current = {name: sys.modules.pop(name) for name in list(sys.modules) if name.startswith("cara_client")}
    monkeypatch.syspath_prepend(archive)
    module = importlib.import_module("cara_client")
    for name in [name for name in sys.modules if name.startswith("cara_client")]:
        del sys.modules[name]
    sys.modules.update(current)
    assert str(archive) in module.__file__
    return module


def client_of(released, api):
    def deliver(sent):
        answer = api.request(sent.method, str(sent.url), content=sent.content, headers=sent.headers)
        return httpx.Response(answer.status_code, content=answer.content, headers=answer.headers)

    return released.Client("http://testserver", ADMIN_KEY, transport=httpx.MockTransport(deliver))


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_every_method_works_after_an_upgrade(released, commit, start, database, request):
    api = start(**stored_by(RELEASES[commit][1], database, request))
    with client_of(released, api) as cara:
        assert cara.recommend("regular0", k=2, category=["cafe"], open=True)["source"] == "model"
        assert len(cara.after("A", k=2)["items"]) == 2
        assert len(cara.itinerary("regular0", stops=2, time="2036-01-07T14:00:00Z")["stops"]) == 2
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


@pytest.mark.parametrize("commit", ["4f25d8b"])
def test_the_methods_that_the_second_release_added_work_after_an_upgrade(released, start, request):
    with client_of(released, start(**stored_by(LATEST_RELEASE, "sqlite", request))) as cara:
        assert {item["venue"] for item in cara.rank("u1", ["A", "B"])["items"]} == {"A", "B"}
        assert len(cara.similar("A", k=2)["items"]) == 2
        assert cara.patch_venue("A", attributes={"wifi": True})["attributes"] == {"wifi": True}
        assert cara.put_user("u1", likes={"categories": ["cafe"]})["likes"]["categories"] == ["cafe"]
        cara.delete_event(cara.add_event("u1", "A", "save")["id"])
        assert cara.add_events([{"user": "u1", "venue": "B", "type": "click"}])["stored"] == 1
        assert [event["venue"] for event in cara.events("u1")] == ["B"]
        assert cara.correct_category("cafe", "drink")["kind"] == "drink"
        cara.undo_correction("cafe")
        cara.put_surface("top", parameters={"k": 1})
        assert cara.surface("top")["parameters"] == {"k": 1}
        cara.start_experiment("trial", surface="top", variants=[{"name": "a"}, {"name": "b"}])
        assert cara.recommend("u1", surface="top")["variant"] in ("a", "b")
        assert cara.stop_experiment("trial")["status"] == "stopped"
        cara.delete_experiment("trial")
        cara.delete_surface("top")
        assert cara.experiment("ended")["status"] == "stopped"


def test_the_current_client_still_takes_all_that_the_released_one_took(released):
    assert set(released.__all__) <= set(cara_client.__all__)
    for name, method in inspect.getmembers(released.Client, inspect.isfunction):
        if not name.startswith("_"):
            now = list(inspect.signature(getattr(cara_client.Client, name)).parameters)
            named = [
                each.name for each in inspect.signature(method).parameters.values() if each.kind != each.VAR_KEYWORD
            ]
            assert now[: len(named)] == named
