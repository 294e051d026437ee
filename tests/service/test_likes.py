"""What a user tells us moves their next answer, and that answer depends only on what is stored."""

from itertools import count
from random import Random

import numpy as np
import pytest
from scipy.special import logit

from tests.api import DAY, HOUR, MONDAY, city_model, small_city
from tests.service.questions import LAT, LATER, LON, replica, tell

# Far enough apart that only their categories make them alike.
TRIO = {
    "tapas": {"lat": LAT, "lon": LON, "category": "Tapas"},
    "more tapas": {"lat": LAT + 0.05, "lon": LON, "category": "Tapas"},
    "library": {"lat": LAT - 0.05, "lon": LON, "category": "Library"},
}
VENUES = {venue["id"]: venue for venue in small_city().venues[:497:25]} | TRIO
NEW_IDS = (f"user{number}" for number in count())
# For each event: whether it raises or lowers, and the reason that it gives.
EFFECTS = [
    ("click", None, 1, None),
    ("save", None, 1, "saved"),
    ("order", None, 1, "ordered"),
    ("rate", 5, 1, "rated"),
    ("rate", 3, 0, None),
    ("rate", 1, -1, None),
    ("unsave", None, 0, None),
    ("unhide", None, 0, None),
]
STATED = {"saved", "ordered", "rated", "liked", "like_liked", "liked_category"}
HORIZONS = pytest.mark.parametrize("horizon", [{}, {"within_days": 14}], ids=["next", "weeks"])


@pytest.fixture(scope="module", params=["fallback", "model"])
def pair(request, tmp_path_factory):
    """One replica to tell, and another to ask."""
    home = tmp_path_factory.mktemp("likes")
    with replica(home) as told, replica(home) as asked:
        told.put_venues(VENUES)
        if request.param == "model":
            told.install(city_model())
        yield told, asked


def someone(api):
    user = next(NEW_IDS)
    api.check_in(user, "v1", MONDAY)
    return user


def leads(api, user, horizon):
    """In logits, of both tapas bars over the library. And the reasons that come from what the user said."""
    items = {item["venue"]: item for item in api.ask(user, k=50, time=MONDAY + DAY, **horizon)["items"]}
    *bars, library = (logit if horizon else np.log)([items[venue]["score"] for venue in TRIO])
    return bars - library, [{reason["code"] for reason in items[venue]["reasons"]} & STATED for venue in TRIO]


def direction(change):
    return np.sign(change.round(3)).tolist()


@HORIZONS
def test_each_event_moves_its_venue_most_and_those_like_it_too_with_true_reasons(pair, horizon):
    told, asked = pair
    user = someone(told)
    before, _ = leads(asked, user, horizon)
    for type_, value, sign, reason in EFFECTS:
        event = tell(told, user, "tapas", type_, value=value)
        after, reasons = leads(asked, user, horizon)
        own, alike = after - before
        assert direction(np.array([own, alike, own - alike])) == [sign] * 3, type_
        assert reasons == ([{reason}, {"like_liked"}, set()] if reason else [set()] * 3), type_
        told.ok("DELETE", f"/events/{event['id']}")
    assert direction(leads(asked, user, horizon)[0] - before) == [0, 0]


@HORIZONS
def test_likes_raise_and_dislikes_lower_until_they_are_replaced(pair, horizon):
    told, asked = pair
    user = someone(told)
    before, _ = leads(asked, user, horizon)
    for profile, sign, reasons in [
        ({"likes": {"venues": ["tapas"]}}, 1, [{"liked"}, {"like_liked"}, set()]),
        ({"likes": {"categories": ["TÁPAS"]}}, 1, [{"liked_category"}, {"liked_category"}, set()]),
        ({"dislikes": {"categories": ["tapas"]}}, -1, [set()] * 3),
        ({}, 0, [set()] * 3),
    ]:
        told.ok("PUT", f"/users/{user}", profile)
        after, given = leads(asked, user, horizon)
        assert (direction(after - before), given) == ([sign] * 2, reasons), profile


def test_the_latest_word_by_its_time_stands_and_a_past_answer_knows_no_later_one(pair):
    told, asked = pair
    user = someone(told)
    before, _ = leads(asked, user, {})
    tell(told, user, "tapas", "unsave", MONDAY + HOUR)
    tell(told, user, "tapas", "save", MONDAY)
    tell(told, user, "tapas", "order", MONDAY + 2 * DAY)
    assert direction(leads(asked, user, {})[0] - before) == [0, 0]
    tell(told, user, "tapas", "rate", MONDAY + HOUR, value=1)
    tell(told, user, "tapas", "rate", MONDAY, value=5)
    assert direction(leads(asked, user, {})[0] - before) == [-1, -1]


