"""`cara`: the paper's model as printed, equations 9 to 18."""

from torch import Tensor

from ml.datasets.dataset import Dataset, Split
from ml.datasets.shards import Shards
from ml.models.cell import CaraCell
from ml.models.pairwise import Pairwise
from ml.models.recurrent import Calendar, Recurrent, Steps
from ml.models.served import Servable
from ml.settings import Run, TrainingSettings
from ml.training.processes import current_group


class CaraNetwork(Recurrent):
    cell: CaraCell

    def __init__(self, data: Dataset, settings: TrainingSettings) -> None:
        super().__init__(data, settings)
        self.calendar = Calendar(self.size)
        self.cell = CaraCell(self.size, settings.without)

    def prepare(self, steps: Steps) -> Tensor:
        return self.cell.prepare(steps.venue, self.calendar(steps.calendar), steps.gap, steps.distance)


class Cara(Pairwise, Servable):
    name = "cara"

    def __init__(self, settings: TrainingSettings) -> None:
        super().__init__(CaraNetwork, settings)

    def learn(self, split: Split, settings: TrainingSettings, run: Run) -> None:
        super().learn(split, settings, run)
        weights = {name: values.cpu().numpy().copy() for name, values in self.network.state_dict().items()}
        if current_group().is_leader:
            self.freeze(Shards(split), weights, users=split.data.users.ids)
