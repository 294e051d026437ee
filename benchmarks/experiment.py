"""An experiment through HTTP, on two replicas and simulated users; and what one costs a request and a reader."""

import csv
import random
import statistics
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

import typer
from sqlalchemy import text

from app.db.database import Database
from app.demo.city import load_city
from app.settings import Settings
from benchmarks.rig.cara import Replica, environment, run_cara
from benchmarks.rig.load import measure, request
from benchmarks.rig.servers import Postgres, Redis
from ml.places.clock import DAY, HOUR
from ml.simulation.city import City, simulate_city

WINDOW_S = 45
MONDAY_MORNING = datetime(2026, 1, 5, 5, tzinfo=UTC).timestamp()
DAYS_AHEAD = 3
MILLION = 1_000_000
_A_MILLION_ENTRIES = """
WITH RECURSIVE numbers (n) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < :users)
INSERT INTO entries
SELECT key, 'simulated-' || n, n % 2, started, started + 1 + n, ',1,2,3,4,5,6,7,8,9,10,', n % 31, n % 5, n % 7, n % 2
FROM numbers, experiments WHERE name = 'large'
"""


def end_to_end(replicas: list[Replica], ahead: dict[str, list[str]]) -> None:
    """Run an experiment, and check every user's arm and count.

    Users go where the simulation had them go, whatever they are shown. Each replica is killed once on the way.
    """
    design = {
        "name": "habits",
        "window_hours": WINDOW_S / 3_600,
        "variants": [
            {"name": "new-places", "parameters": {"mode": "new"}},
            {"name": "varied", "parameters": {"diversity": 1}},
            {"name": "only-habits", "parameters": {"mode": "known"}},
        ],
    }
    replicas[0].call("POST", "/admin/experiments", design)
    arms = {}
    hits: dict[str, list[bool]] = defaultdict(list)
    for at, (user, venues) in enumerate(ahead.items()):
        if at in (len(ahead) // 3, 2 * len(ahead) // 3):
            victim = replicas[at > len(ahead) // 2]
            victim.kill()
            victim.start()
        asked, told = random.sample(replicas, 2)
        answer = asked.call("GET", "/recommendations", user=user, time=MONDAY_MORNING + 4 * HOUR)
        arms[user] = answer["variant"]
        assert told.call("GET", "/recommendations", user=user)["variant"] == arms[user]
        visits = [{"user": user, "venue": venue, "time": time.time() + at / 100} for at, venue in enumerate(venues)]
        told.call("POST", "/checkins/batch", {"checkins": visits})
        hits[arms[user]] += [any(item["venue"] == venue for item in answer["items"]) for venue in venues[:1]]
    time.sleep(WINDOW_S + 2)

    result = replicas[1].call("POST", "/admin/experiments/habits/stop")
    rows = list(csv.DictReader(replicas[0].http.get("/admin/experiments/habits/rows.csv").text.splitlines()))
    right = Counter(row["arm"] == arms[row["user"]] and int(row["outcome"]) == len(ahead[row["user"]]) for row in rows)
    print(f"{len(arms):,} users asked, {len(rows):,} entered, {right[False]} with a wrong arm or count")
    for arm in result["arms"]:
        hit_rate = statistics.mean(hits[arm["name"]])
        print(f"  {arm['name']}: {arm['users']} users, hit rate {hit_rate:.2f}, lift {arm['lift'] or 0:+.1%}")
    print(f"  {result['summary']}")


def overhead(replica: Replica, users: list[str], rounds: int) -> None:
    """Measure what an experiment adds to a request, with two surfaces that differ only in having one.

    Half of the experiment's users get a version that is not the active one.
    """
    older = replica.call("GET", "/admin/models")["items"][-1]["version"]
    for surface in ("plain", "tried"):
        replica.call("PUT", f"/admin/surfaces/{surface}", {"parameters": {"k": 10}})
    variants = [{"name": "live"}, {"name": "older", "model": older}]
    replica.call("POST", "/admin/experiments", {"name": "cost", "surface": "tried", "variants": variants})
    requests = {
        name: [request(f"/recommendations?user={id_}&surface={name}") for id_ in users] for name in ("plain", "tried")
    }

    def per_second(name: str, seconds: float) -> float:
        return measure(replica.port, lambda: random.choice(requests[name]), 16, seconds).per_second

    for user in users:
        for surface in requests:
            replica.call("GET", "/recommendations", user=user, surface=surface, log=False)
    added = [per_second("plain", 2) / per_second("tried", 2) - 1 for _ in range(rounds)]
    print(f"An experiment adds {statistics.median(added):.1%} to a request (median of {rounds} rounds)")


def large_result(replica: Replica, database: Database, users: list[str], label: str) -> None:
    design = {"name": "large", "surface": "outing", "window_hours": 1e-9, "holdout": 0.5, "variants": [{"name": "a"}]}
    replica.call("POST", "/admin/experiments", design)
    database.write(lambda connection: connection.execute(text(_A_MILLION_ENTRIES), {"users": MILLION}))
    requests = [request(f"/recommendations?user={user}") for user in users[:50]]
    at_rest = measure(replica.port, lambda: random.choice(requests), 1, 3)

    def read() -> tuple[Any, float]:
        started = time.monotonic()
        return replica.call("GET", "/admin/experiments/large"), time.monotonic() - started

    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(read)
        beside = measure(replica.port, lambda: random.choice(requests), 1, 60, reading.done)
    result, seconds = reading.result()
    print(
        f"{label}: the result of {sum(arm['users'] for arm in result['arms']):,} users takes {seconds:.1f} s. "
        f"The slowest request beside it took {beside.percentile(100):.0f} ms, and at rest {at_rest.percentile(100):.0f}"
    )


def main(users: int = 1_500, rounds: int = 9) -> None:
    now = MONDAY_MORNING
    whole = simulate_city(until=now + DAYS_AHEAD * DAY, users=users, days=21)
    city = City(whole.venues, [checkin for checkin in whole.checkins if checkin[2] < now])
    ahead: dict[str, list[str]] = {user: [] for user, _, _ in whole.checkins}
    for user, venue, _ in whole.checkins[len(city.checkins) :]:
        ahead[user].append(venue)

    with Postgres() as postgres, Redis() as cache:
        url = postgres.new_database()
        database = Database.migrated(Settings(database_url=url))
        load_city(database, city)
        env = environment(cache.folder / "home", database_url=url, redis_url=cache.url)
        for seed in "01":
            run_cara(env, "train", "--epochs", "1", "--force", "--seed", seed)
        with Replica(env, "serve", "--no-worker") as first:
            with Replica(env, "serve", "--no-worker") as second:
                end_to_end([first, second], ahead)
            overhead(first, list(ahead), rounds)
            large_result(first, database, list(ahead), "Postgres")

        home = cache.folder / "embedded"
        database = Database.migrated(Settings(home=home, database_url=None))
        load_city(database, City(city.venues, city.checkins[:5_000]))
        with Replica(environment(home), "serve", "--no-worker") as embedded:
            large_result(embedded, database, list(ahead), "SQLite")


if __name__ == "__main__":
    typer.run(main)
