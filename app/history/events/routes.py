"""`/events`."""

from fastapi import APIRouter, Response

from app.api.fields import Page, PageSize, PathId, StoredRows, Whose, check_each, microseconds
from app.api.paging import Cursor, before, following
from app.api.parts import ServiceDep
from app.api.query import STRICT
from app.errors import ConflictError, NotFoundError, documented
from app.history.events import store
from app.history.events.schemas import Event, EventBatch, NewEvent
from app.history.state.states import Change
from app.users.store import sole_user

router = APIRouter(tags=["events"], dependencies=STRICT)


@router.post(
    "/events",
    status_code=201,
    responses={
        200: {"model": Event, "description": "A duplicate: this is the stored one."},
        **documented(NotFoundError, ConflictError),
    },
)
def post_event(event: NewEvent, response: Response, service: ServiceDep) -> Event:
    """Store a click, save, order, rating or hide. It is not a visit, and it acts on the user's very next answer."""
    added, stored = service.database.write_for(event.user, store.add_one, _as_row(event))
    service.states.follow([Change(user, []) for user in added.users])
    response.status_code = 201 if added.stored else 200
    return Event.model_validate(stored)


@router.post("/events/batch")
def post_events(batch: EventBatch, service: ServiceDep) -> StoredRows:
    """Store up to 10,000 events, in any order of time. A bad row is rejected alone."""
    accepted, rejected = check_each(NewEvent, batch.events)
    added = service.database.write_for(
        sole_user(accepted.values()), store.add, [_as_row(event) for event in accepted.values()]
    )
    service.states.follow([Change(user, []) for user in added.users])
    return StoredRows.of(len(added.stored), len(added.duplicates), list(accepted), rejected, added.refused)


@router.get("/events")
def list_events(service: ServiceDep, user: Whose = None, cursor: Cursor = None, limit: PageSize = 100) -> Page[Event]:
    """A user's events, newest first. Without `user`, everyone's, which reads the whole table."""
    rows = service.database.read(store.page, user, before(cursor), limit + 1)
    return Page(items=[Event.model_validate(row) for row in rows[:limit]], next=following(rows, limit))


@router.delete("/events/{id:path}", status_code=204, responses=documented(NotFoundError))
def delete_event(id: PathId, service: ServiceDep) -> None:
    """Erase an event. The user's answers become what they would have been without it."""
    service.database.write(store.remove, id)


def _as_row(event: NewEvent) -> store.EventRow:
    time = None if event.time is None else microseconds(event.time)
    return store.EventRow(event.user, event.venue, event.type, event.value, time, event.id, event.answer)
