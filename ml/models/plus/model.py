"""Training `cara-plus`, and packing its weights with the counts of what other users do."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.datasets.dataset import Dataset, Queries, Split
from ml.datasets.shards import Shards
from ml.features.feature_set import FEATURES
from ml.models.plus.borrowing import PART, Lender
from ml.models.plus.network import PlusNetwork
from ml.models.plus.objective import PlusObjective
from ml.models.plus.periods import CountsByPeriod
from ml.models.plus.shares import EVEN, choose_shares
from ml.models.plus.weeks import train_weeks
from ml.models.served import Fallback, Servable, vectors
from ml.serving.borrowed import PREFIX, FrozenCrowd
from ml.serving.plus.blend import SHARES
from ml.serving.plus.scorer import PlusScorer
from ml.serving.registry import with_probe
from ml.serving.scorer import Scorer, WithFallback
from ml.serving.weeks import WeeksScorer
from ml.serving.weeks_model import WeeksModel
from ml.settings import Run, TrainingSettings
from ml.training.device import start_run
from ml.training.loop import fit
from ml.training.processes import current_group


class CaraPlus(Servable):
    name = "cara-plus"

    def __init__(self, settings: TrainingSettings) -> None:
        self.settings = settings
        self.shares = EVEN

    def fit(self, split: Split, run: Run) -> None:
        self.device = start_run(run)
        self.network = PlusNetwork(len(split.data.venues.categories), self.settings).to(self.device)
        self.learn(split, self.settings, run)

    def learn(self, split: Split, settings: TrainingSettings, run: Run) -> None:
        group = current_group()
        with group.folder(run.scratch) as folder:
            shards = Shards(split, group, folder)
            counts = CountsByPeriod(shards, folder, self.device, run.part(0, 0.05))
            self.epoch = fit(
                PlusObjective(self.network, shards, counts, settings, self.device), settings, run.part(0.05, 0.97)
            ).epoch
            if group.is_leader:
                weights = {name: values.cpu().numpy().copy() for name, values in self.network.state_dict().items()}
                weights |= counts.frozen_tables() | counts.lender.weights() | {SHARES: np.array(self.shares)}
                if PART in settings.without:
                    weights = {name: values for name, values in weights.items() if not name.startswith(PREFIX)}
                self.freeze(Shards(split), weights, users=[], features=FEATURES.names)
                if len(split.validation) and PART not in settings.without:
                    self._weigh_starter(Shards(split).read(0), counts.lender.catalogue, run.part(0.97, 1))

    def _weigh_starter(self, split: Split, catalogue: Catalogue, run: Run) -> None:
        """Choose the starter's shares. They are kept through any later learning that holds nothing out."""
        self.shares = choose_shares(PlusScorer(self.artifact, catalogue), split, run)
        weights = self.artifact.weights | {SHARES: np.array(self.shares)}
        self.artifact = with_probe(replace(self.artifact, weights=weights), split.train)

    def add_weeks(self, train: Dataset, run: Run, held_out: Array | None = None) -> None:
        split = Split.whole(train)
        shards = Shards(split if held_out is None else replace(split, held_out=held_out), scratch=run.scratch)
        weights, features = train_weeks(shards, self.settings.without, run)
        if held_out is not None and PART not in self.settings.without:
            # The part is about to be judged on the held-out rows, so the starter's crowd must not hold them either.
            weights |= Lender(train.venues, run).tables(shards)
        artifact = replace(self.artifact, weights=self.artifact.weights | weights, weeks_features=features)
        self.artifact = with_probe(artifact, next(shards.pasts()))

    def fit_weeks(self, split: Split, run: Run) -> None:
        """Train the coming-weeks part alone, which shares no weights with the next-venue network."""
        weights, features = train_weeks(Shards(split, scratch=run.scratch), self.settings.without, run)
        self.weeks = WeeksModel(weights, features) if features else None
        self.borrowed = None
        if PART in features:
            self.borrowed = Lender(split.data.venues, run).crowd(Shards(split)).borrowed
        self.fallback = Fallback()
        self.fallback.fit(split, run)

    def weeks_scorer(self, catalogue: Catalogue, days: float) -> Scorer:
        """Build a scorer from what `fit_weeks` learnt. `catalogue` must hold the venues of its data."""
        fallback = self.fallback.weeks_scorer(catalogue, days)
        if self.weeks is None:
            return fallback
        indices = np.arange(len(catalogue)), np.arange(len(catalogue.categories) + 1)
        crowd = FrozenCrowd(self.borrowed, catalogue, indices[0]) if self.borrowed else None
        return WithFallback(WeeksScorer(self.weeks, catalogue, *indices, days, crowd=crowd), fallback)

    def score_weeks(self, data: Dataset, queries: Queries, days: float) -> Iterator[Array]:
        return vectors(self.weeks_scorer(Catalogue.of(data.venues), days), data, queries)
