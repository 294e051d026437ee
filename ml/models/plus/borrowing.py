"""Copies the starter into a version of `cara-plus`, as the tensors that `ml.serving.borrowed` reads."""

import numpy as np

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.datasets.dataset import Venues
from ml.datasets.shards import Shards
from ml.models.served import latest_checkins, popularity_of, starter_of
from ml.places.kinds import KINDS
from ml.places.types.likeness import DEEPER, depths
from ml.places.types.tree import tree
from ml.serving.borrowed import PREFIX, Borrowed, FrozenCrowd
from ml.serving.starter.areas import Areas
from ml.serving.starter.crowd import Crowd
from ml.serving.starter.sample import Sample
from ml.settings import Run

# This is the name by which `without=` leaves the starter out.
PART = "starter"


class Lender:
    """Counts the starter's crowd over one set of venues, at any number of moments."""

    def __init__(self, venues: Venues, run: Run) -> None:
        self.starter = starter_of(run)
        self.catalogue = Catalogue.of(venues)
        self.areas = Areas(self.catalogue)

    def weights(self) -> dict[str, Array]:
        heads = {"new": self.starter.new, "known": self.starter.known}
        tensors = {f"{name}.{part}": values for name, head in heads.items() for part, values in head._asdict().items()}
        return {PREFIX + name: values for name, values in (tensors | {"exploring": self.starter.exploring}).items()}

    def tables(self, shards: Shards, before: float = np.inf) -> dict[str, Array]:
        """Count the training rows that are older than `before`. `shards` must cover every user."""
        sample = Sample(self.catalogue, *latest_checkins(shards.pasts(before)))
        crowd = Crowd(self.catalogue, popularity_of(shards, before), sample, self.starter.lifts, self.areas)
        is_visited = crowd.visitors > 0
        # A venue that is newer than the version has no visitors, and is ordinary in every other way.
        newer = np.zeros((len(crowd.table.counts), 1))
        newer[0] = crowd.table.counts[0].min()
        tables = {
            "visitors": np.append(crowd.visitors, 0).astype(np.int32),
            "counts": np.hstack([crowd.table.counts, newer], dtype=np.float16),
            "own_hours": np.array([crowd.own_hour(hour)[is_visited] for hour in range(24)], np.float16),
            "habits": np.array([crowd.first_visit_share, crowd.size]),
            "travel.curves": crowd.travel.curves,
            "travel.farther": crowd.travel.farther,
            "types.ids": np.frombuffer("\n".join(tree().ids).encode(), np.uint8),
            "types.parent": np.array(tree().parent),
            # That nothing is known of two venues does not make them alike.
            "types.weight": (np.sqrt(DEEPER ** depths()) * (np.array(tree().ids) != "group/other")).astype(np.float32),
            "types.appeal": crowd.by_type(None, None)[:, 0].astype(np.float16),
            "types.hours": np.array([crowd.by_type(hour, None)[:, 1:3] for hour in range(24)], np.float16),
            "types.after": np.array([crowd.by_type(None, kind)[:, 3] for kind in range(len(KINDS))], np.float16),
        }
        return {PREFIX + name: values for name, values in tables.items()}

    def crowd(self, shards: Shards, before: float = np.inf) -> FrozenCrowd:
        """Give the crowd that a version would have if it were frozen at `before`."""
        borrowed = Borrowed(self.weights() | self.tables(shards, before))
        return FrozenCrowd(borrowed, self.catalogue, np.arange(len(self.catalogue)))
