from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest
from sqlalchemy import update

from app.db.tables import jobs, model_chunks, now
from app.jobs import store
from app.jobs.attempt import FOLDER_PREFIX, Attempt
from app.jobs.worker import queue_if_due, run_next
from app.models import store as model_store
from ml.models.plus.objective import PlusObjective
from ml.serving import artifact as artifact_module
from tests.api import HOUR, MONDAY, city_model


def execute(api, statement):
    api.database.write(lambda connection: connection.execute(statement))


def expire_leases(api):
    execute(api, update(jobs).values(lease_until=0))


def versions(api):
    return [(model["version"], model["active"]) for model in api.ok("GET", "/admin/models")["items"]]


def test_with_no_checkins_the_job_says_what_it_needs_and_the_fallback_answers(api):
    job = api.put_venues().retrain()
    assert job["status"] == "failed"
    assert "at least 10 check-ins" in job["reason"]
    assert len(api.top("u")) == 3


def test_there_is_one_live_job(api, other):
    with ThreadPoolExecutor(4) as clients:
        responses = list(clients.map(lambda replica: replica.post("/admin/retrain"), [api, other] * 2))
    assert {(response.status_code, response.json()["status"]) for response in responses} == {(202, "queued")}
    assert len({response.json()["id"] for response in responses}) == 1


def test_a_non_finite_loss_fails_the_job_and_the_live_model_serves_on(api, monkeypatch):
    before = api.with_trained_abc().ask("regular0")
    loss = PlusObjective.loss
    monkeypatch.setattr(PlusObjective, "loss", lambda *arguments: loss(*arguments) * float("nan"))
    job = api.retrain()
    assert (job["status"], job["model"]) == ("failed", None)
    assert "non-finite" in job["reason"]
    assert api.ask("regular0")["items"] == before["items"]


def test_the_gate_holds_back_a_model_worse_than_the_fallback_unless_forced(embedded):
    held = embedded.with_city(model=False).retrain(model="cara", force=False)
    assert (held["status"], held["activated"]) == ("succeeded", False)
    assert "the starter" in held["reason"]
    assert embedded.ask("u1")["model"] is None
    assert embedded.retrain(model="cara", force=True)["activated"]
    passed = embedded.retrain(force=False, epochs=2)
    assert passed["activated"]
    assert passed["metrics"]["ndcg@10"] > passed["metrics"]["baselines"]["fallback"]["ndcg@10"]
    assert "against_live" not in passed["metrics"]


def test_the_gate_compares_with_the_live_version_on_what_is_newer_than_it(embedded):
    embedded.with_city(model=False).install(replace(city_model(), newest_times=[0.0]))
    job = embedded.retrain(force=False, learning_rate=1e-9)
    assert not job["activated"]
    assert "the live version" in job["reason"]


def test_old_versions_are_pruned_but_never_the_live_one(start, storage):
    api = start(keep_models=1, **storage).with_city()
    [(live, _)] = versions(api)
    api.retrain(model="cara", force=False)
    newest = api.retrain(model="cara", force=False)["model"]
    assert versions(api) == [(newest, False), (live, True)]
    api.refused(409, "DELETE", f"/admin/models/{live}")
    api.ok("DELETE", f"/admin/models/{newest}")
    api.refused(404, "POST", f"/admin/models/{newest}/activate")


def test_a_cancelled_job_publishes_nothing(api):
    api.with_trained_abc()
    job, before = api.ok("POST", "/admin/retrain", {"epochs": 1}), versions(api)
    lease = api.database.write(store.claim, 60)
    assert api.ok("DELETE", f"/admin/jobs/{job['id']}")["status"] == "cancelled"
    Attempt(api.database, api.settings, lease).run()
    assert versions(api) == before
    assert [job["status"] for job in api.ok("GET", "/admin/jobs")["items"]] == ["cancelled", "succeeded"]
    api.refused(409, "DELETE", f"/admin/jobs/{api.ok('GET', '/admin/jobs')['items'][1]['id']}")


