"""Editing a catalogue's columns. Readers share them, so none is changed in place."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from ml.arrays import Array

Value = TypeVar("Value", bound=Hashable)


class Numbering(Generic[Value]):
    """Values that many venues share, each under a number. It only grows, so a lineage of catalogues shares one."""

    def __init__(self, zero: Value) -> None:
        self.values = [zero]
        self._numbers = {zero: 0}

    def numbers(self, values: Iterable[Value]) -> list[int]:
        numbered = []
        for value in values:
            if value not in self._numbers:
                self._numbers[value] = len(self.values)
                self.values.append(value)
            numbered.append(self._numbers[value])
        return numbered


def patched(column: Array, values: Any, size: int, index: Array) -> Array:
    """The very same column, if nothing in it changes."""
    values = np.asarray(values, column.dtype)
    known = column.shape[-1]
    if size == known and (column[..., index] == values).all():
        return column
    if column.ndim == 1 and size > known and index.min() >= known:
        result = _lengthened(column, size)
    else:
        result = np.empty((*column.shape[:-1], size), column.dtype)
        result[..., :known] = column
    result[..., index] = values
    return result


def _lengthened(column: Array, size: int) -> Array:
    """Into spare room past its end, which no reader of the shorter column can see. No other column is a view."""
    room = column.base
    if not isinstance(room, np.ndarray) or len(room) < size:
        room = np.empty(size + size // 8, column.dtype)
        room[: len(column)] = column
    return room[:size]


def interned(texts: Sequence[str | None]) -> list[str | None]:
    """Texts that repeat are kept once."""
    distinct: dict[str | None, str | None] = {}
    return [distinct.setdefault(text, text) for text in texts]


def ranked(ids: Array, known_ranks: Array) -> Array:
    """Each id's place in their order. Only those past the known ones are sorted."""
    known = len(known_ranks)
    if len(ids) == known:
        return known_ranks
    by_id = np.empty(known, np.intp)
    by_id[known_ranks] = np.arange(known)
    added = np.array(sorted(range(known, len(ids)), key=ids.__getitem__))
    by_id = np.insert(by_id, ids[:known].searchsorted(ids[added], sorter=by_id), added)
    ranks = np.empty(len(ids), np.int32)
    ranks[by_id] = np.arange(len(ids), dtype=np.int32)
    return ranks
