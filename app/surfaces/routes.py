"""`/admin/surfaces`."""

from fastapi import APIRouter, Response

from app.api.fields import PathId
from app.api.parts import DatabaseDep
from app.api.query import STRICT
from app.errors import ConflictError, NotFoundError, documented
from app.surfaces import store
from app.surfaces.checks import check_surface
from app.surfaces.schemas import NewSurface, Surface, Surfaces
from app.venues.edition import EditionDep

router = APIRouter(tags=["admin"], dependencies=STRICT)


@router.put(
    "/admin/surfaces/{name:path}",
    responses={201: {"model": Surface, "description": "The surface is new."}, **documented(ConflictError)},
)
def put_surface(
    name: PathId, surface: NewSurface, response: Response, database: DatabaseDep, edition: EditionDep
) -> Surface:
    """Create or replace a surface. Every replica uses it from its next request on."""
    check_surface(edition.catalogue(), surface)
    response.status_code = 201 if database.write(store.put, name, surface) else 200
    return Surface(**surface.model_dump() | {"name": name})


@router.get("/admin/surfaces")
def list_surfaces(database: DatabaseDep) -> Surfaces:
    """Surfaces in the order of their names."""
    return Surfaces(items=database.read(store.by_name))


@router.get("/admin/surfaces/{name:path}", responses=documented(NotFoundError))
def get_surface(name: PathId, database: DatabaseDep) -> Surface:
    """One surface."""
    return database.read(store.get, name)


@router.delete("/admin/surfaces/{name:path}", status_code=204, responses=documented(NotFoundError, ConflictError))
def delete_surface(name: PathId, database: DatabaseDep) -> None:
    """Delete a surface. Requests that name it get a 404 from then on."""
    database.write(store.remove, name)
