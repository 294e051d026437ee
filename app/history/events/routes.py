"""`/events`."""

from fastapi import APIRouter, Response

from app.api.fields import Page, PageSize, PathId, StoredRows, Whose, check_each, microseconds
from app.api.paging import Cursor, before, following
from app.api.parts import DatabaseDep
from app.api.query import STRICT
from app.errors import ConflictError, NotFoundError, documented
from app.history.changes import HistoriesDep
from app.history.events import store
from app.history.events.schemas import Event, EventBatch, NewEvent
from app.history.rows import sole_user

router = APIRouter(tags=["events"], dependencies=STRICT)


@router.post(
    "/events",
    status_code=201,
    responses={
        200: {"model": Event, "description": "A duplicate: this is the stored one."},
        **documented(NotFoundError, ConflictError),
    },
)
def post_event(event: NewEvent, response: Response, histories: HistoriesDep) -> Event:
    """Store a click, save, order, rating or hide. It is not a visit, and it acts on the user's very next answer."""
    stored, is_new = histories.change(event.user, store.add_one, _as_row(event))
    response.status_code = 201 if is_new else 200
    # A merged guest is not told the id of the account that has the row.
    return Event.model_validate(stored._replace(user=event.user))


@router.post("/events/batch")
def post_events(batch: EventBatch, histories: HistoriesDep) -> StoredRows:
    """Store up to 10,000 events, in any order of time. A bad row is rejected alone."""
    accepted, rejected = check_each(NewEvent, batch.events)
    rows = [_as_row(event) for event in accepted.values()]
    added = histories.change(sole_user(rows), store.add, rows)
    return StoredRows.of(len(added.stored), len(added.duplicates), list(accepted), rejected, added.refused)


@router.get("/events")
def list_events(database: DatabaseDep, user: Whose = None, cursor: Cursor = None, limit: PageSize = 100) -> Page[Event]:
    """A user's events, newest first. Without `user`, everyone's, which reads the whole table."""
    rows = database.read(store.EVENTS.page, user, before(cursor), limit + 1)
    return Page(items=[Event.model_validate(row) for row in rows[:limit]], next=following(rows, limit))


@router.delete("/events/{id:path}", status_code=204, responses=documented(NotFoundError))
def delete_event(id: PathId, histories: HistoriesDep) -> None:
    """Erase an event. The user's answers become what they would have been without it."""
    histories.change(None, store.EVENTS.remove, id)


def _as_row(event: NewEvent) -> store.EventRow:
    time = None if event.time is None else microseconds(event.time)
    return store.EventRow(event.user, event.venue, event.type, event.value, time, event.id, event.answer)
