"""From a query to its answer: all of the I/O, around the pipeline in `ml.recommend`."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from starlette.concurrency import run_in_threadpool

from app import metrics
from app.answers.log import AnswerLog, new_answer_id
from app.answers.store import resting
from app.db.database import Database
from app.errors import ConflictError
from app.recommendations.crowd import moves_from, shared_visitors
from app.recommendations.popularity import LivePopularity
from app.recommendations.queries import (
    ItineraryQuery,
    ListQuery,
    RankQuery,
    RecommendationQuery,
    UserQuery,
    VenueQuery,
)
from app.recommendations.steering import Query, on_surface, steer
from app.state.states import LoadedUser, States
from app.surfaces.schemas import SurfaceDefinition
from app.venues import store as venue_store
from ml.catalogue.meaning import TextModel
from ml.data.clock import utc_offset
from ml.errors import ModelFormatError
from ml.recommend.explain import Item
from ml.recommend.itinerary import plan
from ml.recommend.order import Ordering
from ml.recommend.pipeline import recommend
from ml.recommend.privacy import visible
from ml.recommend.select import Filters, skipped
from ml.recommend.warnings import why_empty
from ml.serving.after import AfterScorer, Moves
from ml.serving.fallback import FallbackScorer
from ml.serving.scorer import Request, Scorer
from ml.serving.similar import SharedVisitors, SimilarScorer

# Up to this many venues a list is made on the event loop: it takes a millisecond or two, and threads that all compute
# only fight over the interpreter.
ON_THE_LOOP = 25_000
Answer = dict[str, Any]


class _Listing(NamedTuple):
    """All that one list is made from."""

    user_id: str | None
    user: LoadedUser
    query: ListQuery
    surface: SurfaceDefinition
    request: Request
    scorer: Scorer
    source: str
    page: Ordering
    among: list[str] | None = None


class RecommendationService:
    def __init__(self, database: Database, states: States, log: AnswerLog, text_model: TextModel | None) -> None:
        self.database = database
        self.states = states
        self.log = log
        self.text_model = text_model
        self.popularity = LivePopularity(database)

    async def for_user(self, query: RecommendationQuery | RankQuery) -> Answer:
        user, query, surface = await self._load(query, query.user, query.model)
        listing = await self._for_user(user, query, surface, Ordering(query.k, query.offset))
        if isinstance(query, RankQuery):
            listing = listing._replace(among=query.venues)
        is_quick = len(user.snapshot.catalogue) <= ON_THE_LOOP and not (query.q or query.include or surface.rest_days)
        answer = self._list(listing) if is_quick else await run_in_threadpool(self._list, listing)
        metrics.ANSWERS[listing.source].inc()
        return await self._logged(listing, answer, predicts=True)

    async def itinerary(self, query: ItineraryQuery) -> Answer:
        user, query, surface = await self._load(query, query.user, query.model)
        if "open" not in query.model_fields_set:
            query = query.model_copy(update={"open": True})
        listing = await self._for_user(user, query, surface, Ordering(query.stops))
        answer = await self._logged(listing, await run_in_threadpool(self._list, listing, plan))
        answer["stops"] = answer.pop("items")
        return answer

    async def after(self, query: VenueQuery) -> Answer:
        return await self._about_venue(query, self._after_scorer, "transitions")

    async def similar(self, query: VenueQuery) -> Answer:
        return await self._about_venue(query, self._similar_scorer, "similar")

    async def _load(
        self, query: Query, user_id: str | None, version: str | None = None
    ) -> tuple[LoadedUser, Query, SurfaceDefinition]:
        try:
            user = await self.states.read(user_id or "", query.time, version)
        except ModelFormatError as error:
            raise ConflictError(str(error), "model") from None
        return user, *on_surface(user.snapshot.edition, query)

    async def _for_user(
        self, user: LoadedUser, query: UserQuery, surface: SurfaceDefinition, page: Ordering
    ) -> _Listing:
        request = _request_for_user(user, query)
        model = user.snapshot.scorer
        if model and model.can_answer(request):
            return _Listing(query.user, user, query, surface, request, model, "model", page)
        fallback = FallbackScorer(user.snapshot.catalogue, await run_in_threadpool(self.popularity.current))
        return _Listing(query.user, user, query, surface, request, fallback, "fallback", page)

    async def _about_venue(
        self, query: VenueQuery, scorer_for: Callable[[LoadedUser, Request], Scorer], source: str
    ) -> Answer:
        user, query, surface = await self._load(query, query.user)
        request = _request_about_venue(user, query)
        scorer = await run_in_threadpool(scorer_for, user, request)
        listing = _Listing(query.user, user, query, surface, request, scorer, source, Ordering(query.k, query.offset))
        return await self._logged(listing, await run_in_threadpool(self._list, listing))

    def _after_scorer(self, user: LoadedUser, request: Request) -> Scorer:
        catalogue = user.snapshot.catalogue
        # Where the visitors of a private venue go is theirs alone, whoever asks.
        is_private = catalogue.private[request.origin]
        moves = Moves() if is_private else self.database.read(moves_from, request, len(catalogue))
        return AfterScorer(catalogue, self.popularity.current(), moves)

    def _similar_scorer(self, user: LoadedUser, request: Request) -> Scorer:
        catalogue = user.snapshot.catalogue
        if catalogue.private[request.origin]:
            return SimilarScorer(catalogue, self.popularity.current(), SharedVisitors(), {})
        shared = self.database.read(shared_visitors, request, len(catalogue))
        attributes = self.database.read(venue_store.get, str(catalogue.ids[request.origin]))["attributes"]
        return SimilarScorer(catalogue, self.popularity.current(), shared, attributes)

    def _list(
        self, listing: _Listing, make: Callable[[Scorer, Request, Filters, Ordering, bool], list[Item]] = recommend
    ) -> Answer:
        query = listing.query
        request = listing.request
        catalogue = listing.scorer.catalogue
        filters, ordering, warnings = steer(catalogue, query, listing.surface, listing.page, self.text_model)
        if listing.among is not None:
            filters = replace(filters, among=listing.among)
        if (days := listing.surface.rest_days) and listing.user_id and query.surface:
            ordering = replace(
                ordering, resting=self.database.read(resting, listing.user_id, query.surface, days, request)
            )
            if days > self.log.retention_days:
                warnings.append("The surface's rest_days is cut short by CARA_ANSWER_RETENTION_DAYS.")
        if query.radius_km and not request.position:
            warnings.append("`radius_km` was ignored, since no position is known: give `lat` and `lon`.")

        items = make(listing.scorer, request, filters, ordering, query.reasons)
        if not items:
            warnings.append(why_empty(catalogue, request, filters, ordering.offset))
        if query.include:
            self._add_attributes(items)
        model = listing.user.snapshot.version
        answer = {"id": new_answer_id(), "model": model, "source": listing.source, "items": items, "warnings": warnings}
        if listing.among is not None:
            answer["skipped"] = skipped(catalogue, request, filters)
        return answer

    def _add_attributes(self, items: list[Item]) -> None:
        """From the database, since a replica holds only their index."""
        stored = self.database.read(venue_store.find, [item["venue"] for item in items])
        for item in items:
            venue = stored.get(item["venue"], {})
            item |= {"attributes": venue.get("attributes") or {}, "description": venue.get("description")}

    async def _logged(self, listing: _Listing, answer: Answer, predicts: bool = False) -> Answer:
        """A list that does not predict the next visit is logged only for its surface's sake."""
        query = listing.query
        if query.log and listing.user_id and (predicts or query.surface):
            venues = listing.scorer.catalogue.indices(item["venue"] for item in answer["items"])
            model = answer["model"] if listing.source == "model" else None
            # A caller's own venues, or a later page, would skew the hit rate.
            is_top_of_all = listing.among is None and not listing.page.offset
            self.log.add(
                answer["id"],
                listing.user_id,
                listing.user,
                model,
                venues,
                query.surface,
                listing.request.time,
                predicts and is_top_of_all,
            )
            if listing.surface.rest_days:
                await self.log.written()
        return answer


def _request_for_user(user: LoadedUser, query: ListQuery) -> Request:
    position = query.position()
    when = max(time.time(), user.state.last_time) if query.time is None else query.time
    zone = user.snapshot.catalogue.zone_of(position, user.state.recent)
    return Request(None if user.key is None else str(user.key), user.state, when, utc_offset(zone, when), position)


def _request_about_venue(user: LoadedUser, query: VenueQuery) -> Request:
    catalogue = user.snapshot.catalogue
    if not (found := catalogue.indices([query.venue])):
        raise venue_store.unknown_venue(query.venue, "venue")
    [origin] = found
    when = time.time() if query.time is None else query.time
    position = query.position()
    # Distances from a stranger's home would give away where it is.
    if position is None and visible(catalogue, user.state)[origin]:
        position = catalogue.position_of(origin)
    return Request(None, user.state, when, utc_offset(catalogue.zone[origin], when), position, origin)
