"""Catalogues and exports in their publishers' layouts, with invented values."""

import csv
import io
import json
import zipfile
from datetime import datetime
from zoneinfo import ZoneInfo

import pyarrow
import pytest
import shapely
from pyarrow import parquet

from ml.errors import DataError
from ml.files.names import parse_mapping
from ml.files.options import Options
from ml.files.reading import Reading
from tests.files.test_formats import lines_of

ME = Options(user="me", timezone="Europe/Amsterdam")
# Its centroid lies outside it.
HORSESHOE = shapely.Polygon([(4, 52), (7, 52), (7, 55), (6, 55), (6, 53), (5, 53), (5, 55), (4, 55)])


@pytest.fixture
def read(tmp_path):
    """A file's venues by id, and its check-ins as (user, venue, seconds)."""

    def read_file(content, options=None, rejected=()):
        path = tmp_path / "file"
        if isinstance(content, pyarrow.Table):
            parquet.write_table(content, path)
        else:
            content = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        with Reading([path], options or Options()) as reading:
            venues = {venue["id"]: venue for page in reading.venues() for _, venue in page}
            pages = list(reading.checkins(100, lambda ids: dict.fromkeys(venues, "UTC"), str, by_user=False))
            found = [str(each) for columns in reading.tables for each in reading.rejections(columns)]
        assert len(found) == len(rejected), found
        assert all(part in each for part, each in zip(rejected, found, strict=True)), found
        return venues, [(row["user"], row["venue"], row["time"]) for page in pages for row in page.to_pylist()]

    return read_file


def has(venue, **expected):
    assert {name: venue.get(name) for name in expected} == expected


def feature(geometry, id_=None, **properties):
    own_id = {} if id_ is None else {"id": id_}
    return {"type": "Feature", **own_id, "geometry": shapely.geometry.mapping(geometry), "properties": properties}


def collection(*features):
    return {"type": "FeatureCollection", "features": features}


KITCHEN = {"amenity": "restaurant", "name": "Point Kitchen", "cuisine": "thai;noodle", "diet:vegetarian": "yes"}
KITCHEN |= {"capacity": "40", "addr:housenumber": "14"}
MEADOW = {"leisure": "park", "name": "Long Meadow", "type": "multipolygon"}
POINT = shapely.Point(4.5, 52.5)
AREA = shapely.MultiPolygon([HORSESHOE])
EDITOR = {"user": "mapper", "uid": 7, "timestamp": "2020-01-01T00:00:00Z", "version": 2, "changeset": 9}
OUTLINE = [{"lat": lat, "lon": lon} for lon, lat in HORSESHOE.exterior.coords]
OPENSTREETMAP = {
    "Overpass Turbo": collection(
        feature(POINT, "node/1", **{"@id": "node/1"}, **KITCHEN),
        feature(AREA, "way/1", **{"@id": "way/1"}, **MEADOW),
        feature(POINT, "node/9", **{"@id": "node/9", "@relations": [{"role": "label"}]}),
    ),
    "with the last edit": collection(
        feature(POINT, **{"@id": "node/1"}, **{f"@{key}": value for key, value in EDITOR.items()}, **KITCHEN),
        feature(AREA, **{"@id": "way/1"}, **MEADOW),
    ),
    "older, with nested tags": collection(
        feature(POINT, "node/1", type="node", id=1, tags=KITCHEN, meta=EDITOR),
        feature(AREA, "way/1", type="way", id=1, tags=MEADOW, meta={}),
    ),
    "osmium's sequence": "".join(
        f"\x1e{json.dumps(feature(geometry, **{'@type': element, '@id': 1}, **tags))}\n"
        for geometry, element, tags in ((POINT, "node", KITCHEN), (AREA, "way", MEADOW))
    ),
    "Overpass's own JSON": {
        "osm3s": {"copyright": "ODbL"},
        "elements": [
            {"type": "node", "id": 1, "lat": 52.5, "lon": 4.5, "tags": KITCHEN, **EDITOR},
            {"type": "way", "id": 1, "geometry": OUTLINE, "nodes": [5, 6], "tags": MEADOW},
            {"type": "node", "id": 5, "lat": 52, "lon": 4},
        ],
    },
    "Parquet, with a map of tags": pyarrow.table(
        {
            "feature_id": ["node/1", "way/1"],
            "tags": pyarrow.array([KITCHEN, MEADOW], pyarrow.map_(pyarrow.string(), pyarrow.string())),
            "geometry": [POINT.wkb, AREA.wkb],
        }
    ),
    "CSV with WKT": "WKT,osm_type,osm_id,amenity,leisure,name,cuisine,diet:vegetarian,capacity,addr:housenumber\n"
    f'{POINT.wkt},node,1,restaurant,,Point Kitchen,thai;noodle,yes,40,14\n"{AREA.wkt}",way,1,,park,Long Meadow,,,,\n',
}


