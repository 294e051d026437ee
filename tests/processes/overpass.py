"""A stand-in for Overpass, which serves a simulated town in the form that `[out:json]` and `out geom` give."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

HALF_SIDE = 0.001
COMMON = [
    {"amenity": "restaurant", "cuisine": "pizza"},
    {"amenity": "restaurant", "cuisine": "indian"},
    {"amenity": "cafe"},
    {"amenity": "pub"},
    {"tourism": "museum"},
    {"leisure": "park"},
    {"shop": "books"},
]
# With the common ones, these are all the values that the documented query names, so that each is seen to be understood.
RARE = {
    "amenity": "fast_food ice_cream bar biergarten nightclub cinema theatre arts_centre marketplace",
    "tourism": "gallery attraction viewpoint zoo aquarium",
    "leisure": "garden nature_reserve",
    "shop": "bakery deli music clothes gift antiques department_store mall",
}


def spot(number):
    """Give the middle of an element. The elements fill a grid, row by row, in an order that mixes their sorts."""
    row, column = divmod(number * 29 % 81, 9)
    return round(55.9441 + 0.0015 * row, 7), round(-3.2019 + 0.003 * column, 7)


def element(number, tags):
    """Make a node, a way or a relation, in turn. Only a node has coordinates, and a relation has no geometry."""
    lat, lon = spot(number)
    south, west, north, east = lat - HALF_SIDE, lon - HALF_SIDE, lat + HALF_SIDE, lon + HALF_SIDE
    bounds = {"minlat": south, "minlon": west, "maxlat": north, "maxlon": east}
    corners = [(south, west), (south, east), (north, east), (north, west), (south, west)]
    ring = [{"lat": corner_lat, "lon": corner_lon} for corner_lat, corner_lon in corners]
    if number % 3 == 0:
        return {"type": "node", "id": number, "lat": lat, "lon": lon, "tags": tags}
    if number % 3 == 1:
        return {"type": "way", "id": number, "bounds": bounds, "nodes": [1, 2, 3, 4, 1], "geometry": ring, "tags": tags}
    members = [{"type": "way", "ref": 1000 + number, "role": "outer", "geometry": ring}]
    tags = tags | {"type": "multipolygon"}
    return {"type": "relation", "id": number, "bounds": bounds, "members": members, "tags": tags}


def named(number, tags):
    sort = list(tags.values())[-1]
    return element(number, tags | {"name": f"Simulated {sort} {number}", "wheelchair": "yes" if number % 2 else "no"})


SORTS = COMMON * 6 + [{key: value} for key, values in RARE.items() for value in values.split()]
WORTH_GOING_TO = [named(number, tags) for number, tags in enumerate(SORTS, 1)]
OTHERS = [named(78, {"amenity": "bank"}), named(79, {"amenity": "parking"}), element(80, {"leisure": "garden"})]


class Interpreter(BaseHTTPRequestHandler):
    """Applies a query's conditions on tags, and understands nothing else of the language."""

    def do_POST(self):
        [query] = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["data"]
        if "[out:json]" not in query or not query.endswith("out geom;"):
            self.send_error(400, "Only JSON with geometry is simulated")
            return
        conditions = re.findall(r'nwr\[name\]\[(\w+)~"(.*?)"\];', query)
        elements = [
            each
            for each in WORTH_GOING_TO + OTHERS
            if "name" in each["tags"] and any(re.search(text, each["tags"].get(key, "")) for key, text in conditions)
        ]
        elements.sort(key=lambda each: ["node", "way", "relation"].index(each["type"]))
        answer = {"version": 0.6, "generator": "Simulated", "osm3s": {"copyright": "Simulated"}, "elements": elements}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer, indent=2).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Interpreter) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/api/interpreter"
        server.shutdown()
