"""A user's stated likes, dislikes and home, as they are stored: by the names of the HTTP contract."""

from collections.abc import Mapping
from typing import Any

from app.users.schemas import MOST_CATEGORIES, MOST_VENUES
from ml.catalogue.text import match_key

StoredProfile = Mapping[str, Any]


def merged(account: StoredProfile, guest: StoredProfile) -> dict[str, Any]:
    """Combine two profiles. Where they disagree, the account's wins."""
    profile = {**guest, **account}
    sides = profile.keys() & {"likes", "dislikes"}
    profile |= {side: {} for side in sides}
    for what in ("categories", "place_types"):
        settled = {match_key(name) for side in sides for name in _listed(account, side, what)}
        for side in sides:
            added = [name for name in _listed(guest, side, what) if match_key(name) not in settled]
            profile[side][what] = [*_listed(account, side, what), *added][:MOST_CATEGORIES]
    if "likes" in profile:
        venues = dict.fromkeys([*_listed(account, "likes", "venues"), *_listed(guest, "likes", "venues")])
        profile["likes"]["venues"] = list(venues)[:MOST_VENUES]
    return profile


def _listed(profile: StoredProfile, side: str, what: str) -> list[str]:
    return list(profile.get(side, {}).get(what, ()))