@pytest.mark.parametrize("form", OPENSTREETMAP)
def test_openstreetmap_in_each_of_its_forms(read, form):
    venues, _ = read(OPENSTREETMAP[form])
    assert list(venues) == ["node/1", "way/1"]
    attributes = {"cuisine": ["thai", "noodle"], "diet:vegetarian": "yes", "capacity": 40, "addr:housenumber": "14"}
    has(venues["node/1"], name="Point Kitchen", category="restaurant", lat=52.5, lon=4.5, attributes=attributes)
    has(venues["way/1"], name="Long Meadow", categories=["park"])
    assert HORSESHOE.contains(shapely.Point(venues["way/1"]["lon"], venues["way/1"]["lat"]))


MUSEUM = {"id": "p1", "names": {"primary": "Harbour Museum"}}
MUSEUM |= {"categories": {"primary": "history_museum", "alternate": ["gift_shop"]}}
BOTH = ["history_museum", "gift_shop"]
NAMED = {"name": "Harbour Museum"}
WHERE = shapely.Point(18.09, 59.33)
GEO = json.dumps(
    {
        "version": "1.0.0",
        "primary_column": "geometry",
        "columns": {"geometry": {"encoding": "WKB", "geometry_types": []}},
    }
)
CATALOGUES = {
    "nested": lines_of([MUSEUM | {"location": {"latitude": 59.33, "longitude": 18.09}}]),
    "GeoParquet": pyarrow.Table.from_pylist([MUSEUM | {"geometry": WHERE.wkb}], metadata={"geo": GEO}),
    "Overture's GeoJSON": collection(feature(WHERE, **MUSEUM, sources=[{"dataset": "a"}])),
    "an older Overture": [
        {
            "id": "p1",
            "names": {"common": [{"value": "Harbour Museum", "language": "local"}]},
            "categories": {"main": BOTH[0], "alternate": BOTH[1:]},
            "geometry": WHERE.wkb_hex,
        }
    ],
    "Foursquare's open places": [
        {"fsq_place_id": "p1", **NAMED, "latitude": 59.33, "longitude": 18.09, "fsq_category_labels": BOTH}
        | {"date_created": "2012-01-01", "date_closed": None}
    ],
    "Foursquare's API": {
        "results": [
            {"fsq_id": "p1", **NAMED, "categories": [{"id": 1, "name": name} for name in BOTH]}
            | {"geocodes": {"main": {"latitude": 59.33, "longitude": 18.09}, "roof": {"latitude": 1, "longitude": 1}}}
        ]
    },
    "Google's API": {
        "results": [
            {"place_id": "p1", **NAMED, "types": [*BOTH, "establishment"], "business_status": "OPERATIONAL"}
            | {"geometry": {"viewport": {"northeast": {"lat": 1, "lng": 1}}, "location": {"lat": 59.33, "lng": 18.09}}}
        ]
    },
    "printed by Python": 'id,name,lat,lng,spot_categories\np1,Harbour Museum,59.33,18.09,"'
    + str([{"url": "/1", "name": name} for name in BOTH])
    + '"\n',
    "flattened": "gmap_id;name;location.lat;location.lng;categories\np1;Harbour Museum;59,33;18,09;" + "|".join(BOTH),
    "a pair": [{"_id": "p1", **NAMED, "categories": BOTH, "coordinates": [18.09, 59.33]}],
}


