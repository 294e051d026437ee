"""The tree of place types that ships with CARA, as arrays indexed by a type's position."""

import gzip
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np

from ml.arrays import Array
from ml.places.kinds import KINDS

DATA = Path(__file__).parent / "data"

_MERCHANT_CODE = re.compile(r"mcc[\s:=/_-]*([0-9]{3,4})")
_SEPARATOR = re.compile(r"\s*[=:/]\s*")


@dataclass(frozen=True, eq=False)
class Tree:
    """Parents come before their children, and the roots are `group/KIND`."""

    ids: tuple[str, ...]
    index: Mapping[str, int]
    parent: Array  # -1 for a root
    kind: Array  # a position in KINDS
    errand: Array
    stay_minutes: Array
    radius_m: Array
    hours: Array  # [types, 24]: the chance that such a place is open, by local hour
    lineages: Mapping[str, tuple[str, ...]]
    aliases: Mapping[str, list[str]]
    merchant_codes: Mapping[str, str]
    served_at: Mapping[str, str]  # the place that a cuisine or diet implies
    countries: Mapping[str, list[str]]  # by language

    def lineage(self, id: str) -> tuple[str, ...]:
        """List a type and then its ancestors, up to its root."""
        return self.lineages[id]

    def under(self, ids: Iterable[str]) -> Array:
        """Mark these types and all below them."""
        wanted = set(ids)
        return np.array([not wanted.isdisjoint(self.lineages[id]) for id in self.ids])

    def is_facet(self, id: str) -> bool:
        """Tell whether a type describes a place without being one, as cuisines and diets do."""
        return id.startswith(("cuisine/", "diet/"))

    def kind_name(self, id: str) -> str:
        return self.lineages[id][-1].removeprefix("group/")

    def most_specific(self, ids: Iterable[str]) -> tuple[str, ...]:
        """Drop repeats, and the types that are ancestors of others, and keep the order."""
        distinct = dict.fromkeys(ids)
        ancestors = {ancestor for id in distinct for ancestor in self.lineages[id][1:]}
        return tuple(id for id in distinct if id not in ancestors)


def read_data(name: str) -> Any:
    return json.loads(gzip.decompress((DATA / f"{name}.json.gz").read_bytes()))


@cache
def tree() -> Tree:
    data = read_data("tree")
    rows = data["types"]
    index = {row["id"]: position for position, row in enumerate(rows)}
    lineages: dict[str, tuple[str, ...]] = {}
    for row in rows:
        lineages[row["id"]] = (row["id"], *lineages.get(row["parent"], ()))
    return Tree(
        ids=tuple(index),
        index=MappingProxyType(index),
        parent=_frozen([index.get(row["parent"], -1) for row in rows], np.int16),
        kind=_frozen([KINDS.index(lineages[id][-1].removeprefix("group/")) for id in index], np.uint8),
        errand=_frozen([row["errand"] for row in rows], bool),
        stay_minutes=_frozen([row["stay"] for row in rows], np.float32),
        radius_m=_frozen([row["radius"] for row in rows], np.float32),
        hours=_frozen([row["hours"] for row in rows], np.float32),
        lineages=MappingProxyType(lineages),
        aliases=MappingProxyType(data["aliases"]),
        merchant_codes=MappingProxyType(data["mcc"]),
        served_at=MappingProxyType({row["id"]: row["at"] for row in rows if row["at"]}),
        countries=MappingProxyType(dict(data["countries"])),
    )


def _frozen(values: list[Any], dtype: type) -> Array:
    array: Array = np.array(values, dtype)
    array.flags.writeable = False
    return array


def named_types(text: str) -> tuple[str, ...]:
    """Find the types that an id, a tag, an alias or a merchant category code names. An alias may name two."""
    types = tree()
    text = text.strip().lower()
    if code := _MERCHANT_CODE.fullmatch(text):
        coded = types.merchant_codes.get(code[1].zfill(4))
        return (coded,) if coded else ()
    id = _SEPARATOR.sub("/", text)
    return (id,) if id in types.index else tuple(types.aliases.get(id, ()))


def named_type(text: str) -> str | None:
    """Find the one type that an id, a tag, an alias or a code such as `mcc:5812` names."""
    return next(iter(named_types(text)), None)
