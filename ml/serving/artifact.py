"""A model version as bytes: one safetensors file, with nothing pickled."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import safetensors.numpy

from ml.arrays import Array
from ml.data.dataset import Dataset
from ml.errors import ModelFormatError, TrainingError
from ml.settings import SERVABLE, TrainingSettings

FORMAT = 1
# A tensor rather than the file's metadata, which is limited to 100 MB: too little for a planet's venue ids.
DESCRIPTION = "description"


@dataclass(frozen=True)
class Artifact:
    model: str
    settings: TrainingSettings
    users: list[str]
    venues: list[str]
    categories: list[str]
    # The time of the newest check-in that it learnt from.
    trained_until: float
    metrics: dict[str, Any]
    weights: dict[str, Array]

    @classmethod
    def of(
        cls, model: str, settings: TrainingSettings, learnt: Dataset, weights: dict[str, Array], users: list[str]
    ) -> Self:
        venues = learnt.venues
        return cls(model, settings, users, venues.ids.ids, venues.categories.ids, float(learnt.time.max()), {}, weights)

    def to_bytes(self) -> bytes:
        if broken := self._non_finite():
            raise TrainingError(
                f"the weights {broken} are not finite, so the model was not saved: lower the learning rate"
            )
        description = {**vars(self), "format": FORMAT, "settings": asdict(self.settings)}
        del description["weights"]
        tensors = {name: np.ascontiguousarray(values) for name, values in self.weights.items()}
        return safetensors.numpy.save(
            {**tensors, DESCRIPTION: np.frombuffer(json.dumps(description).encode(), np.uint8)}
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        try:
            weights = safetensors.numpy.load(content)
            description = json.loads(weights.pop(DESCRIPTION).tobytes())
            if (stored_format := description.pop("format")) > FORMAT:
                raise ModelFormatError(
                    f"it has format {stored_format}, and this release reads up to {FORMAT}: upgrade CARA"
                )
            settings = description.pop("settings")
            artifact = cls(
                **description,
                settings=TrainingSettings(**{**settings, "without": tuple(settings["without"])}),
                weights=weights,
            )
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
            raise ModelFormatError(f"it is damaged ({error}): retrain, or activate another version") from None
        if artifact.model not in SERVABLE:
            raise ModelFormatError(f"this release cannot serve {artifact.model!r}: upgrade CARA")
        if broken := artifact._non_finite():
            raise ModelFormatError(f"its weights {broken} are not finite: retrain, or activate another version")
        return artifact

    def _non_finite(self) -> str:
        return ", ".join(name for name, values in self.weights.items() if not np.isfinite(values).all())
