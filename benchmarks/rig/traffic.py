"""Writers and readers that keep a record of what the service promised, and the audit of those promises."""

import random
import threading
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

import httpx
import numpy as np
from scipy.special import softmax

from app.db.database import Database
from app.db.revisions import revisions_of
from app.jobs.dataset import read_dataset
from app.models import store as model_store
from benchmarks.rig.cara import Replica
from ml.arrays import Array, mask_of
from ml.data.dataset import Dataset, Queries
from ml.models.served import score_artifact

START = 1_767_000_000
PAUSE_S = 0.04


class Traffic:
    def __init__(
        self, replicas: Sequence[Replica], users: Sequence[str], venues: Sequence[str], writers: int, seed: int
    ) -> None:
        self.replicas = replicas
        self.users = users
        self.venues = venues
        self.acknowledged: dict[str, tuple[str, str]] = {}
        self.deleted: set[str] = set()
        self.outcomes: Counter[object] = Counter()
        self.broken: list[str] = []
        self._stopping = threading.Event()
        jobs = [self._write] * writers + [self._read] * 2
        self._threads = [
            threading.Thread(target=job, args=(random.Random(f"{seed} {at}"),)) for at, job in enumerate(jobs)
        ]

    def __enter__(self) -> "Traffic":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _send(self, chance: random.Random, method: str, path: str, **request: Any) -> int | None:
        """Retries on any replica, as a client would, until there is a definite answer."""
        while not self._stopping.wait(PAUSE_S):
            try:
                response = chance.choice(self.replicas).http.request(method, path, **request)
            except httpx.TransportError:
                self.outcomes["no connection"] += 1
                continue
            self.outcomes[response.status_code] += 1
            if response.status_code == 503 and "Retry-After" in response.headers:
                continue
            if response.is_error and (method, response.status_code) != ("DELETE", 404):
                self.broken.append(f"{method} {path} answered {response.status_code}: {response.text}")
            return response.status_code
        return None

    def _write(self, chance: random.Random) -> None:
        started = time.time()
        while not self._stopping.is_set():
            # Mostly in order, sometimes late. No two share a time, so that each is stored under its own id.
            when = START + (time.time() - started) * 600 - (chance.random() < 0.2) * chance.uniform(0, 9e4)
            body = {
                "id": f"{chance.getrandbits(64):x}",
                "user": chance.choice(self.users),
                "venue": chance.choice(self.venues),
                "time": when,
            }
            if self._send(chance, "POST", "/checkins", json=body) not in (200, 201):
                continue
            if chance.random() >= 0.05:
                self.acknowledged[str(body["id"])] = str(body["user"]), str(body["venue"])
            elif self._send(chance, "DELETE", f"/checkins/{body['id']}"):
                self.deleted.add(str(body["id"]))

    def _read(self, chance: random.Random) -> None:
        while not self._stopping.is_set():
            user = chance.choice(self.users) if chance.random() < 0.8 else f"stranger-{chance.random()}"
            self._send(chance, "GET", "/recommendations", params={"user": user})

    def audit(self, database: Database) -> dict[str, int]:
        """Every count but the first must be 0."""
        stored: list[dict[str, str]] = []
        cursor: dict[str, str] = {}
        while True:
            page = self.replicas[0].call("GET", "/checkins", limit=1_000, **cursor)
            stored += page["items"]
            if not page["next"]:
                break
            cursor = {"cursor": page["next"]}
        data = database.snapshot(read_dataset)
        private = np.array([self.replicas[0].call("GET", f"/venues/{id_}")["private"] for id_ in data.venues.ids.ids])
        by_id = {row["id"]: (row["user"], row["venue"]) for row in stored}
        return {
            "acknowledged": len(self.acknowledged),
            "lost": sum(by_id.get(id_) != content for id_, content in self.acknowledged.items()),
            "stored twice": len(stored) - len({(row["user"], row["venue"], row["time"]) for row in stored}),
            "deleted but stored": len(self.deleted & by_id.keys()),
            "unexpected answers": len(self.broken),
            "answers unlike a replay": sum(
                not self._equals_replay(database, data, private, user) for user in self.users
            ),
        }

    def _equals_replay(self, database: Database, data: Dataset, private: Array, user: str) -> bool:
        revisions = database.read(revisions_of, user)
        when = time.time() // 1
        assert revisions.model is not None
        index = np.array([data.users.index(str(revisions.user_key))])
        [logits] = score_artifact(
            database.snapshot(model_store.load, revisions.model),
            data,
            Queries.of(data, index, data.bounds[index + 1], np.array([when])),
        )
        # The probability is shared among the venues that this user may be shown.
        visited = mask_of(data.venue[data.user == index[0]], len(private))
        logits[private & ~visited] = -np.inf
        for replica in self.replicas:
            answer = replica.call("GET", "/recommendations", user=user, time=when, k=500)
            expected = softmax(logits)[data.venues.ids.indices(item["venue"] for item in answer["items"])]
            if answer["model"] != revisions.model or not np.allclose(
                [item["score"] for item in answer["items"]], expected, rtol=1e-4
            ):
                return False
        return True
