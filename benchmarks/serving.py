"""Recommendations and check-ins through one API process on Postgres, beside a bare FastAPI route."""

import random
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.rig import wrk
from benchmarks.rig.cara import Replica, environment, run_cara
from benchmarks.rig.load import Measured, measure, request
from benchmarks.rig.reference import Reference
from benchmarks.rig.servers import Postgres, Redis
from benchmarks.rig.world import simulate_world, write_files

CONNECTIONS = 16
ROUNDS = 3
WRK_ROUNDS = 5
LONG_HISTORY = 50_000


class Bench:
    def __init__(self, ours: Replica, reference: Reference, seconds: float) -> None:
        self.ours = ours
        self.reference = reference
        self.seconds = seconds
        self.users = [user["id"] for user in ours.call("GET", "/users", limit=1_000)["items"]]
        self.venues = [venue["id"] for venue in ours.call("GET", "/venues", limit=1_000)["items"]]
        self.warm_up()

    def warm_up(self) -> None:
        for user in self.users:
            self.ours.call("GET", "/recommendations", user=user, k=1)

    def asking(self, path: str = "/recommendations", query: str = "") -> Callable[[], bytes]:
        requests = [request(f"{path}?user={user}{query}") for user in self.users]
        return lambda: random.choice(requests)

    def checking_in(self) -> bytes:
        return request("/checkins", {"user": random.choice(self.users), "venue": random.choice(self.venues)})

    def side_by_side(self, name: str, next_request: Callable[[], bytes]) -> None:
        """Compare with the bare route. Rounds alternate, so that a slow spell of the machine falls on both."""
        rounds = [
            [measure(server.port, next_request, CONNECTIONS, self.seconds) for server in (self.ours, self.reference)]
            for _ in range(ROUNDS)
        ]
        ours, theirs = sorted(rounds, key=lambda pair: pair[0].per_second / pair[1].per_second)[ROUNDS // 2]
        print(
            f"{name}: {ours}; bare route {theirs}; ratio {ours.per_second / theirs.per_second:.2f}; "
            f"p99/median {ours.percentile(99) / ours.percentile(50):.1f}"
        )

    def under_wrk(self) -> None:
        """Compare with the bare route under `wrk`, by the median of alternating rounds."""
        plain, outing = (
            [f"/recommendations?user={user}{more}" for user in self.users] for more in ("", "&surface=outing")
        )
        sides = (self.reference, plain), (self.ours, plain), (self.ours, outing)
        rounds = [
            [wrk.per_second(server.port, paths, CONNECTIONS, round(self.seconds)) for server, paths in sides]
            for _ in range(WRK_ROUNDS)
        ]
        bare, ours, _ = sorted(rounds, key=lambda rates: rates[1] / rates[0])[WRK_ROUNDS // 2]
        print(f"Warm recommendations: {ours:,.0f}/s; bare route {bare:,.0f}/s; ratio {ours / bare:.2f}")
        print(
            f"surface=outing against a plain request: {statistics.median(rates[2] / rates[1] for rates in rounds):.2f}"
        )

    def every_user(self) -> None:
        """Compare `cara recommend`, with its start-up, to asking for each user over HTTP. Both start with no cache."""
        with Replica({**self.ours.env, "CARA_REDIS_URL": ""}, "serve", "--no-worker") as fresh:
            started = time.monotonic()
            for user in self.users:
                fresh.call("GET", "/recommendations", user=user)
            over_http = len(self.users) / (time.monotonic() - started)
        started = time.monotonic()
        said = run_cara(self.ours.env, "recommend", "--out", self.ours.folder / "lists.jsonl").stdout
        in_all = self.ours.call("GET", "/admin/stats")["users"] / (time.monotonic() - started)
        print(f"Each user over HTTP: {over_http:,.0f}/s. cara recommend, with its start: {in_all:,.0f}/s. {said}")

    def alone(self) -> None:
        full = self.asking()
        bare = self.asking(query="&reasons=false&log=false")
        pairs = [
            [measure(self.ours.port, each, 1, self.seconds / 6) for each in (full, bare)] for _ in range(3 * ROUNDS)
        ]
        print(f"One connection, median: {statistics.median(pair[0].percentile(50) for pair in pairs):.2f} ms")
        print(
            "Reasons and logging add "
            f"{statistics.median(pair[1].per_second / pair[0].per_second - 1 for pair in pairs):.0%}"
        )
        print(
            f"Five-stop itinerary: {measure(self.ours.port, self.asking('/itineraries', '&stops=5'), 1, self.seconds)}"
        )

    def through(self, name: str, disturbance: Callable[[], object]) -> Measured:
        with ThreadPoolExecutor(1) as thread:
            started = time.monotonic()
            running = thread.submit(disturbance)
            measured = measure(self.ours.port, self.asking(), CONNECTIONS, 600, running.done)
            running.result()
        print(
            f"Through {name} ({time.monotonic() - started:.1f} s): "
            f"{measured}, longest {measured.percentile(100):.0f} ms"
        )
        return measured

    def cold_read(self, replica: Replica) -> float:
        """Return the median seconds of a read that replays the history, which a late check-in forces each time."""
        seconds = []
        for _ in range(ROUNDS):
            replica.call(
                "POST", "/checkins", {"user": "long", "venue": self.venues[0], "time": random.uniform(1e9, 1.2e9)}
            )
            started = time.monotonic()
            replica.call("GET", "/recommendations", user="long")
            seconds.append(time.monotonic() - started)
        return statistics.median(seconds)

    def stalls(self) -> None:
        for start in range(0, LONG_HISTORY, 10_000):
            rows = [
                {"user": "long", "venue": random.choice(self.venues), "time": 1.3e9 + 600 * at}
                for at in range(start, start + 10_000)
            ]
            self.ours.call("POST", "/checkins/batch", {"checkins": rows})
        self.through(
            f"a cold read of {LONG_HISTORY:,} visits", lambda: self.ours.call("GET", "/recommendations", user="long")
        )
        print(f"A cold read of {LONG_HISTORY:,} visits: {self.cold_read(self.ours):.3f} s")
        self.ours.call("DELETE", "/users/long")
        job = self.ours.call("POST", "/admin/retrain", {"epochs": 1, "force": True})
        self.ours.wait_for_job(job["id"], "running")
        time.sleep(8)
        self.through("a retrain", lambda: time.sleep(2 * self.seconds))
        self.ours.wait_for_job(job["id"])
        self.warm_up()
        older = self.ours.call("GET", "/admin/models")["items"][-1]["version"]

        def switch() -> None:
            self.ours.call("POST", f"/admin/models/{older}/activate")
            time.sleep(self.seconds)

        at_rest = self.through("nothing", lambda: time.sleep(self.seconds))
        ratio = self.through("a model switch", switch).percentile(99) / at_rest.percentile(99)
        print(f"p99 through a switch, against p99 at rest: {ratio:.2f}")


def main(
    data: Annotated[
        Path | None, typer.Argument(help="A folder of venues and check-ins. By default, a simulated city.")
    ] = None,
    model: Annotated[Path | None, typer.Option(help="A model file, to skip training.")] = None,
    seconds: float = 3,
    redis: Annotated[bool, typer.Option(help="Keep states in Redis rather than in the process.")] = False,
    stalls: Annotated[bool, typer.Option(help="Also measure through a cold read, a retrain and a switch.")] = True,
) -> None:
    with Postgres() as postgres, Redis() as cache:
        url = postgres.new_database()
        env = environment(cache.folder / "home", database_url=url, redis_url=cache.url if redis else None)
        run_cara(env, "import", data or write_files(simulate_world(150_000, 1_000, 5_000), cache.folder / "data"))
        run_cara(env, *(["import", str(model)] if model else ["train", "--epochs", "1", "--force"]))
        with Replica(env) as ours, Reference(url) as reference:
            bench = Bench(ours, reference, seconds)
            if redis:
                print(
                    f"Cache: {cache.client.info('memory')['used_memory_dataset'] / len(bench.users):,.0f} bytes a user"
                )
            bench.under_wrk()
            bench.every_user()
            bench.alone()
            if stalls:
                bench.stalls()
                bench.warm_up()
            bench.side_by_side("Check-ins", bench.checking_in)


if __name__ == "__main__":
    typer.run(main)
