"""`/users`."""

from fastapi import APIRouter

from app.errors import InvalidError, NotFoundError, documented
from app.fields import Id, Page, PageSize, PathId
from app.http.dependencies import ServiceDep
from app.http.query import Warnings
from app.users import store
from app.users.schemas import Merge, User

router = APIRouter(tags=["users"])


@router.get("/users")
def list_users(service: ServiceDep, warnings: Warnings, cursor: Id | None = None, limit: PageSize = 100) -> Page[User]:
    """Users in the order of their ids."""
    rows = service.database.read(store.page, cursor, limit + 1)
    return Page(
        items=[User.model_validate(row) for row in rows[:limit]],
        next=rows[limit - 1].id if rows[limit:] else None,
        warnings=warnings,
    )


@router.get("/users/{id:path}", responses=documented(NotFoundError))
def get_user(id: PathId, service: ServiceDep) -> User:
    """A summary of a user's history."""
    return User.model_validate(service.database.read(store.summary, id))


@router.delete("/users/{id:path}", status_code=204, responses=documented(NotFoundError))
def delete_user(id: PathId, service: ServiceDep) -> None:
    """Erase a user's check-ins, cached state and logged answers. If the id checks in again, it starts clean."""
    service.answers.flush()
    key = service.database.write(store.remove, id)
    if key is None:
        raise store.unknown_user(id)
    service.cache.drop([key])


@router.post("/users/{id:path}/merge", responses=documented(NotFoundError))
def merge_user(id: PathId, merge: Merge, service: ServiceDep) -> User:
    """Move a guest's history into an account, and erase the guest. Visits that both have are kept once."""
    if merge.into == id:
        raise InvalidError("must be another user than the one being merged", "into")
    service.answers.flush()
    keys, account = service.database.write(store.merge, id, merge.into)
    service.cache.drop(keys)
    return User.model_validate(account)
