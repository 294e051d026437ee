"""Whether guests who sign up at different rates, in arms that are alike otherwise, make an experiment name a winner.

Simulated people go through the service's own log, merge and counting, on SQLite. Each does so twice, with the same
visits: once staying a guest, and once signing up. People do not affect each other's rows, so a run needs no database:
it draws people, gives each an arm and a fate, and hands the rows that the service stored for them to the analysis.
"""

import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer
from sqlalchemy import select

from app.answers import store as answer_store
from app.db.database import Database
from app.db.revisions import read_revisions
from app.db.tables import DAY_US, entries, now
from app.experiments import store as experiment_store
from app.experiments.counting import count_closed
from app.experiments.entries import BEFORE_US, DAYS_BEFORE
from app.experiments.rules import read_rules
from app.experiments.schemas import NewExperiment, Variant
from app.history.changes import Change
from app.history.checkins import store as checkin_store
from app.replica.histories import open_histories
from app.settings import Settings
from app.users import store as user_store
from app.venues import store as venue_store
from app.venues.schemas import NewVenue
from benchmarks.lift import DAYS, WINDOW_DAYS, Looks, daily_looks, names_a_winner, rate
from ml.arrays import Array
from ml.simulation.outcomes import simulate_counts

DESIGN = NewExperiment(name="guests", window_hours=24 * WINDOW_DAYS, variants=[Variant(name="a"), Variant(name="b")])
# This share of the guests checked in before the experiment. The others have only been shown lists.
RETURNING = 0.3
SIGN_UP_RATES = ((0.2, 0.8), (0.05, 0.95), (0.4, 0.5))


class Person(NamedTuple):
    guest: str
    # It is None for one who stays a guest.
    account: str | None
    entered: int
    signs_up: int
    visits: list[int]


def simulate_people(random: np.random.Generator, count: int) -> list[Person]:
    """Make `count` people who stay guests, followed by the same people signing up. Half do so at their first list."""
    entered = now() - 2 * DESIGN.window - DAY_US
    before, outcome = simulate_counts(random, np.zeros(count), DAYS_BEFORE, WINDOW_DAYS)
    before = before * (random.random(count) < RETURNING)
    delays = 1 + random.integers(DESIGN.window - 1, size=count) * (random.random(count) < 0.5)
    stay = []
    for at in range(count):
        offsets = [*random.integers(1 - BEFORE_US, 0, before[at]), *random.integers(2, DESIGN.window, outcome[at])]
        visits = sorted(entered + int(offset) for offset in offsets)
        stay.append(Person(f"stays-{at}", None, entered, entered + int(delays[at]), visits))
    return [*stay, *(each._replace(guest=f"guest-{at}", account=f"account-{at}") for at, each in enumerate(stay))]


def counted_rows(database: Database, people: Sequence[Person], merges_unstored: bool = True) -> Array:
    """Take people through the service, and return their entries: [people, 2 entries, (exists, before, outcome)].

    Without `merges_unstored`, a guest who has not checked in is never merged, which shows what that would do.
    """
    histories = open_histories(database)
    database.write(venue_store.put, [NewVenue.model_validate({"id": "cafe", "lat": 40.75, "lon": -73.99}).model_dump()])
    experiment = database.write(experiment_store.add, DESIGN, people[0].entered)
    rules = database.read(read_rules)

    def show(lists: Sequence[tuple[str, int]]) -> None:
        revisions = database.read(read_revisions, [user for user, _ in lists])
        logged = [
            answer_store.Logged(
                f"{user}-{time}", time, user, own.user_key, None, None, [0], None, time, 1,
                rules.arm_of(user, None, own.entered_arms),
            )
            for (user, time), own in zip(lists, revisions, strict=True)
        ]  # fmt: skip
        database.write(answer_store.add, logged)

    def check_in(visits: Sequence[tuple[str, int]]) -> None:
        rows = [checkin_store.CheckinRow(user, "cafe", time, None) for user, time in visits]
        assert not histories.change(None, checkin_store.add, rows).refused

    def merge_all(change: Change) -> None:
        for each in people:
            if each.account and (merges_unstored or min(each.visits, default=each.signs_up) < each.signs_up):
                user_store.merge(change, each.guest, each.account)

    show([(each.guest, each.entered) for each in people])
    check_in([(each.guest, time) for each in people for time in each.visits if time < each.signs_up])
    histories.change(None, merge_all)
    # The app is slow to switch ids, so one more list goes to the guest's id, and so do half of the next visits.
    show([(user, each.signs_up) for each in people if each.account for user in (each.guest, each.account)])
    later = [(each, [time for time in each.visits if time >= each.signs_up]) for each in people]
    check_in(
        [
            (each.guest if at == 0 and time % 2 else each.account or each.guest, time)
            for each, times in later
            for at, time in enumerate(times)
        ]
    )
    count_closed(database, experiment, seconds=600)
    stored = database.read(lambda connection: connection.execute(select(entries)).all())
    counts = {row.user_id: (1, row.before, row.outcome) for row in stored}
    found = [[counts[user] for user in (each.guest, each.account) if user in counts] for each in people]
    return np.array([[*own, (0, 0, 0), (0, 0, 0)][:2] for own in found])


def run(random: np.random.Generator, rows: Array, guests: int, sign_up_rates: Sequence[float]) -> Looks:
    """Draw one experiment. A person's first entry is in their arm, and any second one is where its own id hashes to."""
    people = len(rows) // 2
    arms = random.integers(2, size=(guests, 2))
    signs_up = random.random(guests) < np.array(sign_up_rates)[arms[:, 0]]
    drawn = rows[random.integers(people, size=guests) + people * signs_up]
    exists = drawn[..., 0] > 0
    days = random.integers(DAYS, size=(guests, 1)).repeat(2, 1)
    return daily_looks(days[exists], arms[exists], drawn[exists][:, 1], drawn[exists][:, 2], 2)


def main(people: int = 2_000, runs: int = 1_000, guests: int = 6_000) -> None:
    random = np.random.default_rng(0)
    simulated = simulate_people(random, people)
    for name, merges_unstored in (("Every guest is merged", True), ("Only guests with a check-in are merged", False)):
        with tempfile.TemporaryDirectory() as home, closing(Database.migrated(Settings(home=Path(home)))) as database:
            rows = counted_rows(database, simulated, merges_unstored)
        differing = (rows[:people] != rows[people:]).any((1, 2)).sum()
        print(f"{name}: signing up changes the rows of {differing:,} of {people:,} simulated people")
        for rates in SIGN_UP_RATES:
            named = rate(names_a_winner, [run(random, rows, guests, rates) for _ in range(runs)])
            print(f"  {guests:,} guests, of whom {rates[0]:.0%} and {rates[1]:.0%} sign up: a winner in {named}")


if __name__ == "__main__":
    typer.run(main)
