"""Step one: which venues may be listed. Every filter acts here, before anything is scored or shortlisted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ml.arrays import Array, mask_of
from ml.catalogue.areas import Box, in_box, in_disc
from ml.catalogue.catalogue import Catalogue
from ml.catalogue.conditions import Condition
from ml.places.kinds import KINDS
from ml.recommend.privacy import visible_to_all
from ml.serving.scorer import Request


@dataclass(frozen=True)
class Filters:
    mode: str = "all"
    # Ids. None stands for the whole catalogue.
    among: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    kinds: Sequence[str] = ()
    place_types: tuple[str, ...] = ()
    errands: bool = True
    categories: Sequence[str] = ()
    exclude_categories: Sequence[str] = ()
    conditions: Sequence[Condition] = ()
    # Masks of the venues that match a search, best matches first. None stands for no search.
    matches: Sequence[Array] | None = None
    box: Box | None = None
    radius_km: float | None = None
    open: bool = False
    # Whether the mode "new" also drops the venues that the user says they like, and so must know already.
    likes_are_known: bool = False


def select(catalogue: Catalogue, request: Request, filters: Filters) -> Array:
    """A mask over the catalogue."""
    return list(narrow(catalogue, request, filters))[-1][1]


def narrow(catalogue: Catalogue, request: Request, filters: Filters) -> Iterator[tuple[str, Array]]:
    """After each filter: its name in the HTTP contract, and the mask so far, which the next one may change."""
    size = len(catalogue)
    eligible = visible_to_all(catalogue, request)
    eligible &= catalogue.active
    if request.origin is not None:
        eligible[request.origin] = False
    everyone = (request, *request.companions)
    yield "", eligible
    if hidden := [venue for each in everyone for venue in each.preferences.hidden]:
        eligible[hidden] = False
        yield "hide", eligible
    if filters.among is not None:
        eligible &= mask_of(catalogue.indices(filters.among), size)
        yield "venues", eligible
    if filters.kinds:
        bits = np.uint16(sum(1 << KINDS.index(kind) for kind in set(filters.kinds)))
        eligible &= (bits >> catalogue.kind & 1).astype(bool)
        yield "kind", eligible
    if filters.place_types:
        eligible &= catalogue.of_types(filters.place_types)
        yield "place_type", eligible
    if not filters.errands:
        eligible &= ~catalogue.is_errand
        yield "errands", eligible
    if filters.categories:
        eligible &= catalogue.terms.of_categories(filters.categories)
        yield "category", eligible
    if filters.exclude_categories:
        eligible &= ~catalogue.terms.of_categories(filters.exclude_categories)
        yield "exclude_category", eligible
    for condition in filters.conditions:
        eligible &= catalogue.where(condition)
        yield "filter", eligible
    if filters.matches is not None:
        eligible &= reduce(np.logical_or, filters.matches) if filters.matches else np.zeros(size, bool)
        yield "q", eligible
    if filters.mode == "new":
        for each in everyone:
            eligible[each.state.visited] = False
            if filters.likes_are_known:
                eligible[list(each.preferences.signals.get("like", ()))] = False
        yield "mode", eligible
    elif filters.mode == "known":
        eligible &= mask_of(request.state.visited, size)
        yield "mode", eligible
    if filters.exclude:
        eligible[catalogue.indices(filters.exclude)] = False
        yield "exclude", eligible

    # The dearer tests come last, and see only what is left.
    if filters.box:
        eligible = mask_of(in_box(catalogue, filters.box, eligible), size)
        yield "bbox", eligible
    if filters.radius_km and request.position:
        eligible = mask_of(in_disc(catalogue, request.position, filters.radius_km, eligible), size)
        yield "radius_km", eligible
    if filters.open:
        _drop_closed(catalogue, eligible, request.time)
        yield "open", eligible


def _drop_closed(catalogue: Catalogue, eligible: Array, time: float) -> None:
    venues = (eligible & (catalogue.schedule > 0)).nonzero()[0]
    schedule = catalogue.schedule[venues]
    used = np.bincount(schedule).nonzero()[0]
    closed = used[np.array([state is False for state in catalogue.is_open(used.tolist(), time)], bool)]
    eligible[venues[mask_of(closed, len(catalogue.schedules.values))[schedule]]] = False


def skipped(catalogue: Catalogue, request: Request, ids: Sequence[str], eligible: Array) -> list[dict[str, str]]:
    """List those of the ids that are not in the mask from `select`, each with its reason."""
    tests = {
        "private": visible_to_all(catalogue, request),
        "inactive": catalogue.active,
        "filtered": eligible,
    }
    found = []
    for id_ in dict.fromkeys(ids):
        index = catalogue.indices([id_])
        failed = [reason for reason, passes in tests.items() if not passes[index[0]]] if index else ["unknown"]
        if failed:
            found.append({"venue": id_, "reason": failed[0]})
    return found
