import gzip
import json
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path
from random import Random

import pytest

from app.batch.command import recommend_to
from tests.api import ABC, DAY, HOUR, MONDAY, small_city
from tests.service.questions import ABOUT_A_VENUE, LATER, ROUTES, city_replica, listed, question, tell

RELEASED = Path(__file__).parents[1] / "compatibility" / "format-1" / "cara.db.gz"
HOME = {"lat": 40.7503, "lon": -73.9907, "category": "Home (private)", "name": "Ann's Flat"}


def moves(people, origin, target):
    return [(f"p{n}", venue, MONDAY + step * HOUR) for n in people for step, venue in enumerate((origin, target))]


@pytest.mark.parametrize("model", [False, True], ids=["fallback", "model"])
def test_no_question_brings_a_private_venue_to_a_stranger(tmp_path, model):
    random = Random(0)
    city = small_city()
    visited = {(user, venue) for user, venue, _ in city.checkins}
    # Unlike homes, private clubs are popular enough to top anyone's list.
    clubs = [venue for venue, _ in Counter(venue for _, venue, _ in city.checkins).most_common(12)]
    private = {venue["id"]: venue for venue in city.venues if venue["category"] == "Home"}
    private |= {venue["id"]: venue | {"private": True} for venue in city.venues if venue["id"] in clubs}
    private = {id_: venue | {"name": f"Secret {id_} Court"} for id_, venue in private.items()}
    ids = [venue["id"] for venue in city.venues]
    reached_visitors = Counter()
    people = ["newcomer", *(f"u{n}" for n in range(1, 9))]

    def shown_in(items):
        text = json.dumps(items)
        places = {(item["lat"], item["lon"]) for item in items}
        return [
            id_
            for id_, venue in private.items()
            if f'"{id_}"' in text or venue["name"] in text or (venue["lat"], venue["lon"]) in places
        ]

    with city_replica(tmp_path, model) as api:
        api.put_venues(private)
        for user in people[::2]:
            api.ok("PUT", f"/users/{user}", {"likes": {"categories": ["Home"], "venues": clubs[::2]}})
            for type_ in ("save", "order", "click"):
                tell(api, user, random.choice(list(private)), type_)
        for route in ROUTES * 24:
            user = random.choice(people)
            companions = random.sample(people, random.choice([0, 0, 1, 2]))
            query = question(random) | {"user": user} | ({"stops": 4} if route == "/itineraries" else {"k": 60})
            query["with"] = companions
            if route in ("/recommendations", "/rank"):
                query["within_days"] = random.choice([None, 14])
            if route in ABOUT_A_VENUE:
                query["venue"] = random.choice(random.choice([ids, clubs, list(private)]))
                if random.random() < 0.3:
                    user = query["user"] = None
            items = listed(api, route, {name: value for name, value in query.items() if value is not None}, ids)
            for id_ in shown_in(items):
                assert (user, id_) in visited, (route, query, id_)
                reached_visitors[route] += 1
            for id_ in private.keys() & {item["venue"] for item in items}:
                assert all((companion, id_) in visited for companion in companions), (route, query, id_)

        (tmp_path / "users.txt").write_text("\n".join(people))
        recommend_to(api.settings, tmp_path / "lists.jsonl", tmp_path / "users.txt", ["k=60", "within_days=14"])
        for row in map(json.loads, (tmp_path / "lists.jsonl").read_text().splitlines()):
            for id_ in shown_in(row["items"]):
                assert (row["user"], id_) in visited
                reached_visitors["batch"] += 1
    assert all(reached_visitors[route] for route in (*ROUTES, "batch"))


def test_praise_for_a_strangers_home_tells_nothing_of_it(embedded):
    embedded.put_venues(ABC | {"home": HOME | {"categories": [HOME["category"], "bar"]}})
    untouched = embedded.ask("u")["items"]
    embedded.ok("PUT", "/users/u", {"likes": {"venues": ["home"]}})
    tell(embedded, "u", "home", "save")
    assert embedded.ask("u")["items"] == untouched


