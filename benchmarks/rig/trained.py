"""Trains a model on a data set's training split, and keeps it in a file so that several benchmarks can share it."""

from pathlib import Path

from ml.evaluation.next_venue import NextVenue
from ml.models.plus.model import CaraPlus
from ml.serving.artifact import Artifact
from ml.settings import SERVABLE, Run


def trained_on(protocol: NextVenue, file: Path) -> Artifact:
    if not file.exists():
        model = CaraPlus(SERVABLE["cara-plus"])
        model.fit(protocol.split, Run())
        file.write_bytes(model.artifact.to_bytes())
    return Artifact.from_bytes(file.read_bytes())
