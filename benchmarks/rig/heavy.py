"""Measures how long the heaviest legal requests keep another user waiting. The venues and visits are simulated."""

import random
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from app.answers import store as answer_store
from app.db.database import Database
from app.db.tables import DAY_US, now
from app.settings import Settings
from app.venues import store as venue_store
from app.venues.schemas import NewVenue
from benchmarks.rig.cara import Replica, environment
from benchmarks.rig.under_load import longest_waits

CATEGORIES = ("cafe", "restaurant", "bar", "museum", "park", "bakery", "cinema", "bookshop")
PARTY = [f"friend{at}" for at in range(11)]
LETTERS = "aaabcdeeefghiilmnooprsstu "
# One venue in this many has 200 attributes that no other has.
ODD_ONE_IN = 10

Call = tuple[str, str, dict[str, Any], Any]


def costly_filter(seed: int, patterns: int = 86) -> str:
    """Make a filter whose patterns must each read every name. By default it has nearly 2,000 characters."""
    chance = random.Random(seed)
    return " OR ".join(f"name LIKE '%{'%'.join(chance.choices(LETTERS, k=3))}%'" for _ in range(patterns))


def _ask(**query: Any) -> Call:
    return "GET", "/recommendations", {"user": "heavy", **query}, None


def _beside(replica: Replica, what: str, calls: Sequence[Call]) -> None:
    def send(call: Call) -> int:
        method, path, query, body = call
        return replica.http.request(method, path, params=query, json=body).status_code

    started = time.monotonic()
    with ThreadPoolExecutor(len(calls)) as threads:
        sent = [threads.submit(send, call) for call in calls]
        waits = longest_waits(replica, lambda: all(each.done() for each in sent))
    statuses = dict(Counter(each.result() for each in sent))
    print(f"Beside {what} ({statuses} in {time.monotonic() - started:.1f} s): {waits}", flush=True)


def _venues(count: int, with_odd_ones: bool) -> Iterator[dict[str, Any]]:
    chance = random.Random(0)
    usual = dict(NewVenue.model_validate({"id": "v", "lat": 0, "lon": 0, "timezone": "UTC"}))
    for at in range(count):
        is_odd = with_odd_ones and at % ODD_ONE_IN == 0
        yield usual | {
            "id": f"v{at}",
            "lat": chance.gauss(51.5, 0.05),
            "lon": chance.gauss(0, 0.08),
            "name": "".join(chance.choices(LETTERS, k=20)),
            "category": chance.choice(CATEGORIES),
            "attributes": {f"key {at} {key}": 1 for key in range(200)} if is_odd else {"price": at % 4},
        }


def _old_answers(count: int, venues: int) -> Iterator[answer_store.Logged]:
    chance = random.Random(0)
    for at in range(count):
        asked = now() - DAY_US - at
        listed = chance.sample(range(venues), min(venues, 500))
        yield answer_store.Logged(f"a{at}", asked, "heavy", None, None, None, listed, "rested", asked, 0, None)


@contextmanager
def _replica_with(venues: int, answers: int = 0, with_odd_ones: bool = False) -> Iterator[Replica]:
    with tempfile.TemporaryDirectory() as folder:
        database = Database.migrated(Settings(home=Path(folder), database_url=None))
        database.write(venue_store.put, list(_venues(venues, with_odd_ones)))
        database.write(answer_store.add, list(_old_answers(answers, venues)))
        database.close()
        with Replica(environment(Path(folder)), "serve", "--no-worker") as replica:
            visits = [
                {"user": user, "venue": f"v{(31 * number + at) % venues}", "time": round(time.time()) - 20_000 * at}
                for number, user in enumerate(PARTY)
                for at in range(1, 100)
            ]
            replica.call("POST", "/checkins/batch", {"checkins": visits})
            # The first request of each sort fills caches, which is not what is measured.
            longest_waits(replica, lambda: True)
            replica.call("GET", "/recommendations", user="heavy", filter=costly_filter(0, 1))
            print(f"On {venues:,} venues, with nothing heavy: {longest_waits(replica, lambda: True)}")
            yield replica


def _boosts(patterns: int) -> Call:
    boosts = [{"filter": costly_filter(100 + at, patterns), "factor": 2} for at in range(20)]
    return "PUT", "/admin/surfaces/boosted", {}, {"boosts": boosts}


def _plan(replica: Replica) -> None:
    noon = (time.time() // 86_400 + 1.4) * 86_400
    query = {"user": PARTY[0], "with": PARTY[1:], "stops": 12, "time": round(noon)}
    _beside(replica, "12 stops with 10 companions", [("GET", "/itineraries", query, None)])


def run_heavy(scale: float = 1.0) -> None:
    """Run every case. `scale` multiplies the numbers of venues and of logged answers."""
    answers = round(10_000 * scale)
    with _replica_with(round(20_000 * scale), answers, with_odd_ones=True) as replica:
        _beside(replica, "a filter of 86 patterns", [_ask(filter=costly_filter(1))])
        _beside(replica, "saving 20 such boosts", [_boosts(86)])
        _beside(replica, "saving 20 boosts of 25 patterns", [_boosts(25)])
        _beside(replica, "a list with those boosts", [_ask(surface="boosted")])
        replica.call("PATCH", "/venues/v2", {"name": "Renamed"})
        _beside(replica, "that list after a venue is renamed", [_ask(surface="boosted")])
        _beside(replica, "a mistyped attribute", [_ask(filter="prise = 1")])
        _beside(replica, "ten mistyped attributes", [_ask(filter=" OR ".join(f"kay{at} = 1" for at in range(10)))])
        replica.call("PUT", "/admin/surfaces/rested", {"rest_days": 14})
        _beside(replica, f"rest after {answers:,} answers", [_ask(surface="rested")])
        _plan(replica)
    with _replica_with(round(200_000 * scale)) as replica:
        _beside(replica, "45 filters of 86 patterns", [_ask(filter=costly_filter(at)) for at in range(45)])
        _beside(replica, "45 filters of 10 patterns", [_ask(filter=costly_filter(50 + at, 10)) for at in range(45)])
        _plan(replica)