@HORIZONS
def test_home_is_the_position_until_the_first_checkin(pair, horizon):
    told, asked = pair
    user = next(NEW_IDS)
    home = {"lat": LAT - 0.051, "lon": LON}
    assert [told.put(f"/users/{user}", json={"home": home}).status_code for _ in range(2)] == [201, 200]
    [item] = asked.ask(user, radius_km=1, **horizon)["items"]
    assert item["venue"] == "library"
    reasons = [reason["text"] for item in asked.ask(user, k=50, **horizon)["items"] for reason in item["reasons"]]
    assert any("from your home" in text for text in reasons)
    assert not any("been" in text or "check-in" in text for text in reasons)
    assert asked.top(user, lat=LAT + 0.05, lon=LON, radius_km=1, **horizon) == ["more tapas"]
    told.check_in(user, "more tapas", MONDAY)
    assert asked.top(user, radius_km=1, **horizon) == ["more tapas"]


def test_a_like_of_an_unknown_venue_is_refused_and_of_an_unknown_category_warned_of(embedded):
    embedded.put_venues(TRIO)
    assert embedded.refused(404, "PUT", "/users/u", {"likes": {"venues": ["nowhere"]}})["field"] == "likes.venues"
    [warning] = embedded.ok("PUT", "/users/u", {"likes": {"categories": ["Tapaz"]}})["warnings"]
    assert "did you mean 'Tapas'" in warning
    assert embedded.scores("u") == embedded.scores("stranger")


class Record:
    """What should be stored of one user. Rows are in order of arrival."""

    def __init__(self):
        self.events = []
        self.checkins = []
        self.likes = []

    def absorb(self, guest):
        self.events += [row for row in guest.events if not holds(self.events, row)]
        self.checkins += [row for row in guest.checkins if not holds(self.checkins, row)]
        self.likes += [venue for venue in guest.likes if venue not in self.likes]

    def given_to_a_new_user(self, api):
        user = next(NEW_IDS)
        api.ok("PUT", f"/users/{user}", {"likes": {"venues": self.likes}})
        for name, rows in (("events", self.events), ("checkins", self.checkins)):
            in_order = sorted(rows, key=lambda row: (row["time"], row["id"]))
            api.ok("POST", f"/{name}/batch", {name: [row | {"user": user, "id": None} for row in in_order]})
        return user


def holds(rows, row):
    return any(all(other.get(name) == row.get(name) for name in ("venue", "time", "type")) for other in rows)


def test_an_answer_depends_only_on_the_rows_that_survive(api, other):
    random = Random(0)
    api.put_venues(VENUES).install(city_model())
    venues = ["v1", "v26", *TRIO]
    records = {user: Record() for user in "xy"}
    for user, record in records.items():
        # With a check-in, the model answers, and not a count of everyone's that each replica makes in its own time.
        record.checkins.append({"id": f"-{user}", "venue": "v51", "time": MONDAY - DAY})
        api.check_in(user, **record.checkins[0])

    actions = ["event"] * 36 + ["delete"] * 12 + ["repeat", "visit"] * 6 + ["like", "flush", "merge"] * 4
    random.shuffle(actions)
    for step, action in enumerate(actions):
        told = random.choice([api, other])
        user = random.choice("xy")
        record = records[user]
        row = {"id": f"{step:03}", "venue": random.choice(venues), "time": MONDAY + random.randrange(4) * DAY}
        if action == "event":
            type_ = random.choice(["click", "save", "save", "unsave", "order", "rate", "rate", "hide", "unhide"])
            row |= {"type": type_, "value": random.randint(1, 5)}
            told.ok("POST", "/events", row | {"user": user})
            record.events += [] if holds(record.events, row) else [row]
        elif action == "repeat":
            again = [event | {"user": user} for event in record.events[-3:]]
            assert told.ok("POST", "/events/batch", {"events": again})["duplicates"] == len(again)
        elif action == "delete" and record.events:
            told.ok("DELETE", f"/events/{record.events.pop(random.randrange(len(record.events)))['id']}")
        elif action == "like":
            record.likes = random.sample(venues, random.randrange(3))
            told.ok("PUT", f"/users/{user}", {"likes": {"venues": record.likes}})
        elif action == "visit":
            told.check_in(user, **row)
            record.checkins += [] if holds(record.checkins, row) else [row]
        elif action == "flush":
            told.flush_cache()
        elif action == "merge":
            told.ok("POST", "/users/y/merge", {"into": "x"})
            # This frees the guest's id now, and not in ten minutes.
            told.refused(404, "DELETE", "/users/y")
            records["x"].absorb(records["y"])
            records["y"] = Record()
            records["y"].checkins.append(row | {"time": MONDAY - DAY})
            told.check_in("y", **records["y"].checkins[0])

        asked = random.choice([api, other])
        query = {"time": random.choice([LATER, LATER, MONDAY + DAY]), "k": 50, "log": False}
        answer = asked.ask(user, **query)["items"]
        if step % 4 == 0:
            assert answer == asked.ask(records[user].given_to_a_new_user(api), **query)["items"], step
