"""How much likelier than usual each place type is: at all, at each hour, and after each kind of place.

The shipped lifts and an installation's own are estimated in one way. Counts are set against what the lifts so far would
expect, and a type with few of them follows its parent. So an installation's counts take over as they grow.
"""

from typing import NamedTuple

import numpy as np

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.places.kinds import KINDS
from ml.places.types.likeness import depths, lineages
from ml.places.types.tree import tree
from ml.serving.popularity import FEWEST_PEOPLE, near_hour
from ml.serving.starter.sample import Sample, distinct

# These are the columns of a table of lifts.
APPEAL = 0
HOURS = slice(1, 25)
AFTER = slice(25, 25 + len(KINDS))
COLUMNS = AFTER.stop
# A type leaves its parent's ratio halfway behind once this many visits are expected.
PRIOR_VISITS = 12.0
# Even outside its typical hours, a place of some type is open now and then.
OPEN_ANYWAY = 0.05
SOON_S = 4 * 3_600
_NEIGHBOURING_HOURS = near_hour(1.5 * (np.arange(24) - np.arange(24)[:, None]))


class Evidence(NamedTuple):
    """Visits that were seen, and those that were expected, [types, `COLUMNS`]. Several cities' add up."""

    seen: Array
    expected: Array


def stated_lifts() -> Array:
    """Give the lifts that hold before any check-in is counted, in which only the typical opening hours speak."""
    lifts = np.ones((len(tree().ids), COLUMNS))
    hours = tree().hours + OPEN_ANYWAY
    lifts[:, HOURS] = hours / hours[:, 8:22].mean(1, keepdims=True).clip(min=0.3)
    return lifts


def gather_evidence(catalogue: Catalogue, sample: Sample, lifts: Array) -> Evidence:
    """Count each person once in a cell, and no type that fewer than `FEWEST_PEOPLE` have been to."""
    size = len(lifts)
    seen, expected = np.zeros((2, size, COLUMNS))
    follows = sample.follows & (sample.gap_s < SOON_S)
    kind_before = np.roll(catalogue.kind[sample.venue], 1)
    for column in (catalogue.lead_type, catalogue.main_type):
        of_visit = column[sample.venue].astype(np.int64)
        people = np.bincount(distinct(of_visit, sample.user), minlength=size)
        speaks = people[of_visit] >= FEWEST_PEOPLE
        visits = np.bincount(of_visit[speaks & sample.is_first], minlength=size)
        appeal = np.bincount(column[catalogue.public_venues], minlength=size) * lifts[:, APPEAL]
        seen[:, APPEAL] += visits / 2
        expected[:, APPEAL] += appeal * (visits.sum() / max(appeal.sum(), 1e-9) / 2)
        for part, label, counted in ((HOURS, sample.hour, speaks), (AFTER, kind_before, speaks & follows)):
            width = part.stop - part.start
            cells = distinct((of_visit * width + label)[counted], sample.user[counted])
            seen[:, part] += np.bincount(cells, minlength=size * width).reshape(size, width) / 2
    for part in (HOURS, AFTER):
        shape = lifts[:, part] * seen[:, part].sum(0)
        expected[:, part] = shape * (seen[:, part].sum(1) / shape.sum(1).clip(min=1e-9))[:, None]
    for counts in (seen, expected):
        counts[:, HOURS] = counts[:, HOURS] @ _NEIGHBOURING_HOURS
    return Evidence(seen, expected)


def updated(lifts: Array, evidence: Evidence) -> Array:
    """Move the lifts by the ratio of seen to expected visits, working down from the roots of the tree."""
    seen, expected = (lineages().T @ counts for counts in evidence)
    # The extra last row is the parent of the roots, whose index is -1.
    ratio = np.ones((len(lifts) + 1, COLUMNS))
    for depth in range(depths().max() + 1):
        level = np.flatnonzero(depths() == depth)
        prior = ratio[tree().parent[level]]
        ratio[level] = (seen[level] + PRIOR_VISITS * prior) / (expected[level] + PRIOR_VISITS)
    return lifts * ratio[:-1]
