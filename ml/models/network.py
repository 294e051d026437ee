"""The base class of the networks in the CARA paper."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from ml.datasets.dataset import Dataset
from ml.settings import TrainingSettings
from ml.training.timeline import QueryBatch, Timeline

# From this size on, a step touches only the rows that its batch used.
SPARSE_ROWS = 50_000
INITIAL_SPREAD = 0.01


class UserTable(nn.Embedding):
    """User embeddings, with a last row for an unknown user. Users with no training rows get the mean vector."""

    def __init__(self, data: Dataset, size: int) -> None:
        super().__init__(len(data.users) + 1, size, sparse=len(data.users) >= SPARSE_ROWS)


class VenueTable(nn.Embedding):
    """Venue embeddings, with a last row for an unknown venue. Venues with no training rows get zeros."""

    def __init__(self, data: Dataset, size: int) -> None:
        super().__init__(len(data.venues) + 1, size, sparse=len(data.venues) >= SPARSE_ROWS)


class Network(nn.Module, ABC):
    # Whether `unroll` carries a state along the history.
    recurrent: ClassVar[bool] = False

    def __init__(self, data: Dataset, settings: TrainingSettings) -> None:
        super().__init__()
        self.size = settings.dimensions

    def initialise(self) -> None:
        """Draw every weight from a narrow Gaussian, as in section 5.3."""
        for weight in self.parameters():
            nn.init.normal_(weight, std=INITIAL_SPREAD)

    def unroll(self, timeline: Timeline, state: Tensor, rows: Tensor) -> Tensor:
        """See `ml.training.windows.Unroll`. With no recurrence, the state stays as it is."""
        return state.expand(len(rows), -1, -1)

    @abstractmethod
    def scores(self, timeline: Timeline, queries: QueryBatch, state: Tensor, candidates: Tensor) -> Tensor:
        """Score the candidates [n, c] of n queries, given their states [n, d]."""

    def loss(self, positive: Tensor, negatives: Tensor) -> Tensor:
        """Compute the BPR loss (equation 11) for scores [n, 1] and [n, negatives]."""
        return -functional.logsigmoid(positive - negatives).mean()

    def tables(self, kind: type[nn.Embedding]) -> Iterator[Tensor]:
        return (module.weight for module in self.modules() if isinstance(module, kind))


def dot(queries: Tensor, candidates: Tensor) -> Tensor:
    """Take the dot products of [n, d] with [n, c, d], giving [n, c]."""
    return torch.einsum("nd,ncd->nc", queries, candidates)
