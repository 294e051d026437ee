"""Measures how long one caller's slow or blocked requests keep other callers waiting."""

import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psycopg

from benchmarks.rig.cara import CARA, Replica, environment, run_cara
from benchmarks.rig.servers import Postgres
from benchmarks.rig.world import START, simulate_world, write_files

BYSTANDER = {
    "a read": ("GET", "/recommendations?user=bystander", None),
    "/readyz": ("GET", "/readyz", None),
    "a write": ("POST", "/checkins", {"user": "bystander", "venue": "v1"}),
}


def longest_waits(replica: Replica, until: Callable[[], bool]) -> str:
    """Repeat a bystander's requests until told to stop, and describe the slowest of each kind. All must succeed."""

    def longest(name: str) -> str:
        method, path, body = BYSTANDER[name]
        seconds = 0.0
        while True:
            response = replica.http.request(method, path, json=body).raise_for_status()
            seconds = max(seconds, response.elapsed.total_seconds())
            if until():
                return f"{name} {seconds:.2f} s"
            time.sleep(0.05)

    with ThreadPoolExecutor(len(BYSTANDER)) as threads:
        return ", ".join(threads.map(longest, BYSTANDER))


@contextmanager
def writes_behind_a_lock(replica: Replica, url: str, seconds: float) -> Iterator[Counter[int]]:
    """Send ten writes a second for a user whose row another connection has locked.

    The lock is released when the block ends, and only then is the counter filled with the writes' statuses.
    """
    statuses: Counter[int] = Counter()
    count = round(10 * seconds)

    def write(at: int) -> int:
        time.sleep(at / 10)
        path, more = ("/events", {"type": "click"}) if at % 2 else ("/checkins", {})
        return replica.http.post(path, json={"user": "locked", "venue": "v1", **more}).status_code

    replica.call("POST", "/checkins", {"user": "locked", "venue": "v1"})
    with ThreadPoolExecutor(count) as threads:
        with psycopg.connect(url) as holder:
            holder.execute("SELECT FROM users WHERE id = 'locked' FOR UPDATE")
            replica.call("GET", "/recommendations", user="locked")
            answers = threads.map(write, range(count))
            yield statuses
        statuses.update(answers)


def _after(seconds: float) -> Callable[[], bool]:
    end = time.monotonic() + seconds
    return lambda: time.monotonic() > end


def _locked_user(replica: Replica, url: str) -> None:
    with writes_behind_a_lock(replica, url, seconds=10) as statuses:
        waits = longest_waits(replica, _after(10))
    print(f"Beside a locked user's writes, which ended as {dict(statuses)}: {waits}")


def _questions_about_the_past(replica: Replica) -> None:
    for start in range(0, 100_000, 10_000):
        rows = [
            {"user": "long", "venue": f"v{at % 300}", "time": START - 600 * at} for at in range(start, start + 10_000)
        ]
        replica.call("POST", "/checkins/batch", {"checkins": rows})
    with ThreadPoolExecutor(48) as threads:
        asked = [
            threads.submit(replica.call, "GET", "/recommendations", user="long", time=START - at) for at in range(1, 49)
        ]
        waits = longest_waits(replica, lambda: all(each.done() for each in asked))
    print(f"Beside {len([each.result() for each in asked])} questions about a past of 100,000 visits: {waits}")


def _holidays(replica: Replica) -> None:
    seconds = {}
    for hours in ("Mo-Su 08:00-20:00", "Mo-Su 08:00-20:00; PH off"):
        for start in range(0, 55_000, 5_000):
            places = ({"lat": 51 + at % 250 / 500, "lon": at // 250 / -500} for at in range(start, start + 5_000))
            venues = [{"id": f"shop{start + at}", "opening_hours": hours, **place} for at, place in enumerate(places)]
            replica.call("POST", "/venues/batch", {"venues": venues})
        # Each in another minute, so that no answer about the hours is remembered.
        asked = (f"/recommendations?user=nobody&open=true&time={1_800_007_200 + 60 * at}" for at in range(21))
        seconds[hours] = sorted(replica.http.get(path).raise_for_status().elapsed.total_seconds() for path in asked)[10]
    print(
        "open=true over 55,000 venues:", "; ".join(f"{hours}: {each * 1e3:.1f} ms" for hours, each in seconds.items())
    )


def _import_into_sqlite(folder: Path) -> None:
    """Time requests during a large import. No model is trained, so the fallback keeps recounting popularity."""
    env = environment(folder / "embedded")
    files = write_files(simulate_world(1_000_000, 8_000, 5_000), folder / "million")
    with Replica(env, "serve", "--no-worker") as replica:
        replica.call("PUT", "/venues/v1", {"lat": 1, "lon": 1})
        with subprocess.Popen(
            [CARA, "import", files], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as run:
            waits = longest_waits(replica, lambda: run.poll() is not None)
        print(f"Beside an import of a million rows into SQLite, which exited with {run.returncode}: {waits}")
        print(f"While their popularity is recounted: {longest_waits(replica, _after(25))}")


def run_under_load() -> None:
    with Postgres() as postgres, tempfile.TemporaryDirectory() as folder:
        url = postgres.new_database()
        env = environment(Path(folder, "home"), database_url=url)
        files = write_files(simulate_world(5_000, 50, 300), Path(folder, "small"))
        for command in (["import", str(files)], ["train", "--epochs", "1", "--force"]):
            run_cara(env, *command)
        with Replica(env, "serve", "--no-worker") as replica:
            _locked_user(replica, url)
            _questions_about_the_past(replica)
            _holidays(replica)
        _import_into_sqlite(Path(folder))
