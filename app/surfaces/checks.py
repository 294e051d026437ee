"""Checks of filters against the catalogue, which a schema cannot make: it does not know the attributes' types."""

from app.errors import InvalidError
from app.surfaces.schemas import SurfaceDefinition
from ml.catalogue.catalogue import Catalogue
from ml.catalogue.conditions import Condition, parse_filter
from ml.catalogue.matching import type_faults

# A list's filters and boosts may take this many steps together, which is about 3 s.
MOST_STEPS = 3_000_000


def check_surface(catalogue: Catalogue, surface: SurfaceDefinition) -> None:
    require_fitting_types(catalogue, surface.defaults.get("filter"), "parameters.filter")
    for at, boost in enumerate(surface.boosts):
        require_fitting_types(catalogue, boost.filter, f"boosts.{at}.filter")
    require_affordable(catalogue, surface)


def require_fitting_types(catalogue: Catalogue, text: str | None, field: str) -> None:
    if text and (faults := type_faults(parse_filter(text), catalogue.terms)):
        raise InvalidError(faults[0], field)


def require_affordable(catalogue: Catalogue, surface: SurfaceDefinition, own: str | None = None) -> list[Condition]:
    """Return the filters of a surface, of its boosts and of the caller, unless together they are too much work."""
    texts = {"parameters.filter": surface.defaults.get("filter")}
    texts |= {f"boosts.{at}.filter": boost.filter for at, boost in enumerate(surface.boosts)}
    texts["filter"] = own
    conditions = []
    steps = 0.0
    for field, text in texts.items():
        if text:
            conditions.append(parse_filter(text))
            steps += catalogue.where.steps(conditions[-1])
            if steps > MOST_STEPS:
                raise InvalidError(
                    f"takes a list's filters and its surface's boosts past the limit of {MOST_STEPS:,} steps on this "
                    "catalogue: use fewer LIKE patterns that start with %, or search with `q`",
                    field,
                )
    return conditions
