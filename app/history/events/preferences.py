"""A user's events and stated likes, as the pipeline reads them. Nothing of them is cached, so nothing can be stale."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, bindparam, select, union_all

from app.api.fields import microseconds
from app.db.tables import events, users
from ml.catalogue.catalogue import Catalogue
from ml.places.values import LATEST_TIME
from ml.serving.preferences import Event, Preferences, hidden_by, signals_of
from ml.serving.scorer import Request

# This many of the latest events are read. Each type has its own limit, so that clicks cannot crowd out a save.
LATEST = {("click",): 200, ("order",): 300, ("rate",): 500, ("save", "unsave"): 1_000}

_OWN = select(*events.c["venue_key", "type", "time", "value", "arrival"]).where(events.c.user_key == bindparam("key"))
_UP_TO = _OWN.where(events.c.time <= bindparam("until")).order_by(events.c.time.desc(), events.c.arrival.desc())
_EVENTS = union_all(
    # All hides are read, whatever the time asked about, because a hidden venue is never listed.
    _OWN.where(events.c.type.in_(["hide", "unhide"])),
    *(select(_UP_TO.where(events.c.type.in_(types)).limit(most).subquery()) for types, most in LATEST.items()),
).order_by("time", "arrival")
_PROFILE = select(users.c.profile).where(users.c.key == bindparam("key"))


def read_preferences(
    connection: Connection, key: int, catalogue: Catalogue, request: Request, until: float | None
) -> Preferences:
    """Read a user's profile and their events up to `until`, or their latest events if it is None."""
    rows = connection.execute(_EVENTS, {"key": key, "until": microseconds(LATEST_TIME if until is None else until)})
    # A venue stored since the request's catalogue was read is left out.
    known = [Event(venue, type_, when / 1e6, value) for venue, type_, when, value, _ in rows if venue < len(catalogue)]
    profile = connection.scalar(_PROFILE, {"key": key}) or {}
    likes = profile.get("likes", {})
    dislikes = profile.get("dislikes", {})
    home = profile.get("home")
    return Preferences(
        signals_of(known, request.state.recent, request.time, catalogue.indices(likes.get("venues", ()))),
        hidden_by(known),
        likes.get("categories", ()),
        dislikes.get("categories", ()),
        home and (home["lat"], home["lon"]),
        _types_of(likes, catalogue),
        _types_of(dislikes, catalogue),
    )


def _types_of(stated: Mapping[str, Sequence[str]], catalogue: Catalogue) -> tuple[str, ...]:
    """List the stated place types, and those that the stated categories stand for."""
    of_categories = filter(None, map(catalogue.type_of, stated.get("categories", ())))
    return tuple(dict.fromkeys([*stated.get("place_types", ()), *of_categories]))
