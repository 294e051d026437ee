"""The crowd as each training target may know it."""

import numpy as np
import torch
from torch import Tensor

from ml.data.dataset import Split
from ml.models.plus.crowd import Crowd
from ml.models.plus.histories import at
from ml.training.timeline import on

import os
PERIODS = int(os.environ.get("PERIODS", 12))
FILTER_BITS = 2_048


class Crowds:
    """One count at the start of each period of the learnt rows, and one at their end.

    A target sees only the count from before its own period: no row of its own, none from the future, and figures about
    as stale as a served model's.
    """

    def __init__(self, split: Split, device: torch.device) -> None:
        learnt = split.learnt
        cuts, size = np.quantile(learnt.time, np.arange(PERIODS) / PERIODS), len(learnt.venues) + 1
        period = np.where(split.held_out, PERIODS, np.searchsorted(cuts, split.data.time, "right") - 1)
        # Row `offset[target] + venue` of a table is that venue as that target may know it.
        self.offset, self.final_offset = on(device, period * size), PERIODS * size
        self.final = Crowd.of(learnt)
        tables = [on(device, table).repeat(PERIODS + 1, 1) for table in vars(self.final).values()]
        for start, cut in zip(range(0, self.final_offset, size), cuts, strict=True):
            for table, counted in zip(tables, vars(Crowd.of(learnt.select(learnt.time < cut))).values(), strict=True):
                table[start : start + size] = on(device, counted)
        self.description, self.next_venue, self.next_weight, self.covisited_venue, self.covisited_weight = tables


def summed_onto(candidates: Tensor, owner: Tensor, linked: Tensor, weight: Tensor) -> Tensor:
    """For each candidate [n, c], the total weight of the links [m, l] that point to it from its own row, `owner` [m]."""
    rows = torch.arange(len(candidates), device=candidates.device)[:, None]
    # A Bloom filter a row spares the search for the many links that point to no candidate.
    present = torch.zeros(len(candidates), FILTER_BITS, dtype=torch.bool, device=rows.device)
    present.scatter_(1, candidates & (FILTER_BITS - 1), True)
    maybe = at(present.flatten(), (linked & (FILTER_BITS - 1)) + (owner * FILTER_BITS).int()[:, None]).flatten().nonzero()[:, 0]
    wanted = (at(owner, maybe // linked.shape[1]) << 32) + at(linked.flatten(), maybe)

    keys, key_of = ((rows << 32) + candidates).unique(return_inverse=True)
    place = torch.searchsorted(keys, wanted).clamp(max=len(keys) - 1)
    return at(weight.new_zeros(len(keys)).scatter_add_(0, place, at(weight.flatten(), maybe) * (at(keys, place) == wanted)), key_of)
