"""The models that can be served, and the one way from a stored version to its scorer."""

from dataclasses import replace

import numpy as np

from ml.catalogue.catalogue import Catalogue
from ml.datasets.dataset import Dataset
from ml.errors import ModelFormatError
from ml.serving import probe
from ml.serving.artifact import Artifact
from ml.serving.cara import CaraScorer
from ml.serving.model_scorer import ModelScorer
from ml.serving.plus.scorer import PlusScorer

# The keys match `ml.models.registry`, which is separate so that an API process need not load torch.
SCORERS: dict[str, type[ModelScorer]] = {"cara-plus": PlusScorer, "cara": CaraScorer}
# The tolerance is in logits. Scores differ between processors by far less.
PROBE_TOLERANCE = 1e-3
_REMEDY = "retrain, or activate another version"


def load_scorer(artifact: Artifact, catalogue: Catalogue) -> ModelScorer:
    return verify(artifact).rebound(catalogue)


def verify(artifact: Artifact) -> ModelScorer:
    """Raises `ModelFormatError` unless the version can answer, and answers its probe as it did when it was made."""
    if artifact.model not in SCORERS:
        raise ModelFormatError(f"this release cannot serve {artifact.model!r}: upgrade CARA")
    try:
        # Format 1 has no probe. Asking one still shows whether its weights fit.
        asked = artifact.probe or probe.invent(artifact.venues, artifact.categories)
        scorer = SCORERS[artifact.model](artifact, probe.catalogue_of(asked))
        scores = probe.ask(scorer, asked)
        error = np.abs(scores - (asked["scores"] if artifact.probe else scores)).max()
    except (LookupError, TypeError, ValueError) as fault:
        raise ModelFormatError(f"its weights do not fit {artifact.model} ({fault!r}): {_REMEDY}") from fault
    if not error <= PROBE_TOLERANCE:
        raise ModelFormatError(
            f"its probe's scores are off by {error:.3g}, so its weights do not match its features: {_REMEDY}"
        )
    return scorer


def with_probe(artifact: Artifact, train: Dataset) -> Artifact:
    """Add a probe to a version. It asks about the most visited venues, so that co-visits affect its scores."""
    popular = np.argsort(-np.bincount(train.venue[train.first_visit]), kind="stable")[: probe.VENUES]
    asked = probe.invent([artifact.venues[venue] for venue in popular], artifact.categories)
    scorer = SCORERS[artifact.model](artifact, probe.catalogue_of(asked))
    return replace(artifact, probe=asked | {"scores": probe.ask(scorer, asked).tolist()})
