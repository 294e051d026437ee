"""From a query to its answer: all of the I/O, around the pipeline in `ml.recommend`."""

import time
from typing import Any

from starlette.concurrency import run_in_threadpool

from app import metrics
from app.answers.log import AnswerLog, new_answer_id
from app.db.database import Database
from app.errors import ConflictError
from app.recommendations.moves import moves_from
from app.recommendations.popularity import LivePopularity
from app.recommendations.queries import AfterQuery, ItineraryQuery, ListQuery, RecommendationQuery, UserQuery
from app.state.states import LoadedUser, States
from app.venues.store import unknown_venue
from ml.data.clock import utc_offset
from ml.errors import ModelFormatError
from ml.recommend.explain import Item
from ml.recommend.itinerary import plan
from ml.recommend.pipeline import recommend
from ml.serving.after import AfterScorer
from ml.serving.fallback import FallbackScorer
from ml.serving.scorer import Request, Scorer

Answer = dict[str, Any]


class RecommendationService:
    def __init__(self, database: Database, states: States, log: AnswerLog) -> None:
        self.database = database
        self.states = states
        self.log = log
        self.popularity = LivePopularity(database)

    async def for_user(self, query: RecommendationQuery) -> Answer:
        user = await self._load(query)
        request = _request_for_user(user, query)
        scorer, source = await self._scorer(user, request)
        # On the event loop: it takes a millisecond, and threads that all compute only fight over the interpreter.
        items = recommend(scorer, request, query.filters(), query.ordering(query.k), query.reasons)
        answer = _answer(user, source, items=items)
        metrics.ANSWERS[source].inc()
        if query.log:
            model = user.snapshot.version if source == "model" else None
            self.log.add(
                answer["id"], query.user, user, model, scorer.catalogue.indices(item["venue"] for item in items)
            )
        return answer

    async def after(self, query: AfterQuery) -> Answer:
        user = await self.states.read(query.user or "", query.time)
        request = _request_about_venue(user, query.venue, query)

        def listed() -> list[Item]:
            fallback = self._fallback(user)
            moves = self.database.read(moves_from, request, len(fallback.catalogue))
            scorer = AfterScorer(fallback, moves)
            return recommend(scorer, request, query.filters(), query.ordering(query.k), query.reasons)

        return _answer(user, "transitions", items=await run_in_threadpool(listed))

    async def itinerary(self, query: ItineraryQuery) -> Answer:
        user = await self._load(query)
        request = _request_for_user(user, query)
        scorer, source = await self._scorer(user, request)
        ordering = query.ordering(query.stops)
        stops = await run_in_threadpool(plan, scorer, request, query.filters(), ordering, query.reasons)
        return _answer(user, source, stops=stops)

    async def _load(self, query: UserQuery) -> LoadedUser:
        try:
            return await self.states.read(query.user, query.time, query.model)
        except ModelFormatError as error:
            raise ConflictError(str(error), "model") from None

    async def _scorer(self, user: LoadedUser, request: Request) -> tuple[Scorer, str]:
        """With the name of its source."""
        model = user.snapshot.scorer
        if model and model.can_answer(request):
            return model, "model"
        return await run_in_threadpool(self._fallback, user), "fallback"

    def _fallback(self, user: LoadedUser) -> FallbackScorer:
        return FallbackScorer(user.snapshot.catalogue, self.popularity.current())


def _request_for_user(user: LoadedUser, query: ListQuery) -> Request:
    position = query.position()
    when = max(time.time(), user.state.last_time) if query.time is None else query.time
    zone = user.snapshot.catalogue.zone_of(position, user.state.recent)
    return Request(None if user.key is None else str(user.key), user.state, when, utc_offset(zone, when), position)


def _request_about_venue(user: LoadedUser, venue: str, query: ListQuery) -> Request:
    catalogue = user.snapshot.catalogue
    if not (found := catalogue.indices([venue])):
        raise unknown_venue(venue, "venue")
    [origin] = found
    when = time.time() if query.time is None else query.time
    position = query.position() or catalogue.position_of(origin)
    return Request(None, user.state, when, utc_offset(catalogue.zone[origin], when), position, origin)


def _answer(user: LoadedUser, source: str, **listed: list[Item]) -> Answer:
    return {"id": new_answer_id(), "model": user.snapshot.version, "source": source, **listed}
