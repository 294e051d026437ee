"""The features of one model version, and where each stands in its weights."""

from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np

from ml.arrays import Array
from ml.errors import ModelFormatError
from ml.features.declared import DECLARED, Exploring, Feature, Habit, Recency, Shared, Statistic
from ml.features.formulas import CLOCK_SIZE, GAP_BINS
from ml.features.inputs import ANCHOR_WEIGHTS

# Model files of format 1 do not list their features, and always have these.
FORMAT_1 = """
visitors crowd_visits area_visitors trend quiet_for age curve distance own_hours transitions category_share
category_hour covisits home home_hour home_lately visits day week month hour minutes minute hour_kind_of_day hour_lately
minutes_lately weekly gap followed followed_lately followed_hour followed_gap followed_kind from_here from_here_now
since_last steps_since is_last same_day rank
"""


class FeatureSet:
    def __init__(self, features: Sequence[Feature]) -> None:
        self.names = [feature.name for feature in features]
        self.groups = list(dict.fromkeys(feature.group for feature in features if feature.group))
        self.reasons = list(dict.fromkeys(reason for feature in features for reason in feature.reasons))
        self.statistics = of_kind(features, Statistic)
        self.shared = of_kind(features, Shared)
        self.explore_only = of_kind(features, Exploring)
        self.habits = of_kind(features, Habit)
        self.recency = of_kind(features, Recency)
        # These are each head's inputs, in order. Both heads start with the common ones.
        self.common = [*self.statistics, *self.shared]
        self.returning = [*self.common, *self.habits, *self.recency]
        self.exploring = [*self.common, *self.explore_only]

        self.habit_row = {feature.name: row for row, feature in enumerate(self.habits)}
        self.anchor_rows = [self.habit_row[name] for name in ANCHOR_WEIGHTS]
        self.description_size = len(self.statistics) + CLOCK_SIZE
        # The situation is the clock, the weekday, the gap, the number of venues, and each habit's total.
        self.situation_size = CLOCK_SIZE + 7 + GAP_BINS + 1 + len(self.habits)

    @classmethod
    def named(cls, names: Sequence[str]) -> "FeatureSet":
        """Look up the features that a model version lists. An older version lacks those declared since."""
        return cls(find_features(names, DECLARED, required=FORMAT_1.split()))


def of_kind(features: Sequence[Feature], kind: type[Feature]) -> list[Feature]:
    return [feature for feature in features if isinstance(feature, kind)]


def find_features(names: Sequence[str], declared: Sequence[Feature], required: Sequence[str]) -> list[Feature]:
    place = {feature.name: at for at, feature in enumerate(declared)}
    if unknown := [name for name in names if name not in place]:
        raise ModelFormatError(f"this release lacks its features {', '.join(map(repr, unknown))}: upgrade CARA")
    if missing := [name for name in required if name not in names]:
        raise ModelFormatError(f"it lacks the features {', '.join(map(repr, missing))}: retrain")
    for earlier, later in pairwise(names):
        if place[earlier] >= place[later]:
            raise ModelFormatError(f"its features {earlier!r} and {later!r} are out of order: retrain")
    return [declared[place[name]] for name in names]


def kept(features: Sequence[Feature], without: Collection[str]) -> Array:
    """Return 1 for each feature that is in use, and 0 for each whose group is in `without`."""
    return np.array([feature.group not in without for feature in features], np.float32)


# A new model version is trained with every declared feature.
FEATURES = FeatureSet(DECLARED)
