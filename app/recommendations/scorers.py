"""Choosing the scorer for a list, and reading what it needs from the database.

Each method returns the scorer and the name that the answer gives as its `source`.
"""

from starlette.concurrency import run_in_threadpool

from app.db.database import Database
from app.models.live import Snapshot
from app.recommendations.crowd import moves_from, shared_visitors
from app.recommendations.popularity import LiveCrowd
from app.venues import store as venue_store
from ml.recommend.privacy import visible
from ml.serving.after import AfterScorer, Moves
from ml.serving.scorer import Request, Scorer, WithFallback
from ml.serving.similar import SharedVisitors, SimilarScorer
from ml.serving.starter.scorer import StarterScorer
from ml.serving.starter.weeks import StarterWeeksScorer
from ml.serving.starter.weights import Starter


class Scorers:
    def __init__(self, database: Database, starter: Starter) -> None:
        self.database = database
        self.starter = starter
        self.crowd = LiveCrowd(database, starter.lifts)

    async def for_user(self, snapshot: Snapshot, request: Request, days: int | None) -> tuple[Scorer, str]:
        """Choose the scorer of the user's next visit or, with `days`, of any visit within that many days."""
        model = snapshot.scorer.for_weeks(days) if snapshot.scorer and days else snapshot.scorer
        if model and all(map(model.can_answer, (request, *request.companions))):
            return model, "model"
        catalogue = snapshot.catalogue
        crowd = self.crowd.cached(catalogue) or await run_in_threadpool(self.crowd.current, catalogue)
        starter = StarterWeeksScorer(self.starter, crowd, days) if days else StarterScorer(self.starter, crowd)
        if model:
            return WithFallback(model, starter), "model" if model.can_answer(request) else "fallback"
        return starter, "fallback"

    def after(self, snapshot: Snapshot, request: Request) -> tuple[Scorer, str]:
        catalogue = snapshot.catalogue
        # Where the visitors of a private venue go next is never revealed, whoever asks.
        is_private = catalogue.private[request.origin]
        moves = Moves() if is_private else self.database.read(moves_from, request, visible(catalogue, request.state))
        return AfterScorer(catalogue, self.crowd.current(catalogue).popularity, moves), "transitions"

    def similar(self, snapshot: Snapshot, request: Request) -> tuple[Scorer, str]:
        catalogue = snapshot.catalogue
        if catalogue.private[request.origin]:
            return SimilarScorer(catalogue, self.crowd.current(catalogue).popularity, SharedVisitors(), {}), "similar"
        shared = self.database.read(shared_visitors, request, len(catalogue))
        attributes = self.database.read(venue_store.get, str(catalogue.ids[request.origin]))["attributes"]
        return SimilarScorer(catalogue, self.crowd.current(catalogue).popularity, shared, attributes), "similar"