@pytest.mark.parametrize("form", CATALOGUES)
def test_a_catalogue_gives_its_name_categories_and_place(read, form):
    [venue] = read(CATALOGUES[form])[0].values()
    has(venue, id="p1", name="Harbour Museum", category=BOTH[0], categories=BOTH, lat=59.33, lon=18.09, dropped=[])
    assert venue.get("active", True)


@pytest.mark.parametrize(
    "sign", [{"date_closed": "2020-01-01"}, {"operating_status": "permanently_closed"}, {"is_closed": True}]
)
def test_a_closed_venue_is_inactive(read, sign):
    venues, _ = read([{"id": "open", "lat": 1, "lon": 1}, {"id": "gone", "lat": 1, "lon": 1, **sign}])
    assert [venue["active"] for venue in venues.values()] == [True, False]


def test_map_takes_dotted_paths_and_attributes_can_be_left_out(read):
    rows = [{"id": "a", "door": {"north": 1.5, "east": 2.5}, "facts": {"price": "2", "zip": 1001}, "*": "x"}]
    mapping = parse_mapping(["lat=door.north", "lon=door.east"])
    has(
        read(rows, Options(mapping=mapping))[0]["a"],
        lat=1.5,
        attributes={"facts.price": 2, "facts.zip": "1001", "*": "x"},
    )
    assert "attributes" not in read(rows, Options(mapping=mapping, attributes=False))[0]["a"]


GRILL = {"business_id": "b1", "name": "Night Grill", "latitude": 42.351, "longitude": -71.06}
YELP = {
    "2019 on": {
        "is_open": 0,
        "categories": "Food, Bars",
        "hours": {"Monday": "11:0-2:0", "Tuesday": "0:0-0:0"},
        "attributes": {"RestaurantsPriceRange2": "2", "WiFi": "u'free'", "Parking": "{'lot': True}", "BYOB": "None"},
    },
    "2017": {
        "is_open": 0,
        "type": "business",
        "categories": ["Food", "Bars"],
        "hours": ["Monday 11:0-2:0", "Tuesday 0:0-0:0"],
        "attributes": ["RestaurantsPriceRange2: 2", "WiFi: free", "Parking: {'lot': True}"],
    },
    "2015": {
        "open": False,
        "categories": ["Food", "Bars"],
        "hours": {"Monday": {"open": "11:00", "close": "02:00"}, "Tuesday": {"open": "00:00", "close": "00:00"}},
        "attributes": {"RestaurantsPriceRange2": 2, "WiFi": "free", "Parking": {"lot": True}},
    },
}


@pytest.mark.parametrize("year", YELP)
def test_yelps_businesses(read, year):
    [venue] = read(lines_of([GRILL | YELP[year]]))[0].values()
    has(venue, active=False, categories=["Food", "Bars"], opening_hours="Mo 11:00-02:00; Tu 00:00-24:00")
    venue["attributes"].pop("type", None)
    assert venue["attributes"] == {"RestaurantsPriceRange2": 2, "price_level": 2, "WiFi": "free", "Parking.lot": True}


