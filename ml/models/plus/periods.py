"""The crowd as each training target may know it."""

import numpy as np
import torch
from torch import Tensor

from ml.data.dataset import Split
from ml.features.crowd import LINKS, CrowdCounts, Links
from ml.models.plus.histories import at
from ml.training.timeline import on

PERIODS = 12
FILTER_BITS = 2_048


class CountsByPeriod:
    """One count at the start of each period of the learnt rows, and one at their end.

    A target sees only the count from before its own period: no row of its own, none from the future, and figures about
    as stale as a served model's.
    """

    def __init__(self, split: Split, device: torch.device) -> None:
        train = split.train
        cuts = np.quantile(train.time, np.arange(PERIODS) / PERIODS)
        size = len(train.venues) + 1
        period = np.where(split.held_out, PERIODS, np.searchsorted(cuts, split.data.time, "right") - 1)
        # Row `offset[target] + venue` of a table is that venue as that target may know it.
        self.offset = on(device, period * size)
        self.final_offset = PERIODS * size
        self.final = CrowdCounts.of(train)
        crowds = [*(CrowdCounts.of(train.select(train.time < cut)) for cut in cuts), self.final]
        self.description = on(device, np.concatenate([crowd.description for crowd in crowds]))
        self.transitions = _stacked([crowd.transitions for crowd in crowds], device)
        self.covisits = _stacked([crowd.covisits for crowd in crowds], device)


def _stacked(periods: list[Links], device: torch.device) -> Links:
    bounds = np.cumsum(np.concatenate([[0], *(np.diff(links.bounds) for links in periods)]))
    venue, weight = (np.concatenate([links[column][:-LINKS] for links in periods]) for column in (1, 2))
    return Links(on(device, bounds), on(device, np.pad(venue, (0, LINKS))), on(device, np.pad(weight, (0, LINKS))))


def read_links(links: Links, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Venues and weights [n, LINKS], with weight 0 past a row's own links."""
    entries = at(links.bounds, rows)[:, None] + torch.arange(LINKS, device=rows.device)
    return at(links.venue, entries), at(links.weight, entries) * (entries < at(links.bounds, rows + 1)[:, None])


def summed_onto(candidates: Tensor, owner: Tensor, linked: Tensor, weight: Tensor) -> Tensor:
    """For each candidate [n, c], the total weight of the links [m, l] to it. `owner` [m] gives their rows."""
    rows = torch.arange(len(candidates), device=candidates.device)[:, None]
    # A Bloom filter a row spares the search for the many links that point to no candidate.
    present = torch.zeros(len(candidates), FILTER_BITS, dtype=torch.bool, device=rows.device)
    present.scatter_(1, candidates & (FILTER_BITS - 1), True)
    maybe = (
        at(present.flatten(), (linked & (FILTER_BITS - 1)) + (owner * FILTER_BITS).int()[:, None])
        .flatten()
        .nonzero()[:, 0]
    )
    wanted = (at(owner, maybe // linked.shape[1]) << 32) + at(linked.flatten(), maybe)

    keys, key_of = ((rows << 32) + candidates).unique(return_inverse=True)
    place = torch.searchsorted(keys, wanted).clamp(max=len(keys) - 1)
    return at(
        weight.new_zeros(len(keys)).scatter_add_(0, place, at(weight.flatten(), maybe) * (at(keys, place) == wanted)),
        key_of,
    )
