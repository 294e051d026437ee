"""Step one: which venues may be listed. Every filter acts here, before anything is scored or shortlisted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml.arrays import Array, mask_of
from ml.catalogue.catalogue import Catalogue
from ml.data.dataset import category_key
from ml.serving.scorer import Request


@dataclass(frozen=True)
class Filters:
    mode: str = "all"
    categories: Sequence[str] = ()
    exclude: Sequence[str] = ()
    radius_km: float | None = None
    open: bool = False


def select(catalogue: Catalogue, request: Request, filters: Filters) -> Array:
    """A mask over the catalogue."""
    eligible = catalogue.active.copy()
    visited = request.state.visited
    if request.origin is not None:
        eligible[request.origin] = False
    if filters.mode == "new":
        eligible[visited] = False
    elif filters.mode == "known":
        eligible &= mask_of(visited, len(catalogue))
    if filters.categories:
        wanted = mask_of(
            catalogue.categories.indices(map(category_key, filters.categories)), len(catalogue.categories) + 1
        )
        wanted[-1] = False
        eligible &= wanted[catalogue.category]
    if filters.exclude:
        eligible[catalogue.indices(filters.exclude)] = False
    # The dearer tests come last, and see only what is left.
    if filters.radius_km and request.position:
        eligible = mask_of(catalogue.within(request.position, filters.radius_km, eligible), len(catalogue))
    if filters.open:
        eligible[_closed(catalogue, eligible.nonzero()[0], request.time)] = False
    return eligible


def _closed(catalogue: Catalogue, venues: Array, time: float) -> Array:
    schedule = catalogue.schedule[venues]
    used = np.bincount(schedule).nonzero()[0]
    closed = used[np.array([state is False for state in catalogue.is_open(used.tolist(), time)], bool)]
    return venues[mask_of(closed, len(catalogue.schedules))[schedule]]
