"""The loss of `cara-plus`: the log-probability of the next venue, as a choice between returning and exploring."""

import math

import numpy as np
import torch
from torch import Tensor

from ml.data.dataset import Split
from ml.features import formulas
from ml.models.plus.histories import at
from ml.models.plus.network import PlusNetwork
from ml.models.plus.scoring import Scoring
from ml.settings import TrainingSettings
from ml.training.loop import Objective
from ml.training.negatives import NearAndPopular
from ml.training.timeline import on
from ml.training.windows import Windows, replay

# The share of targets batch as a stranger who gives a position, which the data never shows by itself.
STRANGERS = 0.02
VALIDATION_ROWS = 12_000
VALIDATION_BATCH = 512


class PlusObjective(Objective):
    network: PlusNetwork

    def __init__(self, network: PlusNetwork, split: Split, settings: TrainingSettings, device: torch.device) -> None:
        self.network = network
        self.settings = settings
        self.device = device
        self.scoring = Scoring(network, split, device, settings.recurrence)
        self.proposal = NearAndPopular(split.train, device)
        self.windows = Windows(split, settings.window, settings.dimensions, device)
        self.examples = len(self.windows)
        self.targets = len(split.train)
        self.queries = self.scoring.timeline.queries_before(np.arange(len(split.data)))
        self.validation = on(device, split.sample_validation(VALIDATION_ROWS))

    def loss(self, examples: Tensor) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, self.settings.mixed_precision):
            rows, state = self.windows.states(examples, self.scoring.unroll)
            return self._total_loss(rows, state, torch.rand(len(rows), device=self.device) < STRANGERS) / len(rows)

    def validate(self) -> float | None:
        """The mean log-probability of the held-out venues, against the same negatives each time."""
        if not len(self.validation):
            return None
        states = replay(self.scoring.unroll, self.queries[self.validation], self.settings.dimensions)
        draws = torch.Generator(self.device).manual_seed(0)
        batches = zip(self.validation.split(VALIDATION_BATCH), states.split(VALIDATION_BATCH), strict=True)
        return -sum(float(self._total_loss(rows, state, rows < 0, draws)) for rows, state in batches) / len(
            self.validation
        )

    def _total_loss(
        self, rows: Tensor, state: Tensor, forgotten: Tensor, draws: torch.Generator | None = None
    ) -> Tensor:
        scoring = self.scoring
        target = self.scoring.timeline.venue[rows]
        batch = scoring.read(self.queries[rows], state, scoring.crowds.offset[rows], forgotten)
        familiar = batch.familiar
        returned = (familiar.venue == at(target, familiar.query)).nonzero()[:, 0]
        chosen = torch.full_like(rows, formulas.FAMILIAR).index_put(
            (familiar.query[returned],), familiar.rank[returned]
        )
        choosing = -scoring.choices(batch).gather(1, chosen[:, None]).sum()

        # Sampled softmax: each negative stands for all the venues that it was drawn in place of.
        explorers = (chosen == formulas.FAMILIAR).nonzero()[:, 0]
        found = target[explorers, None]
        origin = scoring.timeline.venue[rows[explorers] - 1]
        negatives, log_expected = self.proposal.draw(origin, self.settings.negatives, draws)
        scores = scoring.explore_scores(batch, explorers, torch.cat([found, negatives], 1))
        others = (scores[:, 1:] - log_expected).masked_fill(negatives == found, -math.inf)
        return choosing + (torch.cat([scores[:, :1], others], 1).logsumexp(1) - scores[:, 0]).sum()
