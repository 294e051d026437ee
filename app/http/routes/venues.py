"""`/venues`."""

from fastapi import APIRouter, Response

from app.errors import NotFoundError, documented
from app.fields import Id, Page, PageSize, PathId, check_each
from app.http.dependencies import ServiceDep
from app.venues import store
from app.venues.schemas import NewVenue, StoredVenues, Venue, VenueBatch, VenueDetails

router = APIRouter(tags=["venues"])


@router.put("/venues/{id:path}", responses={201: {"model": Venue, "description": "The venue is new."}})
def put_venue(id: PathId, details: VenueDetails, response: Response, service: ServiceDep) -> Venue:
    """Create a venue, or replace all of it. It can be recommended at once, without retraining."""
    [venue], created = service.database.write(store.put, [dict(details, id=id)])
    response.status_code = 201 if created else 200
    return Venue.model_validate(venue)


@router.post("/venues/batch")
def put_venues(batch: VenueBatch, service: ServiceDep) -> StoredVenues:
    """Create or replace up to 10,000 venues. A bad row is rejected alone."""
    accepted, rejected = check_each(NewVenue, batch.venues)
    service.database.write(store.put, list(map(dict, accepted.values())))
    return StoredVenues(stored=len(accepted), rejected=rejected)


@router.get("/venues")
def list_venues(service: ServiceDep, cursor: Id | None = None, limit: PageSize = 100) -> Page[Venue]:
    """Venues in the order of their ids."""
    rows = service.database.read(store.page, cursor, limit + 1)
    return Page(
        items=[Venue.model_validate(row) for row in rows[:limit]], next=rows[limit - 1].id if rows[limit:] else None
    )


@router.get("/venues/{id:path}", responses=documented(NotFoundError))
def get_venue(id: PathId, service: ServiceDep) -> Venue:
    """One venue, active or not."""
    if row := service.database.read(store.find, [id]).get(id):
        return Venue.model_validate(row)
    raise store.unknown_venue(id, "id")
