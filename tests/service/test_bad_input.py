import json
import time

import pytest

from app.http.admission import BATCH_BODY_LIMIT

JSON = {"Content-Type": "application/json"}
CHECKIN, VENUE = {"user": "u", "venue": "A"}, {"lat": 1, "lon": 1}
BODIES = [
    *(
        ("POST", "/checkins", CHECKIN, "user", value)
        for value in ("", "a\0b", "a\n", "\ud800", "x" * 257, None, True, 1.5, [])
    ),
    *(
        ("POST", "/checkins", CHECKIN, "time", value)
        for value in (
            "2026-01-05T09:00:00",
            "2026-01-05",
            "soon",
            -1,
            1e18,
            10**400,
            float("nan"),
            True,
            "0001-01-01T00:00:00+14:00",
            "9999-12-31T23:59:59-12:00",
            time.time() + 200_000,
        )
    ),
    ("POST", "/checkins", CHECKIN, "tme", 5),
    *(
        ("PUT", "/venues/new", VENUE, "lat", value)
        for value in (float("nan"), float("inf"), 90.1, "north", None, True, 10**400)
    ),
    ("PUT", "/venues/new", VENUE, "lon", -181),
    *(("PUT", "/venues/new", VENUE, "name", value) for value in ("a\0b", "\udfff", "x" * 513)),
    *(("PUT", "/venues/new", VENUE, "timezone", value) for value in ("Mars/Olympus", "../../etc/passwd", "")),
    ("PUT", "/venues/new", VENUE, "opening_hours", "nine to five"),
    ("POST", "/checkins/batch", {}, "checkins", [CHECKIN] * 10_001),
    ("POST", "/venues/batch", {}, "venues", [VENUE] * 10_001),
    *(
        ("POST", "/admin/retrain", {}, *pair)
        for pair in (("model", "gpt"), ("epochs", 0), ("dimensions", 10**6), ("learning_rate", float("nan")))
    ),
]
QUERIES = [
    ("k", "k=0"),
    ("k", "k=501"),
    ("lon", "lat=1"),
    ("lat", "lon=1"),
    ("lat", "lat=nan&lon=1"),
    ("radius_km", "radius_km=-1"),
    ("radius_km", "radius_km=inf"),
    ("mode", "mode=old"),
    ("time", "time=2026-01-05T09:00"),
    ("time", "time=1e400"),
    ("diversity", "diversity=nan"),
    ("exclude.0", "exclude=%00"),
    ("exclude", "exclude=x&" * 1001),
    ("category", "category=x&" * 101),
]


def test_a_bad_field_is_named_and_nothing_is_stored(api):
    api.put_venues()
    for method, path, body, field, value in BODIES:
        response = api.request(method, path, content=json.dumps({**body, field: value}), headers=JSON)
        assert (response.status_code, response.json()["error"]["field"]) == (422, field), value
        assert response.json()["error"]["message"].startswith(f"{field}: ")
    assert api.ok("GET", "/admin/stats") == {"venues": 3, "users": 0, "checkins": 0, "hit_rates": []}
    assert api.ok("GET", "/admin/jobs")["items"] == []


def test_a_bad_parameter_is_named(embedded):
    for field, query in QUERIES:
        response = embedded.get(f"/recommendations?user=u&{query}")
        assert (response.status_code, response.json()["error"]["field"]) == (422, field), query
    assert embedded.refused(422, "GET", "/recommendations")["message"] == "user: is required"
    assert embedded.refused(422, "GET", "/checkins", cursor="9" * 30 + "-1")["field"] == "cursor"


def test_a_newline_after_an_id_does_not_reach_that_id(embedded):
    embedded.put_venues().check_in("u", "A")
    embedded.refused(422, "DELETE", "/users/u%0A")
    assert len(embedded.history("u")) == 1


@pytest.mark.parametrize(
    ("content", "status", "words"),
    [
        (b"{", 422, "not valid JSON"),
        (b'{"checkins": "\xff"}', 422, "UTF-8"),
        (b"[" * 100_000, 422, "nest"),
        (b'{"checkins": [' + b"[]," * 1_000_000 + b"[]]}", 413, "values"),
        (b" " * (BATCH_BODY_LIMIT + 1), 413, "KiB"),
        (iter([b" " * 2**20] * 17), 413, "KiB"),
    ],
    ids=["cut", "bytes", "deep", "wide", "long", "chunked"],
)
def test_a_body_past_a_limit_is_refused_in_the_usual_shape(embedded, content, status, words):
    response = embedded.post("/checkins/batch", content=content, headers=JSON)
    assert response.status_code == status
    assert words in response.json()["error"]["message"]


def test_brackets_inside_text_are_not_nesting(embedded):
    name = '\\"' + "[{" * 40 + "\\"
    assert embedded.ok("PUT", "/venues/v", {**VENUE, "name": name})["name"] == name


def test_unknown_routes_and_methods_use_the_error_shape(embedded):
    assert embedded.refused(404, "GET", "/nothing")["code"] == "not_found"
    assert embedded.refused(405, "DELETE", "/recommendations")["code"] == "method_not_allowed"
