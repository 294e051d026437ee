"""Every call here can be repeated without harm, so each is retried after a lost connection or an overload."""

import random
import time as clock
import uuid
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, Self, Unpack, cast
from urllib.parse import quote

import httpx

from cara_client import shapes

_RETRIED = {429, 502, 503, 504}
_LONGEST_WAIT_S = 10.0


class CaraApiError(Exception):
    """The service refused a call. A service that cannot be reached raises httpx's own errors."""

    def __init__(self, status: int, code: str, message: str, field: str | None) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status
        self.code = code
        self.message = message
        self.field = field


class Client:
    """Safe to share between threads."""

    def __init__(
        self, url: str, key: str, *, timeout: float = 10, retries: int = 3, transport: httpx.BaseTransport | None = None
    ) -> None:
        self._http = httpx.Client(
            base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=timeout, transport=transport
        )
        self._retries = retries

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def recommend(self, user: str, k: int = 10, **filters: Unpack[shapes.Filters]) -> shapes.Recommendations:
        return cast(
            shapes.Recommendations, self._call("GET", "/recommendations", query={"user": user, "k": k, **filters})
        )

    def after(self, venue: str, k: int = 10, **filters: Unpack[shapes.Filters]) -> shapes.Recommendations:
        return cast(
            shapes.Recommendations,
            self._call("GET", "/recommendations/after", query={"venue": venue, "k": k, **filters}),
        )

    def itinerary(self, user: str, stops: int = 3, **filters: Unpack[shapes.Filters]) -> shapes.Itinerary:
        return cast(
            shapes.Itinerary, self._call("GET", "/itineraries", query={"user": user, "stops": stops, **filters})
        )

    def check_in(self, user: str, venue: str, time: shapes.Time | None = None, id: str | None = None) -> shapes.Checkin:
        return cast(
            shapes.Checkin,
            self._call("POST", "/checkins", _repeatable({"user": user, "venue": venue, "time": time, "id": id})),
        )

    def check_in_many(self, checkins: Iterable[shapes.NewCheckin]) -> shapes.Stored:
        """Up to 10,000. After a retry, rows that the lost attempt stored count as duplicates."""
        return cast(
            shapes.Stored,
            self._call("POST", "/checkins/batch", {"checkins": [_repeatable(checkin) for checkin in checkins]}),
        )

    def checkins(self, user: str) -> Iterator[shapes.Checkin]:
        """Newest first."""
        page = self._call("GET", "/checkins", query={"user": user})
        yield from page["items"]
        while page["next"]:
            page = self._call("GET", "/checkins", query={"user": user, "cursor": page["next"]})
            yield from page["items"]

    def delete_checkin(self, id: str) -> None:
        self._call("DELETE", f"/checkins/{_segment(id)}", if_already_done=lambda: None)

    def put_venue(self, id: str, **details: Unpack[shapes.VenueDetails]) -> shapes.Venue:
        return cast(shapes.Venue, self._call("PUT", f"/venues/{_segment(id)}", details))

    def put_venues(self, venues: Iterable[shapes.Venue]) -> shapes.Stored:
        """Up to 10,000."""
        return cast(shapes.Stored, self._call("POST", "/venues/batch", {"venues": list(venues)}))

    def venue(self, id: str) -> shapes.Venue:
        return cast(shapes.Venue, self._call("GET", f"/venues/{_segment(id)}"))

    def user(self, id: str) -> shapes.User:
        return cast(shapes.User, self._call("GET", f"/users/{_segment(id)}"))

    def delete_user(self, id: str) -> None:
        self._call("DELETE", f"/users/{_segment(id)}", if_already_done=lambda: None)

    def merge_user(self, guest: str, into: str) -> shapes.User:
        return cast(
            shapes.User,
            self._call(
                "POST", f"/users/{_segment(guest)}/merge", {"into": into}, if_already_done=lambda: self.user(into)
            ),
        )

    def retrain(self, **settings: Any) -> shapes.Job:
        """Needs the admin key, as `job` does."""
        return cast(shapes.Job, self._call("POST", "/admin/retrain", settings))

    def job(self, id: str) -> shapes.Job:
        return cast(shapes.Job, self._call("GET", f"/admin/jobs/{_segment(id)}"))

    def _call(
        self,
        method: str,
        path: str,
        body: Any = None,
        query: Mapping[str, Any] | None = None,
        if_already_done: Any = None,
    ) -> Any:
        parameters = {name: _plain(value) for name, value in (query or {}).items() if value is not None}
        attempt = 0
        while True:
            wait = 0.2 * 2**attempt
            try:
                response = self._http.request(method, path, json=body, params=parameters)
            except httpx.TransportError:
                if attempt == self._retries:
                    raise
            else:
                if response.status_code == httpx.codes.NOT_FOUND and attempt and if_already_done:
                    # The attempt whose answer was lost went through.
                    return if_already_done()
                if response.status_code not in _RETRIED or attempt == self._retries:
                    return _answer(response)
                if (asked := response.headers.get("Retry-After", "")).isdigit():
                    wait = int(asked)
            attempt += 1
            clock.sleep(min(wait, _LONGEST_WAIT_S) * random.uniform(1, 1.25))


def _answer(response: httpx.Response) -> Any:
    if response.is_success:
        return response.json() if response.content else None
    try:
        error = response.json()["error"]
        problem = error["code"], error["message"], error["field"]
    except (ValueError, KeyError, TypeError):
        # From a proxy in between.
        problem = "http", response.reason_phrase, None
    raise CaraApiError(response.status_code, *problem)


def _repeatable(checkin: shapes.NewCheckin) -> dict[str, Any]:
    """With an id, a retry cannot be stored as a second visit."""
    return {**checkin, "time": _plain(checkin.get("time")), "id": checkin.get("id") or uuid.uuid4().hex}


def _plain(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime) else value


def _segment(id_: str) -> str:
    # Dots too, or the ids "." and ".." would be read as parts of the path.
    return quote(id_, safe="").replace(".", "%2E")
