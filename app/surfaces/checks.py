"""Checks of filters against the catalogue, which a schema cannot make: it does not know the attributes' types."""

from app.errors import InvalidError
from app.surfaces.schemas import SurfaceDefinition
from ml.catalogue.catalogue import Catalogue
from ml.catalogue.conditions import parse_filter
from ml.catalogue.index import VenueIndex
from ml.catalogue.matching import type_faults


def check_surface(catalogue: Catalogue, surface: SurfaceDefinition) -> None:
    require_fitting_types(catalogue.terms, surface.defaults.get("filter"), "parameters.filter")
    for at, boost in enumerate(surface.boosts):
        require_fitting_types(catalogue.terms, boost.filter, f"boosts.{at}.filter")


def require_fitting_types(terms: VenueIndex, text: str | None, field: str) -> None:
    if text and (faults := type_faults(parse_filter(text), terms)):
        raise InvalidError(faults[0], field)
