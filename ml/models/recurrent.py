"""The skeleton of the recurrent networks: embed each check-in, run a cell, and score."""

from abc import abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ml.datasets.dataset import Dataset
from ml.models.network import Network, UserTable, VenueTable, dot
from ml.places.clock import CALENDAR_IDS, HOUR
from ml.places.geo import haversine_km
from ml.settings import TrainingSettings
from ml.training.timeline import QueryBatch, Timeline
from ml.training.windows import unroll


class Steps(NamedTuple):
    """Check-ins, real or proposed. The shapes broadcast against each other."""

    venue: Tensor  # [..., d]
    calendar: Tensor  # [..., 3]: hour, weekday and month
    gap: Tensor  # log1p of hours
    distance: Tensor  # log1p of kilometres


class Calendar(nn.Embedding):
    def __init__(self, size: int) -> None:
        super().__init__(CALENDAR_IDS, size)

    def forward(self, ids: Tensor) -> Tensor:
        return super().forward(ids.long()).sum(-2)


class Recurrent(Network):
    """A recurrent network. By default it scores a candidate as one more step of the cell, by equation 10."""

    recurrent = True
    cell: nn.Module

    def __init__(self, data: Dataset, settings: TrainingSettings) -> None:
        super().__init__(data, settings)
        self.user = UserTable(data, self.size)
        self.venue = VenueTable(data, self.size)

    @abstractmethod
    def prepare(self, steps: Steps) -> Tensor:
        """Compute the cell's inputs for these steps."""

    def unroll(self, timeline: Timeline, state: Tensor, rows: Tensor) -> Tensor:
        steps = Steps(
            self.venue(timeline.venue[rows]), timeline.calendar[rows], timeline.gap[rows], timeline.distance[rows]
        )
        return unroll(self.cell, state, self.prepare(steps))

    def scores(self, timeline: Timeline, queries: QueryBatch, state: Tensor, candidates: Tensor) -> Tensor:
        last = queries.stop[:, None] - 1
        km = haversine_km(
            timeline.lat[last],
            timeline.lon[last],
            timeline.venue_lat[candidates],
            timeline.venue_lon[candidates],
            torch,
        )
        distance = (km * (queries.stop > queries.start)[:, None]).log1p().float()
        steps = Steps(self.venue(candidates), queries.calendar[:, None], log_hours(queries)[:, None], distance)
        return dot(self.user(queries.user), self.cell(state[:, None], self.prepare(steps)))


def log_hours(queries: QueryBatch) -> Tensor:
    return (queries.gap / HOUR).log1p().float()
