"""`/recommendations` and `/itineraries`."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool

from app import metrics
from app.answers.log import new_answer_id
from app.errors import NotFoundError, documented
from app.recommendations.after import ask_after
from app.recommendations.asking import Asking, ask
from app.recommendations.itinerary import plan_stops
from app.recommendations.ranking import describe, rank
from app.recommendations.schemas import AfterQuery, Itinerary, ItineraryQuery, RecommendationQuery, Recommendations
from app.service import Serving

# The HTTP server itself refuses such a request, so it alone is not in the usual shape.
_URL_TOO_LONG = {"description": "The URL is over 64 KiB.", "content": {"text/plain": {"schema": {"type": "string"}}}}
router = APIRouter(tags=["recommendations"], responses={400: _URL_TOO_LONG})


@router.get("/recommendations", response_model=Recommendations)
async def recommend(query: Annotated[RecommendationQuery, Query()], service: Serving) -> Response:
    """The top venues for a user, a time and a place."""
    asking = await ask(service, query.user, query)
    # On the event loop: it takes a millisecond, and threads that all compute only fight over the interpreter.
    items = _top_items(asking, query)
    answer_id = new_answer_id()
    metrics.ANSWERS[asking.source].inc()
    if query.log:
        model = asking.standing.view.version if asking.source == "model" else None
        service.answers.add(
            answer_id, query.user, asking.standing, model, asking.catalogue.keys(item["venue"] for item in items)
        )
    return _answer(answer_id, asking, items=items)


@router.get("/recommendations/after", response_model=Recommendations, responses=documented(NotFoundError))
async def recommend_after(query: Annotated[AfterQuery, Query()], service: Serving) -> Response:
    """Where people go next from a venue. It needs no user and no model."""
    asking = await run_in_threadpool(ask_after, service, query, await service.states.read(query.user or "", query.time))
    return _answer(new_answer_id(), asking, items=_top_items(asking, query))


@router.get("/itineraries", response_model=Itinerary)
async def plan_itinerary(query: Annotated[ItineraryQuery, Query()], service: Serving) -> Response:
    """An ordered plan for a user who sets off at `time`. No stop repeats, and with `open` each is open on arrival."""
    asking = await ask(service, query.user, query)
    return _answer(new_answer_id(), asking, stops=await run_in_threadpool(plan_stops, asking, query))


def _top_items(asking: Asking, query: RecommendationQuery | AfterQuery) -> list[dict[str, Any]]:
    scored = asking.score(asking.question)
    return describe(
        asking.catalogue,
        asking.question,
        query,
        scored,
        *rank(asking.catalogue, asking.question, query, scored, query.k),
    )


def _answer(answer_id: str, asking: Asking, **listed: list[dict[str, Any]]) -> Response:
    body = {"id": answer_id, "model": asking.standing.view.version, "source": asking.source, **listed}
    return Response(to_json(body), media_type="application/json")
