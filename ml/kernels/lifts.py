"""Why a venue scored as it did: how far its score falls when some features are set to an ordinary venue's."""

import numpy as np

from ml.kernels.compiling import Indices, Matrix, Vector, helper, kernel
from ml.kernels.elementary import BLOCK, F, in_whole_vectors
from ml.kernels.heads import add_head
from ml.kernels.plus_types import Columns, Context, Head, Heads, Linked, Workings

# An ordinary venue is the mean of this many that were scored, with no tie to the user or the hour.
ORDINARY_SAMPLE = 64
# The rows of `support`, of which the first three are habits.
SUPPORTED = ("visits", "routine", "sequence", "near", "after", "taste", "home", "popular", "busy")


@kernel
def lifts_and_support(
    heads: Heads,
    context: Context,
    columns: Columns,
    workings: Workings,
    chosen: Indices,
    near: int,
    habit_rows: Indices,
    movers: Linked,
    visitors: Vector,
) -> tuple[Matrix, Matrix]:
    """[reasons, chosen] and [`SUPPORTED`, chosen]. `near` is that reason's row, and `visitors` go by the catalogue."""
    rank = np.full(len(chosen), -1)
    for at in range(len(chosen)):
        for each in range(len(workings.column)):
            if workings.column[each] == chosen[at]:
                rank[at] = each
    sample = range(0, len(columns.venue), len(columns.venue) // ORDINARY_SAMPLE + 1)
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
    """Each venue is scored as it is, and once more for each reason."""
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
        people = visitors[columns.venue[column]]
        taste = context.by_category[0, columns.category[column]]
        support[3, at], support[4, at], support[5, at] = workings.curve[column], moved, taste
        support[6, at], support[7, at], support[8, at] = (
            np.sqrt(nearest),
            people,
            people * (workings.hours_lift[column] > 0),
        )
    return support
