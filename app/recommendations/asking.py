"""From a request to a question, and to what will score it. All of a recommendation's I/O is here."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from starlette.concurrency import run_in_threadpool

from app.recommendations.schemas import Filters
from app.service import Service
from app.state.states import Standing
from app.venues.catalogue import Catalogue
from ml.data.clock import utc_offset
from ml.data.dataset import category_key
from ml.serving.fallback import score_fallback
from ml.serving.scorer import Question, Scored


@dataclass(frozen=True)
class Asking:
    standing: Standing
    question: Question
    score: Callable[[Question], Scored]
    source: str

    @property
    def catalogue(self) -> Catalogue:
        return self.standing.view.catalogue


async def ask(service: Service, user: str, filters: Filters) -> Asking:
    position = filters.position()
    standing = await service.states.read(user, filters.time)
    view = standing.view
    state = standing.state
    when = max(time.time(), state.last_time) if filters.time is None else filters.time
    question = Question(
        user=None if standing.user_key is None else str(standing.user_key),
        state=state,
        time=when,
        offset=utc_offset(view.catalogue.zone_of(position, state.recent), when),
        given_position=position,
        categories=wanted_categories(view.catalogue, filters),
    )
    if view.scorer and view.scorer.can_answer(question):
        return Asking(standing, question, view.scorer.score, "model")
    popularity = await run_in_threadpool(service.popularity.current)
    return Asking(standing, question, partial(score_fallback, view.catalogue, popularity), "fallback")


def wanted_categories(catalogue: Catalogue, filters: Filters) -> tuple[int, ...]:
    indices = {catalogue.categories.index(category_key(name)) for name in filters.category}
    return tuple(sorted(indices - {catalogue.categories.unknown}))
