from types import SimpleNamespace

import pytest

from app.jobs import automatic, store, worker
from app.jobs.automatic import AutoTrain
from app.jobs.worker import queue_unasked, run_next
from tests.api import HOUR, MONDAY

FIRST_AT = 30


class Worker:
    """Its schedule, under a clock that moves only when told."""

    def __init__(self, api):
        self.api = api
        self.auto_train = AutoTrain()
        self.now = 0.0

    def store_up_to(self, count):
        self.api.check_in_all((f"u{at % 3}", "ABC"[at // 3 % 3], MONDAY + at * HOUR) for at in range(count))

    def statuses_after(self, seconds):
        self.now += seconds
        queue_unasked(self.api.database, self.auto_train)
        return [job["status"] for job in self.api.ok("GET", "/admin/jobs")["items"]]


@pytest.fixture
def idle(api, monkeypatch):
    idle = Worker(api.put_venues())
    monkeypatch.setattr(automatic, "FIRST_AT", FIRST_AT)
    monkeypatch.setattr(automatic, "time", SimpleNamespace(monotonic=lambda: idle.now))
    return idle


def test_the_first_model_waits_ten_minutes_and_the_next_for_twice_the_checkins(api, idle):
    # Sent twice, since duplicates must not count.
    for _ in range(2):
        idle.store_up_to(FIRST_AT - 1)
        assert idle.statuses_after(HOUR) == []
    idle.store_up_to(FIRST_AT)
    assert idle.statuses_after(60) == idle.statuses_after(599) == []
    assert idle.statuses_after(1) == idle.statuses_after(5) == ["queued"]
    assert run_next(api.database, api.settings)
    assert api.ask("u0")["source"] == "model"

    # As after a restart.
    idle.auto_train = AutoTrain()
    idle.store_up_to(2 * FIRST_AT - 1)
    assert idle.statuses_after(HOUR) == idle.statuses_after(HOUR) == ["succeeded"]
    idle.store_up_to(2 * FIRST_AT)
    assert idle.statuses_after(60) == ["queued", "succeeded"]


def test_a_job_that_fails_is_cancelled_or_is_replaced_is_not_tried_again(api, idle):
    idle.store_up_to(FIRST_AT)
    idle.statuses_after(0)
    assert idle.statuses_after(HOUR) == ["queued"]
    api.database.write(store.finish, api.database.write(store.claim, 60), "failed")
    assert idle.statuses_after(HOUR) == ["failed"]

    idle.store_up_to(2 * FIRST_AT)
    assert idle.statuses_after(HOUR) == ["queued", "failed"]
    lease = api.database.write(store.claim, 60)
    requested = api.ok("POST", "/admin/retrain", {"epochs": 1})
    assert (requested["id"] != lease.job, requested["request"]["epochs"]) == (True, 1)
    assert not api.database.write(store.finish, lease, "succeeded")
    assert idle.statuses_after(HOUR) == ["queued", "cancelled", "failed"]
    api.ok("DELETE", f"/admin/jobs/{requested['id']}")
    assert idle.statuses_after(HOUR) == ["cancelled", "cancelled", "failed"]


@pytest.mark.parametrize(("settings", "jobs"), [({}, 1), ({"auto_train": False}, 0)], ids=["default", "off"])
def test_a_worker_trains_unasked_unless_told_not_to(start, monkeypatch, settings, jobs):
    def interrupt(*_):
        raise KeyboardInterrupt

    api = start(**settings).put_venues()
    Worker(api).store_up_to(FIRST_AT)
    monkeypatch.setattr(automatic, "FIRST_AT", FIRST_AT)
    monkeypatch.setattr(automatic, "SETTLING_S", 0)
    monkeypatch.setattr(worker, "run_next", interrupt)
    with pytest.raises(KeyboardInterrupt):
        worker.work(api.database, api.settings)
    assert len(api.ok("GET", "/admin/jobs")["items"]) == jobs
