"""The one place where a caller's id becomes an array's index."""

from collections.abc import Iterable

import numpy as np

from ml.arrays import Array


class Vocabulary:
    """Distinct ids in a fixed order. An id that is not among them gets `unknown`, one past the last index."""

    def __init__(self, ids: Iterable[str]) -> None:
        self.ids = list(dict.fromkeys(ids))
        self.unknown = len(self.ids)
        self._indices = {id_: index for index, id_ in enumerate(self.ids)}

    def __len__(self) -> int:
        return len(self.ids)

    def index(self, id_: str | None) -> int:
        return self.unknown if id_ is None else self._indices.get(id_, self.unknown)

    def at(self, indices: Array) -> "Vocabulary":
        return Vocabulary(self.ids[index] for index in indices.tolist())

    def indices(self, ids: Iterable[str | None]) -> Array:
        return np.fromiter(map(self.index, ids), np.int64)
