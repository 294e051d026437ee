"""Checks of filters against the catalogue, which a schema cannot make: it does not know the attributes' types."""

from app.errors import InvalidError
from app.surfaces.schemas import SurfaceDefinition
from ml.catalogue.catalogue import Catalogue
from ml.catalogue.conditions import parse_filter
from ml.catalogue.matching import type_faults
from ml.recommend.warnings import unknown_names


def check_surface(catalogue: Catalogue, surface: SurfaceDefinition) -> None:
    require_fitting_types(catalogue, surface.defaults.get("filter"), "parameters.filter")
    for at, boost in enumerate(surface.boosts):
        require_fitting_types(catalogue, boost.filter, f"boosts.{at}.filter")


def unknown_in_surface(catalogue: Catalogue, surface: SurfaceDefinition) -> list[str]:
    """Warn of the attributes and categories that no venue has. They are no error, since such venues may come later."""
    filters = [surface.defaults.get("filter"), *(boost.filter for boost in surface.boosts)]
    conditions = [parse_filter(text) for text in filters if text]
    return list(dict.fromkeys(unknown_names(catalogue, surface.defaults.get("category", ()), conditions)))


def require_fitting_types(catalogue: Catalogue, text: str | None, field: str) -> None:
    if text and (faults := type_faults(parse_filter(text), catalogue.terms)):
        raise InvalidError(faults[0], field)
