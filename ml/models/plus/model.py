"""Training `cara-plus`, and freezing it with its crowd."""

import numpy as np

from ml.data.dataset import Split
from ml.models.plus.crowd import evidence
from ml.models.plus.network import PlusNetwork
from ml.models.plus.objective import PlusObjective
from ml.models.served import Servable
from ml.serving.artifact import Artifact
from ml.settings import Run, TrainingSettings
from ml.training.device import start_run
from ml.training.loop import fit


class CaraPlus(Servable):
    def __init__(self, settings: TrainingSettings) -> None:
        self.settings = settings

    def fit(self, split: Split, run: Run) -> None:
        self.device = start_run(run)
        self.network = PlusNetwork(len(split.data.venues.categories), self.settings).to(self.device)
        self.learn(split, self.settings, run)

    def learn(self, split: Split, settings: TrainingSettings, run: Run) -> None:
        run.progress(0, "counting what other people do")
        objective = PlusObjective(self.network, split, settings, self.device)
        self.epoch = fit(objective, settings, run).epoch
        crowd, venues = objective.scoring.crowds.final, split.data.venues
        tables = {**vars(crowd), **evidence(split.learnt, crowd), "category": np.append(venues.category, venues.categories.unknown)}
        weights = {name: values.cpu().numpy().copy() for name, values in self.network.state_dict().items()}
        weights |= {f"venues.{name}": table for name, table in tables.items()}
        self.artifact = Artifact.of("cara-plus", self.settings, split.learnt, weights, users=[])
