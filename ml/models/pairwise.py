"""Training any of the CARA paper's networks against venues that the user has not visited."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ml.arrays import Array
from ml.datasets.dataset import Dataset, Queries, Split
from ml.models.base import Recommender
from ml.models.network import Network, UserTable, VenueTable
from ml.settings import Run, TrainingSettings
from ml.training.device import start_run
from ml.training.loop import Objective, fit
from ml.training.timeline import QueryBatch, Timeline, on
from ml.training.unvisited import Neighbourhoods, Unvisited
from ml.training.windows import Windows, replay

VALIDATION_ROWS = 2_000
VALIDATION_NEGATIVES = 100
SCORED_AT_ONCE = 2**15


class Pairwise(Recommender):
    def __init__(self, kind: type[Network], settings: TrainingSettings) -> None:
        self.kind = kind
        self.settings = settings

    def fit(self, split: Split, run: Run) -> None:
        self.device = start_run(run)
        self.network = self.kind(split.data, self.settings)
        self.network.initialise()
        self.learn(split, self.settings, run)

    def learn(self, split: Split, settings: TrainingSettings, run: Run) -> None:
        objective = PairwiseObjective(self.network.to(self.device), split, settings, self.device)
        self.epoch = fit(objective, settings, run).epoch
        objective.fill_untrained()

    @torch.no_grad()
    def score(self, data: Dataset, queries: Queries) -> Iterator[Array]:
        if not len(queries):
            return
        timeline = Timeline(data, self.device)
        batch = QueryBatch.of(data, queries, self.device)
        states = _states(self.network, timeline, batch)
        catalogue = torch.arange(len(data.venues), device=self.device)
        for chosen in torch.arange(len(batch), device=self.device).split(max(1, SCORED_AT_ONCE // len(catalogue))):
            yield from (
                self.network.scores(timeline, batch[chosen], states[chosen], catalogue.expand(len(chosen), -1))
                .cpu()
                .numpy()
            )


class PairwiseObjective(Objective):
    network: Network

    def __init__(self, network: Network, split: Split, settings: TrainingSettings, device: torch.device) -> None:
        self.network = network
        self.settings = settings
        self.device = device
        self.timeline = Timeline(split.data, device)
        self.unvisited = Unvisited(split.train, device)
        self.neighbourhoods = (
            Neighbourhoods(split.train, self.unvisited, settings.geo_radius_km) if settings.geo_radius_km else None
        )
        self.batch = self.timeline.queries_before(np.arange(len(split.data)))
        self.windows = Windows(split, settings.window if network.recurrent else 1, network.size, device)
        self.examples = len(self.windows)
        self.targets = len(split.train)
        self.trained_users = on(device, np.append(np.diff(split.train.bounds) > 0, False))
        self.validation = on(device, split.sample_validation(VALIDATION_ROWS))
        negatives = self.unvisited.draw(self.batch.user[self.validation], VALIDATION_NEGATIVES)
        self.validation_candidates = torch.cat([self.timeline.venue[self.validation, None], negatives], 1)

    def loss(self, examples: Tensor) -> Tensor:
        rows, state = self.windows.states(examples, partial(self.network.unroll, self.timeline))
        batch = self.batch[rows]
        target = self.timeline.venue[rows]
        if self.neighbourhoods is None:
            candidates = torch.cat([target[:, None], self.unvisited.draw(batch.user, self.settings.negatives)], 1)
            scores = self.network.scores(self.timeline, batch, state, candidates)
            return self.network.loss(scores[:, :1], scores[:, 1:])
        # GeoBPR ranks the visited venue above an unvisited neighbour, and the neighbour above a distant venue.
        neighbour, distant, weight = self.neighbourhoods.draw(batch.user, target)
        visited, near, far = self.network.scores(
            self.timeline, batch, state, torch.stack([target, neighbour, distant], 1)
        ).T
        return -(functional.logsigmoid(weight * (visited - near)) + functional.logsigmoid(near - far)).mean()

    def validate(self) -> float | None:
        """Return the NDCG among sampled unvisited venues. A tie counts against the target."""
        if not len(self.validation):
            return None
        batch = self.batch[self.validation]
        scores = self.network.scores(
            self.timeline, batch, _states(self.network, self.timeline, batch), self.validation_candidates
        )
        return float((1 / torch.log2(2.0 + (scores[:, 1:] >= scores[:, :1]).sum(1))).mean())

    @torch.no_grad()
    def fill_untrained(self) -> None:
        """Give users with no training rows the mean user's vector, and such venues zeros."""
        for table in self.network.tables(UserTable):
            table[~self.trained_users] = table[self.trained_users].mean(0)
        for table in self.network.tables(VenueTable):
            trained = table[self.unvisited.venues]
            table.zero_()[self.unvisited.venues] = trained


def _states(network: Network, timeline: Timeline, batch: QueryBatch) -> Tensor:
    if network.recurrent:
        return replay(partial(network.unroll, timeline), batch, network.size)
    return torch.zeros(len(batch), network.size, device=timeline.device)