def test_dates_with_no_clock_keep_their_day_and_teach_no_hour(embedded, run_import):
    tips = [
        {"user_id": "u1", "business_id": "b1", "text": "Fine.", "date": f"2013-02-{day:02}"} for day in range(1, 29)
    ]
    files = {"business": lines_of([GRILL | YELP["2019 on"]]), "tips": lines_of(tips)}
    assert "the hour is unknown" in run_import(embedded, **files)
    times = [
        datetime.fromisoformat(row["time"]).astimezone(ZoneInfo("America/New_York")) for row in embedded.history("u1")
    ]
    assert [time.day for time in times] == list(range(28, 0, -1))
    hours = {time.hour for time in times}
    assert len(hours) > 8
    assert hours <= set(range(9, 21))
    assert "0 stored, 28 duplicates" in run_import(embedded, **files)
    assert embedded.top("u1") == []


CANAL = {"id": "v1", "name": "Canal Cafe", "categories": [{"name": "Café"}]}
NOON, LATER = 1_700_000_000, 1_700_090_000
SWARM = {
    "json": {
        "count": 2,
        "items": [
            {"id": f"c{time}", "createdAt": time, "timeZoneOffset": 60, "private": True}
            | {"venue": CANAL | {"location": {"lat": 52.37, "lng": 4.89}}}
            for time in (NOON, LATER)
        ],
    },
    "later json, in UTC": {
        "items": [
            {"id": time, "createdAt": time, "timeZoneOffset": 60, "lat": 52.37, "lng": 4.89, "venue": CANAL}
            for time in ("2023-11-14 22:13:20.000000", "2023-11-15 23:13:20.000000")
        ]
        + [{"id": "shout", "createdAt": "2023-11-16 00:00:00.000000", "venue": []}]
    },
    "csv": "id,createdAt,venue_id,venue_name,latitude,longitude\n"
    "c1,2023-11-14T22:13:20Z,v1,Canal Cafe,52.37,4.89\nc2,2023-11-15T23:13:20Z,v1,Canal Cafe,52.37,4.89\n",
}


@pytest.mark.parametrize("form", SWARM)
def test_a_swarm_export_needs_its_owner(read, form):
    venues, checkins = read(SWARM[form], ME)
    assert checkins == [("me", "v1", NOON), ("me", "v1", LATER)]
    has(venues["v1"], name="Canal Cafe", lat=52.37, lon=4.89, private=None)
    with pytest.raises(DataError, match="--user"):
        read(SWARM[form])


def visits(make):
    """The home is told as such only on its second visit."""
    times = ("2024-05-04T10:00:00.000+02:00", "2024-05-04T11:20:00.000+02:00", "2024-05-04T13:00:00.000+02:00")
    return [make(*each) for each in zip(times, ("g1", "g2", "g1"), ("UNKNOWN", "UNKNOWN", "HOME"), strict=True)]


JOURNEY = {"startTime": "2024-05-04T11:00:00.000+02:00", "activity": {"distanceMeters": 900}}
TIMELINES = {
    "Android": {
        "semanticSegments": [
            JOURNEY,
            *visits(
                lambda time, id_, role: {
                    "startTime": time,
                    "visit": {
                        "topCandidate": {
                            "placeId": id_,
                            "semanticType": role,
                            "placeLocation": {"latLng": "48.13°, 11.57°"},
                        }
                    },
                }
            ),
        ],
        "rawSignals": [{"position": {"LatLng": "48.1°, 11.5°", "timestamp": "2024-05-04T10:00:00.000+02:00"}}],
    },
    "iOS": [
        JOURNEY,
        *visits(
            lambda time, id_, role: {
                "startTime": time,
                "visit": {
                    "topCandidate": {"placeID": id_, "semanticType": role.title(), "placeLocation": "geo:48.13,11.57"}
                },
            }
        ),
    ],
    "Takeout": {
        "timelineObjects": [
            {"activitySegment": {"distance": 900}},
            *visits(
                lambda time, id_, role: {
                    "placeVisit": {
                        "location": {
                            "placeId": id_,
                            "semanticType": f"TYPE_{role}",
                            "latitudeE7": 481300000,
                            "longitudeE7": 115700000,
                        },
                        "duration": {"startTimestamp": time},
                    }
                }
            ),
        ]
    },
}


