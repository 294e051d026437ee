"""`/recommendations` and `/itineraries`."""

from fastapi import APIRouter, Request, Response
from pydantic_core import to_json

from app.errors import ConflictError, NotFoundError, documented
from app.http.dependencies import service_of
from app.http.query import described, parse_query
from app.recommendations.queries import AfterQuery, ItineraryQuery, RecommendationQuery
from app.recommendations.schemas import Itinerary, Recommendations
from app.recommendations.service import Answer

# The HTTP server itself refuses such a request, so it alone is not in the usual shape.
_URL_TOO_LONG = {"description": "The URL is over 64 KiB.", "content": {"text/plain": {"schema": {"type": "string"}}}}
router = APIRouter(tags=["recommendations"], responses={400: _URL_TOO_LONG, **documented(NotFoundError, ConflictError)})


@router.get("/recommendations", response_model=Recommendations, openapi_extra=described(RecommendationQuery))
async def recommend(request: Request) -> Response:
    """The top venues for a user, a time and a place."""
    return _json(await service_of(request).recommendations.for_user(parse_query(request, RecommendationQuery)))


@router.get("/recommendations/after", response_model=Recommendations, openapi_extra=described(AfterQuery))
async def recommend_after(request: Request) -> Response:
    """Where people go next from a venue. It needs no user and no model."""
    return _json(await service_of(request).recommendations.after(parse_query(request, AfterQuery)))


@router.get("/itineraries", response_model=Itinerary, openapi_extra=described(ItineraryQuery))
async def plan_itinerary(request: Request) -> Response:
    """An ordered plan for a user who sets off at `time`. No stop repeats, and with `open` each is open on arrival."""
    return _json(await service_of(request).recommendations.itinerary(parse_query(request, ItineraryQuery)))


def _json(answer: Answer) -> Response:
    return Response(to_json(answer), media_type="application/json")
