"""Sorts of venue: those that have the same types, and so the same features of type at any moment."""

import numpy as np

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.kernels.starter_types import APPEAL, FOLLOWS, SORT_FEATURES, TYPE_HOUR, TYPICALLY_OPEN
from ml.places.types.tree import tree
from ml.serving.starter import type_lifts

# A venue that states its own hours is marked down by no more than this for keeping others than its type's.
LOWEST_STATED_LIFT = -1.0


class Sorts:
    def __init__(self, catalogue: Catalogue) -> None:
        size = len(tree().ids)
        keys = (catalogue.lead_type.astype(np.int32) * size + catalogue.main_type) * 2 + ~catalogue.has_hours
        distinct, of_venue = np.unique(keys, return_inverse=True)
        self.of_venue = of_venue.astype(np.int32)
        self._hours_unknown = (distinct % 2).astype(bool)
        self._lead, self._main = np.divmod(distinct // 2, size)

    def features(self, log_lifts: Array, typical_hours: Array, hour: int | None, kind_before: int | None) -> Array:
        """Return `Moment.by_sort`. A cuisine and the place that serves it count half each."""
        table = np.zeros((len(self._lead), SORT_FEATURES), np.float32)
        table[:, APPEAL] = self._mean(log_lifts[:, type_lifts.APPEAL])
        if hour is not None:
            lift = self._mean(log_lifts[:, type_lifts.HOURS.start + hour])
            table[:, TYPE_HOUR] = np.where(self._hours_unknown, lift, np.maximum(lift, LOWEST_STATED_LIFT))
            is_open = self._mean(typical_hours[:, hour])
            table[:, TYPICALLY_OPEN] = self._hours_unknown * 0.5 * np.log(is_open + type_lifts.OPEN_ANYWAY)
        if kind_before is not None:
            table[:, FOLLOWS] = self._mean(log_lifts[:, type_lifts.AFTER.start + kind_before])
        return table

    def _mean(self, by_type: Array) -> Array:
        return (by_type[self._lead] + by_type[self._main]) / 2
