"""Refreshing a `cara-plus` version: counting the crowd again, under the same weights. This loads no torch.

It works because no weight belongs to a venue or a user. The weights know a venue only by its category and its counts.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ml.arrays import Array
from ml.datasets.dataset import Dataset, Split
from ml.datasets.shards import Shards
from ml.datasets.vocabulary import Vocabulary
from ml.features.feature_set import FEATURES, FeatureSet
from ml.features.weeks_counts import WeeksCounts
from ml.models.plus.borrowing import Lender
from ml.models.plus.tables import CrowdTables
from ml.models.served import newest_times
from ml.serving import borrowed
from ml.serving.artifact import Artifact
from ml.serving.registry import verify, with_probe
from ml.serving.weeks_model import PREFIX
from ml.settings import Run


def refreshed(artifact: Artifact, data: Dataset, folder: Path, run: Run) -> Artifact:
    """Return the version with the crowd's counts of `data`, and a new probe. Working files go to `folder`."""
    # A new probe would hide any damage that the old one shows.
    verify(artifact)
    shards = Shards(Split.whole(_as_known_to(artifact, data)), scratch=folder)
    tables = _next_visit_tables(artifact, shards, folder, run.part(0, 0.6))
    if artifact.weeks_features:
        run.progress(0.6, "counting the coming weeks")
        tables |= _weeks_tables(artifact, shards)
    if any(name.startswith(borrowed.PREFIX) for name in artifact.weights):
        run.progress(0.85, "counting for the starter")
        # The starter has no weights for categories, so it reads them all, the new ones too.
        tables |= Lender(data.venues, run).tables(Shards(Split.whole(data)))
    # The version now knows of these check-ins, so the gate must never take them for ones that it has not seen.
    newest = newest_times(shards).tolist()
    recounted = replace(
        artifact,
        venues=data.venues.ids.ids,
        weights=artifact.weights | tables,
        trained_until=max(newest, default=artifact.trained_until),
        newest_times=newest,
        metrics=artifact.metrics | {"refreshed": {"checkins": len(data), "venues": len(data.venues)}},
    )
    return with_probe(recounted, next(shards.pasts()))


def _as_known_to(artifact: Artifact, data: Dataset) -> Dataset:
    """Number the categories as the weights do. One that is new since training counts as unknown."""
    venues = data.venues
    categories = Vocabulary(artifact.categories)
    category = categories.indices([*venues.categories.ids, None])[venues.category]
    renumbered = replace(data, venues=replace(venues, categories=categories, category=category))
    # A stored dataset has its bounds on disk, and computing them again would read the whole user column.
    vars(renumbered)["bounds"] = data.bounds
    return renumbered


def _next_visit_tables(artifact: Artifact, shards: Shards, folder: Path, run: Run) -> dict[str, Array]:
    tables = CrowdTables(shards, np.empty(0), folder, run).frozen_tables()
    # An older version has no weights for the statistics that were declared since.
    own = FeatureSet.named(artifact.features).statistics
    later = [column for column, statistic in enumerate(FEATURES.statistics) if statistic not in own]
    return tables | {"venues.description": np.delete(tables["venues.description"], later, axis=1)}


def _weeks_tables(artifact: Artifact, shards: Shards) -> dict[str, Array]:
    counts = WeeksCounts.of(shards, for_serving=True)
    # Statistics are only ever added at the end, so an older version has the first of them.
    columns = artifact.weights[f"{PREFIX}counts.statistics"].shape[1]
    counts = counts._replace(statistics=np.ascontiguousarray(counts.statistics[:, :columns]))
    return {f"{PREFIX}counts.{name}": table for name, table in counts._asdict().items()}
