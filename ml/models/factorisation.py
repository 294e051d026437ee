"""The factorisation models that the CARA paper compares itself with."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ml.datasets.dataset import Dataset
from ml.models.network import Network, UserTable, VenueTable, dot
from ml.models.recurrent import Calendar
from ml.places.clock import HOUR
from ml.settings import TrainingSettings
from ml.training.timeline import QueryBatch, Timeline

DRCF_VENUES = 5


class Bpr(Network):
    """Rendle et al. (2009), with a bias a venue. With `geo_radius_km` set, it is GeoBPR."""

    def __init__(self, data: Dataset, settings: TrainingSettings) -> None:
        super().__init__(data, settings)
        self.user = UserTable(data, self.size)
        self.venue = VenueTable(data, self.size)
        self.bias = VenueTable(data, 1)

    def scores(self, timeline: Timeline, queries: QueryBatch, state: Tensor, candidates: Tensor) -> Tensor:
        return dot(self.user(queries.user), self.venue(candidates)) + self.bias(candidates)[..., 0]


class Mf(Bpr):
    """Koren et al. (2009): squared error, with 1 for a check-in and 0 for a sampled unvisited venue."""

    def loss(self, positive: Tensor, negatives: Tensor) -> Tensor:
        return ((positive - 1).square().sum(1) + negatives.square().sum(1)).mean()


class Stellar(Network):
    """Zhao et al. (2016): a venue has one vector for users, one for the previous venue and one for the time."""

    def __init__(self, data: Dataset, settings: TrainingSettings) -> None:
        super().__init__(data, settings)
        self.user = UserTable(data, self.size)
        self.venue = VenueTable(data, 3 * self.size)
        self.calendar = Calendar(self.size)

    def scores(self, timeline: Timeline, queries: QueryBatch, state: Tensor, candidates: Tensor) -> Tensor:
        weight = (0.5 + 2 / (queries.gap / HOUR).clamp(min=4)).float() * (queries.stop > queries.start)
        previous = self.venue(timeline.venue[queries.stop - 1])[:, self.size : 2 * self.size]
        query = torch.cat([self.user(queries.user), weight[:, None] * previous, self.calendar(queries.calendar)], 1)
        return dot(query, self.venue(candidates))


class NeuMf(Network):
    """He et al. (2017): a product of embeddings beside a perceptron over two others."""

    def __init__(self, data: Dataset, settings: TrainingSettings) -> None:
        super().__init__(data, settings)
        d = self.size
        self.user = UserTable(data, 2 * d)
        self.venue = VenueTable(data, 2 * d)
        self.tower = nn.Sequential(nn.Linear(2 * d, 2 * d), nn.ReLU(), nn.Linear(2 * d, d), nn.ReLU())
        self.output = nn.Linear(2 * d, 1)

    def initialise(self) -> None:
        # Only the embeddings, as in He et al.: layers this narrow would pass no gradient.
        for table in (self.user, self.venue):
            nn.init.normal_(table.weight, std=0.01)

    def scores(self, timeline: Timeline, queries: QueryBatch, state: Tensor, candidates: Tensor) -> Tensor:
        venue = self.venue(candidates)
        (p, tower_p) = self.user(queries.user)[:, None].expand_as(venue).chunk(2, -1)
        (q, tower_q) = venue.chunk(2, -1)
        return self.output(torch.cat([p * q, self.tower(torch.cat([tower_p, tower_q], -1))], -1))[..., 0]

    def loss(self, positive: Tensor, negatives: Tensor) -> Tensor:
        return -(functional.logsigmoid(positive).sum(1) + functional.logsigmoid(-negatives).sum(1)).mean()


class Drcf(Network):
    """The GMRF part of Manotumruksa et al. (2017): two plain RNNs over the last five venues."""

    def __init__(self, data: Dataset, settings: TrainingSettings) -> None:
        super().__init__(data, settings)
        d = self.size
        self.user = UserTable(data, 2 * d)
        self.venue = VenueTable(data, 2 * d)
        self.past = VenueTable(data, 2 * d)
        self.rnns = nn.ModuleList(nn.RNN(d, d, batch_first=True) for _ in range(2))
        self.output = nn.Parameter(torch.ones(1 + d))

    def initialise(self) -> None:
        super().initialise()
        nn.init.ones_(self.output)

    def scores(self, timeline: Timeline, queries: QueryBatch, state: Tensor, candidates: Tensor) -> Tensor:
        rows = queries.stop[:, None] + torch.arange(-DRCF_VENUES, 0, device=state.device)
        past = self.past(timeline.venue[rows.clamp(min=0)]) * (rows >= queries.start[:, None])[..., None]
        d1, d2 = (rnn(part)[1][0] for rnn, part in zip(self.rnns, past.chunk(2, -1), strict=True))
        p1, p2 = self.user(queries.user).chunk(2, -1)
        return dot(torch.cat([self.output[0] * (d1 + p1), self.output[1:] * d2 * p2], 1), self.venue(candidates))
