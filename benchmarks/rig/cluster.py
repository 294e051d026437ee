"""A whole deployment on loopback, with a method for each fault that can be injected into it."""

import json
import random
import secrets
import signal
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
from sqlalchemy import update

from app.db.database import Database
from app.db.revisions import revisions_of
from app.db.tables import model_chunks, now
from app.demo.city import load_city
from app.models import store as model_store
from app.settings import Settings
from benchmarks.rig.cara import CARA, Replica, Worker, environment
from benchmarks.rig.servers import Postgres, Redis, is_alive, wait_for
from benchmarks.rig.traffic import START
from benchmarks.rig.under_load import writes_behind_a_lock
from ml.simulation.city import simulate_city

LEASE_S = 3
QUICK_RETRAIN = {"epochs": 1, "negatives": 8, "dimensions": 16, "force": True}


class Cluster(ExitStack):
    """Two replicas, two workers, Postgres and Redis; or, embedded, one `cara serve` on SQLite."""

    def __init__(self, embedded: bool, seed: int) -> None:
        super().__init__()
        self.embedded = embedded
        self.chance = random.Random(seed)
        self.city = simulate_city(START, users=30, days=10)
        # For each fault, the seconds that the slowest request took while it lasted.
        self.waits: dict[str, float] = defaultdict(float)

    def start(self) -> None:
        home = Path(self.enter_context(tempfile.TemporaryDirectory()))
        urls = {}
        if not self.embedded:
            self.postgres = self.enter_context(Postgres())
            self.redis = self.enter_context(Redis())
            urls = {"database_url": self.postgres.new_database(), "redis_url": self.redis.url}
        self.settings = Settings.model_validate({"home": home, "database_url": urls.get("database_url")})
        self.database = Database.migrated(self.settings)
        self.callback(self.database.close)
        load_city(self.database, self.city)
        env = environment(home, lease_seconds=LEASE_S, **urls) | {"OMP_NUM_THREADS": "1"}
        self.workers = [] if self.embedded else [self.enter_context(Worker(env)) for _ in range(2)]
        self.replicas = [
            self.enter_context(Replica(env, "serve", "--worker" if self.embedded else "--no-worker"))
            for _ in range(2 - self.embedded)
        ]
        self.replicas[0].retrain(**QUICK_RETRAIN)

    def faults(self) -> list[Callable[[], None]]:
        everywhere = [self.kill_api, self.stop_api, self.kill_worker, self.corrupt_model, self.kill_digest]
        of_redis = [self.kill_redis, self.freeze_redis, self.flush_redis, self.rewind_redis, self.garble_redis]
        return (
            everywhere
            if self.embedded
            else [*everywhere, *of_redis, self.kill_postgres, self.freeze_postgres, self.freeze_worker, self.lock_user]
        )

    def settle(self) -> dict[str, int]:
        """Wait for training to end, then count model versions that no job made and jobs that failed unexpectedly."""
        replica = self.replicas[0]
        for job in replica.call("GET", "/admin/jobs", limit=1)["items"]:
            replica.wait_for_job(job["id"])
        jobs = replica.call("GET", "/admin/jobs", limit=1_000)["items"]
        versions = replica.call("GET", "/admin/models")["items"]
        return {
            "versions without their job": len(
                {version["version"] for version in versions} - {job["model"] for job in jobs}
            ),
            "jobs failed for another cause": sum(
                job["status"] == "failed" and "stopped 3 times" not in job["reason"] for job in jobs
            ),
        }

    def kill_api(self) -> None:
        self._end_api(signal.SIGKILL)

    def stop_api(self) -> None:
        self._end_api(signal.SIGTERM)

    def _end_api(self, number: int) -> None:
        replica = self.chance.choice(self.replicas)
        family = replica.family()
        replica.process.send_signal(number)
        code = replica.process.wait(60)
        _require(number == signal.SIGKILL or code == 0, f"SIGTERM gave exit code {code}")
        wait_for(lambda: not any(map(is_alive, family)), "its children to end", 60)
        replica.start()

    def kill_digest(self) -> None:
        """Kill `cara recommend` once it has begun to write, and check that its file is either complete or absent."""
        out = self.replicas[0].folder / f"{secrets.token_hex(4)}.jsonl"
        command: list[str | Path] = [CARA, "recommend", "--surface", "discover", "--out", out]
        with subprocess.Popen(
            command, env=self.replicas[0].env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as run:
            wait_for(lambda: any(out.parent.glob(f"{out.name}*")), "the digest to begin")
            time.sleep(self.chance.uniform(0, 0.3))
            run.kill()
        users = {json.loads(line)["user"] for line in out.read_text().splitlines()} if out.exists() else None
        _require(users is None or users >= {user for user, _, _ in self.city.checkins}, "half a digest was left")

    def kill_redis(self) -> None:
        self.redis.kill()
        self._expect("Redis killed", 200)
        self.redis.start()

    def freeze_redis(self) -> None:
        self.redis.freeze()
        self._expect("Redis frozen", 200)
        self.redis.thaw()

    def flush_redis(self) -> None:
        self.redis.client.flushall()

    def rewind_redis(self) -> None:
        self.redis.client.save()
        time.sleep(0.7)
        self.redis.kill()
        self.redis.start()

    def garble_redis(self) -> None:
        client = self.redis.client
        for key in client.scan_iter("cara:*"):
            if self.chance.random() < 0.3:
                client.lpush("a list", "of the wrong type")
                client.rename("a list", key)
            elif client.type(key) == b"string":
                client.setrange(key, self.chance.choice([0, 70, 200]), secrets.token_bytes(8))
        self._expect("Redis holding garbage", 200)

    def kill_postgres(self) -> None:
        self.postgres.kill()
        self._expect("Postgres killed", 503)
        self.postgres.start()
        self._recover()

    def freeze_postgres(self) -> None:
        self.postgres.freeze()
        self._expect("Postgres frozen", 503)
        self.postgres.thaw()
        self._recover()

    def lock_user(self) -> None:
        url = self.replicas[0].env["CARA_DATABASE_URL"]
        with writes_behind_a_lock(self.replicas[0], url, seconds=0.6) as statuses:
            time.sleep(0.6)
            self._expect("a user locked", 200)
        _require(set(statuses) == {201}, f"a locked user's writes ended as {statuses}")

    def kill_worker(self) -> None:
        """Start a job and kill the training worker, as the kernel does when memory runs out."""
        self._start_job()
        if self.embedded:
            wait_for(self._embedded_worker, "the training worker to be restarted").kill()
        else:
            worker = self._busy_worker()
            worker.kill()
            worker.start()

    def freeze_worker(self) -> None:
        self._start_job()
        worker = self._busy_worker()
        worker.freeze()
        time.sleep(LEASE_S + 1)
        worker.thaw()

    def corrupt_model(self) -> None:
        database = self.database
        name = f"corrupt-{secrets.token_hex(4)}"
        good = database.read(revisions_of).model
        assert good is not None
        artifact = database.snapshot(model_store.load, good)
        database.write(model_store.save, name, now(), artifact, artifact.to_bytes())
        database.write(
            lambda connection: connection.execute(
                update(model_chunks).where(model_chunks.c.version == name).values(content=b"rot")
            )
        )
        database.write(model_store.activate, name)
        self._expect("a corrupt model", 200)
        database.write(model_store.activate, good)
        database.write(model_store.remove, name)

    def _start_job(self) -> None:
        replica = self.replicas[0]
        job = replica.call("POST", "/admin/retrain", QUICK_RETRAIN)["id"]
        replica.wait_for_job(job, "running", "succeeded", "failed")

    def _busy_worker(self) -> Worker:
        holders = [worker for worker in self.workers if "job started" in "".join(worker.log().splitlines()[-1:])]
        return (holders or self.workers)[0]

    def _embedded_worker(self) -> psutil.Process | None:
        for child in self.replicas[0].family()[1:]:
            with suppress(psutil.NoSuchProcess):
                if "spawn_main" in " ".join(child.cmdline()):
                    return child
        return None

    def _expect(self, fault: str, status: int) -> None:
        for replica in self.replicas:
            for path in ("/recommendations?user=u1", "/readyz"):
                response = replica.http.get(path)
                _require(response.status_code == status, f"with {fault}, {path} answered {response.status_code}")
                self.waits[fault] = max(self.waits[fault], response.elapsed.total_seconds())

    def _recover(self) -> None:
        for replica in self.replicas:
            wait_for(replica.is_ready, "recovery without a restart", 30)


def _require(condition: bool, failure: str) -> None:
    if not condition:
        raise AssertionError(failure)
