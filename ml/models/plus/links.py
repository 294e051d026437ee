"""Reading the links between venues (transitions and co-visits) for a batch, and summing them onto its candidates."""

import numpy as np
import torch
from torch import Tensor

from ml.arrays import Array
from ml.features.crowd import LINKS, Links
from ml.kernels.compiling import for_any_types
from ml.models.plus.histories import at


def read_links(links: Links, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Return linked venues and weights [n, LINKS], with weight 0 past a row's own links."""
    entries = at(links.bounds, rows)[:, None] + torch.arange(LINKS, device=rows.device)
    return at(links.venue, entries), at(links.weight, entries) * (entries < at(links.bounds, rows + 1)[:, None])


def summed_onto(candidates: Tensor, owner: Tensor, linked: Tensor, weight: Tensor, venues: int) -> Tensor:
    """Sum the weights of links [m, l] onto candidates [n, c]. The sorted `owner` [m] gives each link's query."""
    if candidates.is_cuda:
        return summed_by_search(candidates, owner, linked, weight)
    rows, owners, targets, weights = (each.contiguous().numpy() for each in (candidates, owner, linked.int(), weight))
    return torch.from_numpy(_summed_by_table(rows, owners, targets, weights, np.zeros(venues, np.float32)))


def summed_by_search(candidates: Tensor, owner: Tensor, linked: Tensor, weight: Tensor) -> Tensor:
    rows = torch.arange(len(candidates), device=candidates.device)[:, None]
    keys, key_of = ((rows << 32) + candidates).unique(return_inverse=True)
    wanted = ((owner[:, None] << 32) + linked).flatten()
    place = torch.searchsorted(keys, wanted).clamp(max=len(keys) - 1)
    return at(
        weight.new_zeros(len(keys)).scatter_add_(0, place, weight.flatten() * (at(keys, place) == wanted)), key_of
    )


@for_any_types
def _summed_by_table(candidates: Array, owner: Array, linked: Array, weight: Array, by_venue: Array) -> Array:
    sums = np.empty(candidates.shape, np.float32)
    stop = 0
    for row in range(len(candidates)):
        start = stop
        while stop < len(owner) and owner[stop] == row:
            for link in range(linked.shape[1]):
                by_venue[linked[stop, link]] += weight[stop, link]
            stop += 1
        for column in range(candidates.shape[1]):
            sums[row, column] = by_venue[candidates[row, column]]
        for used in range(start, stop):
            for link in range(linked.shape[1]):
                by_venue[linked[used, link]] = 0
    return sums