def test_several_processes_train_a_version_and_leave_no_files(start, tmp_path):
    """With one user, so that one of them has nothing to learn from."""
    (tmp_path / "work" / f"{FOLDER_PREFIX}of-a-killed-worker").mkdir(parents=True)
    api = start(training_processes=2, training_folder=tmp_path / "work").put_venues()
    api.check_in_all(("u", "ABC"[step % 3], MONDAY - step * 7 * HOUR) for step in range(30))
    api.install(city_model())
    job = api.retrain()
    assert (job["status"], job["reason"]) == ("succeeded", None)
    assert api.ask("u")["model"] == job["model"]
    assert not list((tmp_path / "work").iterdir())


def test_cancelling_ends_every_training_process(start):
    api = start(training_processes=2).with_city(model=False)
    job = api.ok("POST", "/admin/retrain")
    before, started = set(psutil.Process().children()), set()

    def cancel_once_they_report(done, stage):
        if not started and not stage.startswith("starting"):
            started.update(set(psutil.Process().children()) - before)
            api.ok("DELETE", f"/admin/jobs/{job['id']}")

    Attempt(api.database, api.settings, api.database.write(store.claim, 60), cancel_once_they_report).run()
    assert [process.is_running() for process in started] == [False, False]
    assert (api.ok("GET", f"/admin/jobs/{job['id']}")["status"], versions(api)) == ("cancelled", [])


def test_a_worker_that_wakes_after_losing_its_lease_publishes_nothing(api):
    api.with_trained_abc().ok("POST", "/admin/retrain", {"epochs": 1, "force": True})
    sleeper = api.database.write(store.claim, 60)
    assert not run_next(api.database, api.settings)
    expire_leases(api)
    successor = api.database.write(store.claim, 60)
    Attempt(api.database, api.settings, sleeper).run()
    assert len(versions(api)) == 1
    Attempt(api.database, api.settings, successor).run()
    assert len(versions(api)) == 2


def test_a_job_that_kills_its_workers_fails_after_three(api):
    job = api.ok("POST", "/admin/retrain")
    for _ in range(3):
        assert api.database.write(store.claim, 60)
        expire_leases(api)
    assert not run_next(api.database, api.settings)
    job = api.ok("GET", f"/admin/jobs/{job['id']}")
    assert (job["status"], job["attempts"]) == ("failed", 3)
    assert "memory" in job["reason"]


def test_retraining_falls_due_by_count_or_by_age_and_only_with_new_checkins(api):
    def queues(**trigger):
        queue_if_due(api.database, api.settings.model_copy(update=trigger))
        job = api.ok("GET", "/admin/jobs")["items"][0]
        return job["status"] == "queued" and bool(api.ok("DELETE", f"/admin/jobs/{job['id']}"))

    api.with_trained_abc().check_in_all(("u", "A", MONDAY + at) for at in range(4))
    assert [queues(), queues(retrain_after_checkins=5), queues(retrain_every_hours=1)] == [False] * 3
    assert [queues(retrain_after_checkins=4), queues(retrain_after_checkins=4)] == [True, False]
    execute(api, update(jobs).values(created=jobs.c.created - 2 * HOUR * 10**6))
    assert not queues(retrain_every_hours=1)
    api.check_in("u", "B", MONDAY)
    assert queues(retrain_every_hours=1)


@pytest.mark.parametrize("fault", ["corrupt", "newer", "misshapen"])
def test_an_unusable_version_is_refused_by_name_and_serving_goes_on(api, start, storage, monkeypatch, fault):
    good = api.with_trained_abc().ask("regular0")["model"]
    artifact = replace(city_model(), weights={}) if fault == "misshapen" else city_model()
    with monkeypatch.context() as patch:
        patch.setattr(artifact_module, "FORMAT", artifact_module.FORMAT + (fault == "newer"))
        api.database.write(model_store.save, "bad", now(), artifact, artifact.to_bytes())
    if fault == "corrupt":
        execute(api, update(model_chunks).where(model_chunks.c.version == "bad").values(content=b"rubbish"))
    assert "model version bad is refused" in api.refused(409, "POST", "/admin/models/bad/activate")["message"]

    api.database.write(model_store.activate, "bad")
    assert api.ask("regular0")["model"] == good
    assert "bad" in api.ok("GET", "/readyz")["refused"]
    assert start(**storage).ask("regular0")["source"] == "fallback"
    assert api.retrain()["model"] == api.ask("regular0")["model"]
