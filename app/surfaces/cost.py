"""The limit on the work of a list's filters and boosts, which depends on the catalogue."""

from app.errors import InvalidError
from app.surfaces.schemas import SurfaceDefinition
from ml.catalogue.catalogue import Catalogue
from ml.catalogue.conditions import Condition, parse_filter

# This is about 3 s of computing.
MOST_STEPS = 3_000_000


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
