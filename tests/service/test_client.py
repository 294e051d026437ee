import shutil
import subprocess
import sys
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import httpx
import pytest

import cara_client
from benchmarks.rig.cara import ADMIN_KEY
from cara_client import CaraApiError, Client
from tests.api import ABC


class Losing(httpx.BaseTransport):
    """Delivers every request to the service, and loses every other answer."""

    def __init__(self, api):
        self.api, self.calls = api, 0

    def handle_request(self, request):
        response = self.api.request(request.method, str(request.url), content=request.content, headers=request.headers)
        self.calls += 1
        if self.calls % 2:
            raise httpx.ReadError("lost")
        return httpx.Response(response.status_code, content=response.content)


def test_every_call_survives_a_lost_answer(embedded, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with Client("http://testserver", ADMIN_KEY, transport=Losing(embedded)) as client:
        client.put_venues({"id": id_, **venue} for id_, venue in ABC.items())
        assert client.put_venue("node/1", lat=40.75, lon=-73.98) == client.venue("node/1")
        stored = client.check_in("guest", "A")
        client.check_in_many([{"user": "guest", "venue": "B", "time": datetime(2026, 1, 5, tzinfo=UTC)}])
        assert [checkin["venue"] for checkin in client.checkins("guest")] == ["A", "B"]
        assert client.merge_user("guest", into="u")["checkins"] == 2
        assert [item["venue"] for item in client.recommend("u", mode="new", category=["cafe"])["items"]] == ["C"]
        assert client.after("B", k=1)["items"][0]["venue"] == "A"
        assert len(client.itinerary("u", stops=2)["stops"]) == 2
        assert client.job(client.retrain()["id"])["status"] == "queued"
        client.delete_checkin(stored["id"])
        client.delete_user("u")
        with pytest.raises(CaraApiError) as refusal:
            client.user("u")
        assert (refusal.value.status, refusal.value.field) == (404, "id")


def test_retries_follow_retry_after_and_end(monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    overloaded = httpx.MockTransport(lambda request: httpx.Response(503, headers={"Retry-After": "2"}, text="<html>"))
    with pytest.raises(CaraApiError, match="503"):
        Client("http://testserver", "key", retries=2, transport=overloaded).recommend("u")
    assert [int(wait) for wait in waits] == [2, 2]


def test_importing_it_loads_neither_torch_nor_the_server():
    check = "import sys, cara_client; print({'torch', 'numpy', 'app', 'fastapi'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


def test_it_builds_alone_and_needs_only_httpx(tmp_path):
    source = shutil.copytree(Path(cara_client.__file__).parent, tmp_path / "source")
    build = "import sys; from setuptools import build_meta; build_meta.build_wheel(sys.argv[1])"
    subprocess.run([sys.executable, "-c", build, tmp_path], cwd=source, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    assert next(metadata.distributions(path=[str(wheel)])).requires == ["httpx>=0.28"]
    check = "import cara_client; print(cara_client.__file__, cara_client.Client.__name__)"
    printed = subprocess.check_output([sys.executable, "-c", check], cwd=tmp_path, env={"PYTHONPATH": wheel}, text=True)
    assert printed.split() == [f"{wheel}/cara_client/__init__.py", "Client"]
