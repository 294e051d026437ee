"""Random questions about the simulated city, and a replica that a module's tests share to ask them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from app.settings import Settings
from benchmarks.rig.cara import ADMIN_KEY, API_KEY
from ml.simulation.city import CENTRE
from tests.api import DAY, HOUR, MONDAY, Api

LAT, LON = CENTRE
ABOUT_A_VENUE = ("/recommendations/after", "/recommendations/similar")
ROUTES = ("/recommendations", "/rank", "/itineraries", *ABOUT_A_VENUE)
LATER = MONDAY + 30 * DAY
BOOSTS = [{"filter": "category = 'Home' OR category = 'Pub'", "factor": 50}, {"filter": "kind = 'food'", "factor": 0.1}]
CHOICES = {
    "mode": ["new", "known"],
    "kind": ["outing", ["home", "drink"], ["home", "food", "work"]],
    "category": [["Home", "Cafe"], ["home", "pub", "Park"]],
    "exclude_category": ["Cafe", ["Office", "Lunch"]],
    "exclude": [["v1", "v2", "v300"]],
    "filter": ["price IS NULL OR price <= 2", "kind IN ('home', 'food')", "NOT (name LIKE '%Cafe')"],
    "bbox": [f"{LON - 0.02},{LAT - 0.01},{LON + 0.02},{LAT + 0.01}", "-180,-90,180,90"],
    "q": ["co", "c", "court", "ho"],
    "radius_km": [2, 50],
    "open": [True, False],
    "diversity": [0.3, 1],
    "include": ["attributes"],
    "surface": ["outing", "discover", "tuned", "tuned"],
}


@contextmanager
def replica(home, **settings):
    with Api(Settings(home=home, api_key=API_KEY, admin_key=ADMIN_KEY, **settings)) as api:
        yield api


@contextmanager
def city_replica(home, model):
    """Its surface `tuned` has boosts, and venues that rest for u1 to u5."""
    with replica(home) as api:
        api.with_city(model).ok("PUT", "/admin/surfaces/tuned", {"boosts": BOOSTS, "rest_days": 21})
        for user in range(1, 6):
            api.ask(f"u{user}", surface="tuned", time=MONDAY, k=25)
        yield api


def tell(api, user, venue, type_, time=MONDAY, **more):
    return api.ok("POST", "/events", {"user": user, "venue": venue, "type": type_, "time": time, **more})


def listed(api, route, query, venues, about=None):
    if route == "/rank":
        return api.ok("POST", route, query | {"venues": venues})["items"]
    if about and route in ABOUT_A_VENUE:
        query = query | {"venue": about}
    answer = api.ok("GET", route, **query)
    return answer.get("items", answer.get("stops"))


def race(*calls):
    with ThreadPoolExecutor(len(calls)) as threads:
        return [future.result() for future in [threads.submit(*call) for call in calls]]


def question(random):
    """A few parameters at a time, since many leave nothing to list."""
    query = {name: random.choice(values) for name, values in CHOICES.items() if random.random() < 0.2}
    if random.random() < 0.3:
        query |= {"lat": LAT + random.uniform(-0.02, 0.02), "lon": LON + random.uniform(-0.02, 0.02)}
    return query | {"time": MONDAY + DAY + random.randrange(48) * HOUR, "log": False}


def is_usual(venue, went, venues):
    """Whether a history in the simulated city bears out the reason `taste`, for a cuisine or else for a category."""

    def cuisine(at):
        return venues[at].get("attributes", {}).get("cuisine", [])[:1]

    if cuisine(venue):
        meals = [at for at in went if at != venue and cuisine(at) == cuisine(venue)]
        if len(meals) >= 10 or len(set(meals)) >= 3:
            return True
    return sum(venues[at]["category"] == venues[venue]["category"] for at in set(went) - {venue}) >= 3
