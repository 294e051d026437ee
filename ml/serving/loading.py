"""From a stored model version to something that scores."""

from ml.errors import ModelFormatError
from ml.serving.artifact import Artifact
from ml.serving.cara import CaraScorer
from ml.serving.places import Places
from ml.serving.plus.scorer import PlusScorer
from ml.serving.scorer import Scorer


def load_scorer(artifact: Artifact, places: Places) -> Scorer:
    try:
        return CaraScorer(artifact, places) if artifact.model == "cara" else PlusScorer(artifact, places)
    except (KeyError, IndexError, ValueError) as error:
        raise ModelFormatError(
            f"its weights do not fit {artifact.model} ({error!r}): retrain, or activate another version"
        ) from None
