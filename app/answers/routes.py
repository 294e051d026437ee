"""`/admin/stats`."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.answers.stats import Stats, read_stats
from app.api.parts import ServiceDep

router = APIRouter(tags=["admin"])


@router.get("/admin/stats")
def get_stats(
    service: ServiceDep, days: Annotated[int, Query(ge=1, le=3_650, description="How far back, today included.")] = 35
) -> Stats:
    """How much is stored, what each surface showed, and how often a user's next check-in was in the list."""
    service.answers.flush_if_possible()
    catalogue = service.live.refresh().catalogue
    return service.database.snapshot(read_stats, days, int((catalogue.active & ~catalogue.private).sum()))
