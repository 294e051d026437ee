"""A running experiment as a replica holds it: each arm, ready to answer with."""

from typing import NamedTuple

from app.db.revisions import EnteredArms
from app.experiments.schemas import HOLDOUT, StoredExperiment
from app.surfaces.schemas import SurfaceDefinition


class Arm(NamedTuple):
    experiment: StoredExperiment
    number: int
    name: str
    version: str | None
    surface: SurfaceDefinition

    @property
    def is_holdout(self) -> bool:
        return self.name == HOLDOUT


class Running:
    def __init__(self, experiment: StoredExperiment, surface: SurfaceDefinition) -> None:
        self.experiment = experiment
        # The holdout's lists are the control's.
        variants = [*experiment.variants, experiment.variants[0]]
        self.arms = [
            Arm(experiment, number, name, variants[number].model, variants[number].over(surface))
            for number, name in enumerate(experiment.arm_names)
        ]

    def arm_of(self, user: str, entered: EnteredArms) -> Arm:
        """Return the arm that the user entered, which after a merge may be the guest's, or else their id's own."""
        number = dict(entered).get(self.experiment.key)
        return self.arms[self.experiment.arm_of(user) if number is None else number]
