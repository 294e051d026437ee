"""The copy of the starter that a version of `cara-plus` carries, with the crowd as it was at training.

The version holds the starter's weights, and all that they read of the tree of place types, so a later release can ship
others without changing its answers. Only each venue's own types, rating and hours come from the catalogue of the day.
"""

from collections.abc import Mapping
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.kernels import starter as kernels
from ml.places.types.tree import tree
from ml.serving.ratings import rating_logits
from ml.serving.scorer import Request
from ml.serving.starter.crowd import Crowd
from ml.serving.starter.first_visits import FirstVisits
from ml.serving.starter.situation import Situation
from ml.serving.starter.travel import Travel
from ml.serving.starter.weights import Head
from ml.serving.state import UserState

PREFIX = "starter."
# A rating counts half as much once a venue has this many visitors, because their visits already show what it says.
RATING_VISITORS = 20
_THIS_MONTH = kernels.KNOWN_FEATURES.index("this_month")


class Borrowed:
    """Holds the tensors that `ml.models.plus.borrowing` makes. Tables by venue end in a row for an unknown one."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        own = {name.removeprefix(PREFIX): values for name, values in weights.items() if name.startswith(PREFIX)}
        self.new, self.known = (Head(*(own[f"{head}.{part}"] for part in Head._fields)) for head in ("new", "known"))
        self.exploring = own["exploring"]
        self.tables = own
        self.likeness = _likeness(own["types.parent"].astype(np.int32).tobytes(), own["types.weight"].tobytes())
        stored = {id_: at for at, id_ in enumerate(own["types.ids"].tobytes().decode().split("\n"))}
        # A type that has joined the tree since takes after its nearest ancestor.
        lineages = ((*tree().lineage(id_), "group/other") for id_ in tree().ids)
        self.type_index = np.array([next(stored[id_] for id_ in ids if id_ in stored) for ids in lineages], np.int32)


class FrozenCrowd(Crowd):
    """Answers the starter's questions about the crowd from a version's tables, for one edition of the catalogue."""

    def __init__(
        self, borrowed: Borrowed, catalogue: Catalogue, index: Array, earlier: "FrozenCrowd | None" = None
    ) -> None:
        """`index` maps the catalogue's venues to the model's. An `earlier` crowd with that index lends its counts."""
        tables = borrowed.tables
        self.borrowed = borrowed
        self.catalogue = catalogue
        self.index = index
        self.travel = Travel(tables["travel.curves"], tables["travel.farther"])
        self.first_visit_share, self.size = tables["habits"].tolist()
        # The starter would add ratings in full. Here they come from `faded_ratings`.
        self.ratings = None
        same = earlier if earlier and earlier.index is index else None
        self.visitors = same.visitors if same else tables["visitors"][index]
        self._by_type = same._by_type if same else {}
        self._own_hours = same._own_hours if same else {}
        self.table = kernels.Venues(
            np.ascontiguousarray(catalogue.points),
            catalogue.category,
            borrowed.type_index.take(catalogue.lead_type),
            borrowed.type_index.take(catalogue.main_type),
            (catalogue.schedule == 0).astype(np.float32),
            same.table.counts if same else tables["counts"].take(index, 1).astype(np.float32),
        )

    def by_type(self, hour: int | None, kind_before: int | None) -> Array:
        if (hour, kind_before) not in self._by_type:
            tables = self.borrowed.tables
            table = np.zeros((len(tables["types.appeal"]), 4), np.float32)
            table[:, 0] = tables["types.appeal"]
            if hour is not None:
                table[:, 1:3] = tables["types.hours"][hour]
            if kind_before is not None:
                table[:, 3] = tables["types.after"][kind_before]
            self._by_type[hour, kind_before] = table
        return self._by_type[hour, kind_before]

    def own_hour(self, hour: int | None) -> Array:
        if hour not in self._own_hours:
            tables = self.borrowed.tables
            lift = np.zeros(len(tables["visitors"]), np.float32)
            if hour is not None:
                lift[tables["visitors"] > 0] = tables["own_hours"][hour]
            self._own_hours[hour] = lift[self.index]
        return self._own_hours[hour]

    @cached_property
    def faded_ratings(self) -> tuple[Array, Array] | None:
        """Give each venue's logit for its ratings and the part that is for their stars, or None if none is rated."""
        if not (self.catalogue.rating.any() or self.catalogue.rating_count.any()):
            return None
        quality, fame = rating_logits(self.catalogue)
        return ((quality + fame) * (RATING_VISITORS / (RATING_VISITORS + self.visitors))).astype(np.float32), quality

    def lasting_logits(self, visits: Array, time: float, venues: Array) -> Array:
        """Score venues as first visits at no particular moment, against the mean of the venues in `visits`."""
        own = np.unique(visits["venue"]).astype(np.int64)
        state = UserState(np.empty(0, np.float32), np.ascontiguousarray(visits), own)
        situation = FrozenSituation(self, Request(None, state, time, 0), timed=False)
        logits = FirstVisits(self.borrowed.new, situation, np.concatenate([own, venues])).logits
        return logits[len(own) :] - logits[: len(own)].mean()


class FrozenSituation(Situation):
    """Reads the user's taste by the likeness of types in the version's own tree."""

    crowd: FrozenCrowd

    @cached_property
    def taste(self) -> kernels.Taste:
        crowd = self.crowd
        weights = np.exp(self.known[_THIS_MONTH]) if len(self.visited) else np.empty(0, np.float32)
        categories = len(crowd.catalogue.categories) + 1
        return kernels.read_taste(crowd.table, self.visited, weights, crowd.borrowed.likeness, categories)


@lru_cache(2)
def _likeness(parents: bytes, weights: bytes) -> Array:
    """Return the cosines of the types' weighted paths. Versions with the same tree share the result."""
    parent = np.frombuffer(parents, np.int32).tolist()
    paths: list[list[int]] = []
    for at, above in enumerate(parent):
        paths.append([at, *(paths[above] if above >= 0 else ())])
    row, column = np.repeat(np.arange(len(paths)), list(map(len, paths))), np.concatenate(paths)
    weighted = sparse.csr_array((np.frombuffer(weights, np.float32)[column], (row, column)))
    shared = (weighted @ weighted.T).toarray()
    lengths = np.sqrt(np.maximum(shared.diagonal(), 1))
    return np.ascontiguousarray(shared / lengths / lengths[:, None], np.float32)
