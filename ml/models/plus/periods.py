"""Counts of what all users do, kept for each period so that no training target sees the future."""

from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from ml.arrays import Array
from ml.datasets.dataset import Split
from ml.datasets.shards import Shards
from ml.features.crowd import Links
from ml.features.feature_set import FEATURES
from ml.models.plus.borrowing import Lender
from ml.models.plus.tables import CrowdTables
from ml.settings import Run
from ml.training.timeline import on

PERIODS = 12


class CountsByPeriod(CrowdTables):
    """One count at the start of each period of the training rows, and one at their end.

    A target sees only the count from before its own period: no row of its own, none from the future, and figures about
    as stale as a served model's.
    """

    def __init__(self, shards: Shards, folder: Path, device: torch.device, run: Run) -> None:
        self.split = shards.split
        self.run = run
        times = np.concatenate(shards.group.gather(next(shards.pasts()).time))
        super().__init__(shards, np.quantile(times, np.arange(PERIODS) / PERIODS), folder, run)
        self.description = on(device, self._description).view(-1, FEATURES.description_size)
        self.transitions, self.covisits = (
            Links(*(on(device, column) for column in links)) for links in self._links.values()
        )

    def offsets(self, split: Split) -> Array:
        """Return each row's offset into the tables: `offset + venue` indexes the counts from before that row."""
        # The first cut is the oldest check-in of a sample, so a few may come before it.
        period = (np.searchsorted(self.cuts, split.data.time, "right") - 1).clip(0)
        return np.where(split.held_out, PERIODS, period) * self.size

    def frozen_tables(self) -> dict[str, Array]:
        """Return the tables that a model version stores, with the starter's."""
        return super().frozen_tables() | self.lender.tables(Shards(self.split))

    @cached_property
    def lender(self) -> Lender:
        return Lender(self.venues, self.run)
