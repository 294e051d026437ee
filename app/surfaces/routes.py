"""`/admin/surfaces`."""

from fastapi import APIRouter, Response

from app.api.fields import PathId
from app.api.parts import ServiceDep
from app.api.query import STRICT
from app.errors import ConflictError, NotFoundError, documented
from app.recommendations.steering import check_surface
from app.surfaces import store
from app.surfaces.schemas import NewSurface, Surface, Surfaces

router = APIRouter(tags=["admin"], dependencies=STRICT)


@router.put(
    "/admin/surfaces/{name:path}",
    responses={201: {"model": Surface, "description": "The surface is new."}, **documented(ConflictError)},
)
def put_surface(name: PathId, surface: NewSurface, response: Response, service: ServiceDep) -> Surface:
    """Create or replace a surface. Every replica uses it from its next request on."""
    check_surface(service.live.refresh().catalogue, surface)
    response.status_code = 201 if service.database.write(store.put, name, surface) else 200
    return Surface(**surface.model_dump() | {"name": name})


@router.get("/admin/surfaces")
def list_surfaces(service: ServiceDep) -> Surfaces:
    """Surfaces in the order of their names."""
    return Surfaces(items=service.database.read(store.by_name))


@router.get("/admin/surfaces/{name:path}", responses=documented(NotFoundError))
def get_surface(name: PathId, service: ServiceDep) -> Surface:
    """One surface."""
    return service.database.read(store.get, name)


@router.delete("/admin/surfaces/{name:path}", status_code=204, responses=documented(NotFoundError, ConflictError))
def delete_surface(name: PathId, service: ServiceDep) -> None:
    """Requests that name it get a 404 from then on."""
    service.database.write(store.remove, name)