@pytest.mark.parametrize("form", TIMELINES)
def test_a_timeline_gives_its_visits_and_keeps_the_home_private(embedded, run_import, form):
    with pytest.raises(DataError, match="--user"):
        run_import(embedded, timeline=json.dumps(TIMELINES[form]))
    assert "3 stored, 0 duplicates. Rows: 0 rejected" in run_import(
        embedded, options=ME, timeline=json.dumps(TIMELINES[form])
    )
    stored = [(venue["id"], venue["lat"], venue["private"]) for venue in embedded.ok("GET", "/venues")["items"]]
    assert stored == [("g1", 48.13, True), ("g2", 48.13, False)]
    assert embedded.top("stranger") == ["g2"]


def test_an_export_without_venue_ids_gets_the_same_ones_every_time_also_from_a_zip_of_other_things(read):
    untappd = (
        "beer_name,created_at,venue_name,venue_lat,venue_lng,checkin_id\n"
        "Pale,2023-11-14 23:13:20,The Tap,52.37,4.89,1\nStout,2023-11-15 20:00:00,,,,2\n"
        "Porter,2023-11-16 00:13:20,The Tap,52.370001,4.89,3\nMild,2023-11-17 00:13:20,The Tap,51.5,4.89,4\n"
    )
    venues, checkins = read(untappd, ME)
    near, far = venues
    assert [checkin[1:] for checkin in checkins] == [(near, NOON), (near, LATER), (far, LATER + 86_400)]
    assert near == "place-ee37f8cdcda68ec0"

    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("friends.json", '[{"nickname": "a"}]')
        members.writestr("checkins.json", json.dumps(list(csv.DictReader(untappd.splitlines()))))
    assert read(archive.getvalue(), ME)[1] == checkins


def test_a_checkin_needs_no_place_of_its_own_once_its_venue_is_known(read):
    venues, checkins = read(
        "user,osm_id,time,lat,lon,name\nu1,v1,2024-01-05T10:00Z,,,First Cafe\n"
        "u1,v1,2024-01-06T10:00Z,40.75,-73.99,First Cafe\n"
        "u2,v1,2024-01-07T10:00Z,0,0,First Cafe\nu2,v2,2024-01-07T10:00Z,0,0,Lost\n",
        rejected=["line 5: lat and lon are both 0"],
    )
    assert len(checkins) == 3
    has(venues["v1"], name="First Cafe", lat=40.75)


def test_a_file_with_no_header_is_read_with_columns(read):
    rows = "u1,shop,2024-01-05T10:00:00Z,40.75,-73.99\nu1,shop,2024-01-06T10:00:00Z,40.75,-73.99\n"
    with pytest.raises(DataError, match=r"has no header.*--columns"):
        read(rows)
    for separator in ",;\t":
        assert len(read(rows.replace(",", separator), Options(columns=["user", "venue", "time", "lat", "lon"]))[1]) == 2


def test_a_fault_in_an_optional_field_costs_only_that_field(read):
    venues, _ = read(
        "id,lat,lon,name,timezone,active,opening_hours,notes\n"
        f"a,1,1,{'x' * 600},Mars/Olympus,perhaps,ask at the bar,{'x' * 3_000}\n"
    )
    assert sorted(venues["a"]["dropped"]) == ["active", "attributes", "name", "opening_hours", "timezone"]


