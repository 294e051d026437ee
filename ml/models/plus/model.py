"""Training `cara-plus`, and freezing it with its crowd."""

from ml.data.dataset import Split
from ml.features.crowd import frozen_tables
from ml.features.feature_set import FEATURES
from ml.models.plus.network import PlusNetwork
from ml.models.plus.objective import PlusObjective
from ml.models.served import Servable
from ml.settings import Run, TrainingSettings
from ml.training.device import start_run
from ml.training.loop import fit


class CaraPlus(Servable):
    name = "cara-plus"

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
        weights = {name: values.cpu().numpy().copy() for name, values in self.network.state_dict().items()}
        weights |= frozen_tables(split.train, objective.scoring.crowds.final)
        self.freeze(split.train, weights, users=[], features=FEATURES.names)
