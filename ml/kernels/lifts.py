"""Explains a venue's score by its lifts: how far it falls when a reason's features are set to an ordinary venue's."""

import numpy as np

from ml.kernels.checks import checked_index, require_fit, require_indices
from ml.kernels.compiling import Indices, Matrix, Vector, helper, kernel
from ml.kernels.elementary import BLOCK, F, in_whole_vectors
from ml.kernels.heads import add_head, require_matching
from ml.kernels.plus_types import Columns, Context, Head, Heads, Linked, Workings

# These name the rows of `support`. The first three are habits.
SUPPORTED = ("visits", "routine", "sequence", "near", "after", "taste", "home", "popular", "busy")


@kernel
def lifts_and_support(
    heads: Heads,
    context: Context,
    columns: Columns,
    workings: Workings,
    chosen: Indices,
    sample: Indices,
    near: int,
    habit_rows: Indices,
    movers: Linked,
    visitors: Vector,
) -> tuple[Matrix, Matrix]:
    """Return the lifts [reasons, chosen] of the chosen columns, and the evidence for them [`SUPPORTED`, chosen].

    An ordinary venue is the mean of the columns in `sample`, with no tie to the user or the hour.
    `near` is the row of the reason "near". `visitors` is indexed by the catalogue's venues.
    """
    require_matching(heads, context, columns)
    require_fit(len(workings.curve) == len(columns.category) and len(workings.column) == len(context.familiar))
    require_fit(workings.values.shape[1] == len(heads.exploring.kept))
    require_fit(len(habit_rows) <= 3 and len(movers.venue) == len(movers.weight))
    require_indices(chosen, len(columns.venue))
    require_indices(sample, len(columns.venue))
    require_indices(habit_rows, len(context.habits))
    checked_index(near, len(heads.exploring.behind))
    rank = np.full(len(chosen), -1)
    for at in range(len(chosen)):
        for each in range(len(workings.column)):
            if workings.column[each] == chosen[at]:
                rank[at] = each
    mean = np.zeros(max(len(heads.exploring.kept), len(heads.returning.kept)), F)
    mean_curve = 0.0
    for column in sample:
        mean_curve += workings.curve[column] / len(sample)
        for row in range(len(heads.exploring.kept)):
            mean[row] += workings.values[column // BLOCK, row, column % BLOCK] / len(sample)

    lifts = np.empty((len(heads.exploring.behind), len(chosen)), F)
    _lifts(heads.exploring, context, workings, chosen, rank, False, mean, lifts)
    _lifts(heads.returning, context, workings, chosen, rank, True, mean, lifts)
    for at in range(len(chosen)):
        lifts[near, at] += workings.curve[chosen[at]] - mean_curve
    return lifts, _support(context, columns, workings, chosen, rank, habit_rows, movers, visitors)


@helper
def _lifts(
    head: Head,
    context: Context,
    workings: Workings,
    chosen: Indices,
    rank: Indices,
    of_returns: bool,
    mean: Vector,
    lifts: Matrix,
) -> None:
    """Fill in the lifts of the venues that this head scores, by scoring each as it is and once more per reason."""
    own = [at for at in range(len(chosen)) if (rank[at] >= 0) == of_returns]
    forms = 1 + len(head.behind)
    varied = np.zeros((len(head.kept), in_whole_vectors(len(own) * forms)), F)
    for row in range(len(head.kept)):
        ordinary = mean[row] * head.ordinary_is_mean[row]
        for place, at in enumerate(own):
            column = chosen[at]
            value = (
                workings.returning[row, rank[at]]
                if of_returns
                else workings.values[column // BLOCK, row, column % BLOCK]
            )
            varied[row, place * forms] = value
            for reason in range(forms - 1):
                varied[row, place * forms + 1 + reason] = ordinary if head.behind[reason, row] else value
    scores = np.zeros(varied.shape[1], F)
    add_head(head, context.intent, varied, scores, np.empty(len(scores), F))
    for place, at in enumerate(own):
        for reason in range(forms - 1):
            lifts[reason, at] = scores[place * forms] - scores[place * forms + 1 + reason]


@helper
def _support(
    context: Context,
    columns: Columns,
    workings: Workings,
    chosen: Indices,
    rank: Indices,
    habit_rows: Indices,
    movers: Linked,
    visitors: Vector,
) -> Matrix:
    support = np.zeros((len(SUPPORTED), len(chosen)), F)
    for at in range(len(chosen)):
        column = chosen[at]
        for row in range(len(habit_rows) if rank[at] >= 0 else 0):
            support[row, at] = context.habits[habit_rows[row], rank[at]]
        moved = 0.0
        for link in range(len(movers.venue)):
            moved += movers.weight[link] * (movers.venue[link] == columns.venue[column])
        nearest = np.inf
        for anchor in range(context.pull.shape[1]):
            squared_km = 0.0
            for axis in range(3):
                here = columns.numbers[column // BLOCK, axis, column % BLOCK] - context.origin[axis]
                squared_km += (here - context.point[axis, anchor]) ** 2
            nearest = min(nearest, squared_km)
        people = visitors[checked_index(columns.venue[column], len(visitors))]
        taste = context.by_category[0, checked_index(columns.category[column], context.by_category.shape[1])]
        support[3, at], support[4, at], support[5, at] = workings.curve[column], moved, taste
        support[6, at], support[7, at], support[8, at] = (
            np.sqrt(nearest),
            people,
            people * (workings.hours_lift[column] > 0),
        )
    return support
