"""How alike two place types are, by how far down the tree their paths stay together."""

from functools import cache

import numpy as np
from scipy import sparse

from ml.arrays import Array
from ml.places.types.tree import tree

# Each step down the tree counts this many times as much as the one above it, so a shared root alone says little.
DEEPER = 2.0


@cache
def lineages() -> sparse.csr_array:
    """Return [types, types], with a 1 where the column is the row's type or one of its ancestors."""
    types = tree()
    pairs = [(at, types.index[ancestor]) for at, id_ in enumerate(types.ids) for ancestor in types.lineage(id_)]
    return sparse.csr_array((np.ones(len(pairs), np.float32), tuple(np.array(pairs).T)), shape=(len(types.ids),) * 2)


@cache
def depths() -> Array:
    """Count each type's ancestors."""
    return np.diff(lineages().indptr) - 1


@cache
def likeness() -> Array:
    """Return [types, types]: 1 for the same type, 0 across kinds, and the cosine of their weighted paths between.

    Sushi and ramen, both Japanese, come to about 0.5. Sushi and pizza, which are only both food, come to under 0.1.
    """
    return path_cosines((lineages() * path_weights()).tocsr())


def path_weights() -> Array:
    """Give what each type counts for in a path that leads through it."""
    # That nothing is known of two venues does not make them alike.
    return (np.sqrt(DEEPER ** depths()) * (np.array(tree().ids) != "group/other")).astype(np.float32)


def path_cosines(paths: sparse.csr_array) -> Array:
    """Compare every two rows of weighted paths, [types, types]."""
    shared = (paths @ paths.T).toarray()
    lengths = np.sqrt(np.maximum(shared.diagonal(), 1))
    return np.ascontiguousarray(shared / lengths / lengths[:, None], np.float32)