def test_rejections_name_their_line_and_cause(read):
    rows = 'id,lat,lon,name\na,1,1,"Two\nlines"\n\nb,north,1,\nc,1,1,"A "stray" quote"\n'
    rows += 'd,1,1,   "Padded, name"\ne,1,1,"Never closed\nf,1,1,\n'
    venues, _ = read(
        rows, rejected=["line 5: lat 'north'", "line 6: the row has a stray", "line 8: the row has a stray"]
    )
    assert {id_: venue["name"] for id_, venue in venues.items()} == {"a": "Two lines", "d": "Padded, name"}

    visit = {"user": "u", "venue": "v", "lat": 1, "lon": 1, "time": NOON}
    lines = "# Exported today\n" + lines_of(
        [visit, visit | {"time": "1864-05-01T10:00Z"}, visit | {"time": -3_334_000_000}]
    )
    lines += "{broken\n[1]\n" + '{"a":' * 70 + "1" + "}" * 70
    causes = [
        "line 1: the row is a comment",
        "before 1970",
        "before 1970",
        "not valid JSON",
        "not a JSON object",
        "64 levels",
    ]
    assert len(read(lines, rejected=causes)[1]) == 1

    shapes = ["POINT (325000 673000)", "POLYGON ((1 1", "GEOMETRYCOLLECTION(" * 30_000, "010700000001000000" * 30_000]
    rows = [{"id": at, "geometry": shape} for at, shape in enumerate([*shapes, "POINT (1 1)"])]
    assert list(read(rows, rejected=["WGS 84", *["must be GeoJSON"] * 3])[0]) == ["4"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"business_id": "b1", "date": "2020-03-13 21:10:56, 2020-06-02 22:18:06"}', "names no users"),
        ('{"business_id": "b1", "checkin_info": {"9-5": 1}}', "names no users"),
        (b'\x40\x00\x00\x00\x00\x00\x00\x00{"weight": {}}', r"a model file.*\.safetensors"),
        ('// Places\n[\n{"id": "a"}]', "starts with a comment"),
        ('[{"id": "a", "lat": 1,', "not valid JSON"),
        ("id,venue_id,lat,lon\na,b,1,1\n", "could be the column 'id' or 'venue_id'"),
    ],
)
def test_a_refusal_names_its_cause(read, content, cause):
    with pytest.raises(DataError, match=cause):
        read(content)


def test_columns_that_agree_leave_nothing_to_ask(read):
    assert list(read("id,venue_id,lat,lon\na,a,1,1\n,b,1,1\n")[0]) == ["a", "b"]


def test_names_and_contents_stay_text_and_reach_no_other_file(tmp_path):
    (tmp_path / "other.csv").write_text("id,lat,lon\nsecret,1,1\n")
    hostile = "'); DROP TABLE rows; -- \"$.* ~/1"
    quoted = hostile.replace('"', '""')
    contents = {"*.csv": f'id,lat,lon,"{quoted}"\na,1,1,x\n'}
    contents["it's [a-z]*?.json"] = json.dumps({hostile: [{"id": "a", "lat": 1, "lon": 1, hostile: "x"}]})
    for name, content in contents.items():
        (tmp_path / name).write_text(content)
        with Reading([tmp_path / name], Options()) as reading:
            assert [(venue["id"], venue["attributes"]) for _, venue in next(reading.venues())] == [
                ("a", {hostile: "x"})
            ]
            with pytest.raises(Exception, match="disabled by configuration"):
                reading.workspace.run("FROM read_csv($path)", path=str(tmp_path / "other.csv"))


def test_edinburgh_needs_no_flags_and_answers_a_real_question(embedded, run_import, research_data):
    printed = run_import(embedded, research_data / "raw/edinburgh-restaurants.geojson")
    assert "Venues: 735 read, 735 new." in printed
    assert "id from '@id'" in printed
    for condition in ("cuisine = 'italian'", "\"diet:vegetarian\" IN ('yes', 'only')"):
        assert len(embedded.top("u", filter=condition, k=500)) == 63
    question = {"filter": "cuisine = 'italian' AND wheelchair = 'yes'", "bbox": "-3.22,55.94,-3.17,55.96", "open": True}
    evening, dawn = (
        embedded.ask("u", time=f"2026-01-09T{clock}Z", **question)["items"] for clock in ("19:00", "05:00")
    )
    assert True in {item["open"] for item in evening}
    assert {item["open"] for item in dawn} == {None}