def test_a_home_is_listed_on_every_route_once_the_user_has_been_there(api):
    api.put_venues(ABC | {"home": HOME}).check_in_all(moves(range(6), "A", "home"))

    def routes_with_it(user, time=LATER):
        queries = {route: {"venue": "A"} if route in ABOUT_A_VENUE else {} for route in ROUTES}
        return [
            route
            for route, query in queries.items()
            for item in listed(api, route, query | {"user": user, "time": time, "q": "flat"}, ["home"])
            if item["venue"] == "home"
        ]

    assert routes_with_it("guest") == []
    assert api.ok("POST", "/rank", {"user": "guest", "venues": ["home"]})["skipped"] == [
        {"venue": "home", "reason": "private"}
    ]
    api.check_in("guest", "home", MONDAY + DAY)
    assert routes_with_it("guest") == list(ROUTES)
    assert routes_with_it("guest", time=MONDAY) == []
    api.ok("DELETE", "/users/guest")
    assert routes_with_it("guest") == []


@pytest.mark.parametrize("route", ABOUT_A_VENUE)
def test_a_list_about_a_home_tells_neither_its_visitors_moves_nor_where_it_is(embedded, route):
    embedded.put_venues(ABC | {"home": HOME, "unvisited": HOME | {"lat": 40.9}})
    embedded.check_in_all(moves(range(6), "home", "C"))
    lived_in, empty = (embedded.ok("GET", route, venue=venue, time=LATER)["items"] for venue in ("home", "unvisited"))
    assert lived_in == empty
    assert [item["distance_km"] for item in lived_in] == [None] * 3


def test_a_reason_names_a_home_only_to_its_visitors(embedded):
    embedded.put_venues(ABC | {"home": HOME, "far": {"lat": 40.9, "lon": -74}}).check_in("ann", "home", MONDAY)
    at_its_door = {"venue": "home", "lat": HOME["lat"], "lon": HOME["lon"]}
    for route in ABOUT_A_VENUE:
        assert HOME["name"] in str(embedded.ok("GET", route, user="ann", **at_its_door))
        assert HOME["name"] not in str(embedded.ok("GET", route, user="stranger", **at_its_door))


def test_a_move_counts_only_once_three_people_have_made_it(api):
    api.put_venues(ABC | {"clinic": {"lat": 40.7499, "lon": -73.99, "category": "Clinic"}})

    def after():
        return api.ok("GET", "/recommendations/after", venue="clinic", time=LATER)["items"]

    untouched = after()
    api.check_in_all(("p0", venue, MONDAY - step * HOUR) for step, venue in enumerate(["B", "clinic"] * 5))
    assert after() == untouched
    api.check_in_all(moves([1], "clinic", "B"))
    assert after() == untouched
    api.check_in_all(moves([2], "clinic", "B"))
    assert (untouched[0]["venue"], after()[0]["venue"]) == ("A", "B")


def test_a_venue_made_private_is_gone_from_another_replicas_next_answer(api, other):
    api.put_venues()
    assert "A" in other.top("u")
    api.ok("PATCH", "/venues/A", {"private": True})
    api.ok("PUT", "/admin/categories/bar", {"kind": "home"})
    assert other.top("u") == ["C"]


def test_homes_that_the_release_stored_are_private_at_once(start, tmp_path):
    (tmp_path / "cara.db").write_bytes(gzip.decompress(RELEASED.read_bytes()))
    homes = {"A": "Home (private)", "B": "Residential Building (Apartment / Condo)", "C": "housing_development"}
    with closing(sqlite3.connect(tmp_path / "cara.db")) as database, database:
        database.executemany("UPDATE venues SET category = ? WHERE id = ?", [pair[::-1] for pair in homes.items()])
    api = start(home=tmp_path)
    for id_ in homes:
        venue = api.ok("GET", f"/venues/{id_}")
        assert (venue["kind"], venue["private"]) == ("home", True)
    assert api.top("stranger") == ["café #1"]
    assert api.ask("regular0")["source"] == "model"
    assert set(api.top("regular0")) >= set(homes)
