"""Earlier releases let private venues share the chance of exploring, which gave them away and was corrected.

Their scores are still owed where those venues are public, and only left out of the list.
"""


def make_public(api):
    """Make every private venue public, and return their ids."""
    venues = api.ok("GET", "/venues", limit=1000)
    assert venues["next"] is None
    ids = {venue["id"] for venue in venues["items"] if venue["private"]}
    for id_ in ids:
        api.ok("PATCH", f"/venues/{id_}", {"private": False})
    return ids


def not_visited(api, venues, user, **query):
    been = api.ask(user, mode="known", k=500, log=False, **query)["items"]
    return sorted(venues - {item["venue"] for item in been})
