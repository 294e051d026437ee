"""Scores venues for `cara-plus`. Each familiar venue has its own chance, and the rest share that of exploring."""

import math

import numpy as np

from ml.features.formulas import CLOCK_SIZE, HOME_SOFTENING_KM2, KNOT_UNITS_PER_KM, KNOTS, KNOTS_PER_LOG_UNIT
from ml.features.inputs import ANCHOR_WEIGHTS, Pair
from ml.kernels.checks import checked_index, require_fit, require_indices
from ml.kernels.compiling import Blocks, Indices, Matrix, SmallIndices, Vector, helper, long_kernel
from ml.kernels.context import squash
from ml.kernels.elementary import BLOCK, ONE, ZERO, F, add_product, copy, in_whole_vectors, log
from ml.kernels.plus_types import Columns, Context, Head, Heads, Linked, Workings
from ml.kernels.program import rows_for, run
from ml.kernels.ranking import log_sum

# The program's input rows are the fields of `Pair` after `xp`. Nearness is last, and has a row for each anchor weight.
_INPUTS = Pair._fields[1:]
LOCATED = _INPUTS.index("located")
KNOT = _INPUTS.index("knot")
CURVE = _INPUTS.index("curve")
HOURS_LIFT = _INPUTS.index("hours_lift")
TRANSITIONS = _INPUTS.index("transitions")
CATEGORY_VENUES = _INPUTS.index("category_venues")
CATEGORY_VISITS = _INPUTS.index("category_visits")
COVISITS = _INPUTS.index("covisits")
NEARNESS = _INPUTS.index("nearness")
PAIR_INPUTS = NEARNESS + len(ANCHOR_WEIGHTS)


@long_kernel
def gather(
    venues: Indices,
    points: Matrix,
    category: SmallIndices,
    category_index: Indices,
    index: Indices,
    description: Matrix,
) -> Columns:
    """Collect what scoring needs of the venues, which must be ascending.

    `points` [3, catalogue] and `category` are the catalogue's.
    `category_index` and `index` map its categories and venues to the model's.
    """
    require_fit(len(points) == 3)
    require_indices(venues, min(points.shape[1], len(category), len(index)))
    blocks = (len(venues) + BLOCK - 1) // BLOCK
    columns = Columns(
        venues.copy(), np.zeros(blocks * BLOCK, np.int64), np.zeros((blocks, 3 + description.shape[1], BLOCK), F)
    )
    # Each table has its own loop, so that the processor can fetch many of its rows at once.
    for at in range(len(venues)):
        columns.category[at] = category_index[checked_index(category[venues[at]], len(category_index))]
    for axis in range(3):
        for at in range(len(venues)):
            columns.numbers[at // BLOCK, axis, at % BLOCK] = points[axis, venues[at]]
    in_model = np.empty(len(venues), np.int64)
    for at in range(len(venues)):
        in_model[at] = index[venues[at]]
    require_indices(in_model, len(description))
    for at in range(len(venues)):
        for row in range(description.shape[1]):
            columns.numbers[at // BLOCK, 3 + row, at % BLOCK] = description[in_model[at], row]
    return columns


@long_kernel
def score(
    heads: Heads, context: Context, columns: Columns, onward: Linked, covisited: Linked, log_count: Vector
) -> tuple[Vector, Workings]:
    """Return each column's logit, and the intermediate values that reasons need.

    In the chance of exploring, a column stands for `exp(log_count)` venues, or for itself if `log_count` is empty.
    """
    require_matching(heads, context, columns)
    require_fit(len(log_count) == 0 or len(log_count) == len(columns.venue))
    require_indices(columns.category, context.by_category.shape[1])
    blocks = len(columns.numbers)
    values = np.empty((blocks, len(heads.exploring.kept), BLOCK), F)
    # `direct` is the part that is added to a score without passing through a head.
    by_column = np.empty((4, blocks * BLOCK), F)
    logits, direct, curve, hours_lift = by_column[0], by_column[1], by_column[2], by_column[3]
    transitions, covisits = _summed(columns, onward), _summed(columns, covisited)
    segments = _segments(heads, context)
    rows = rows_for(heads.pair)
    rows[LOCATED] = context.located
    place = np.empty((4, BLOCK), F)
    for block in range(blocks):
        own = slice(block * BLOCK, (block + 1) * BLOCK)
        numbers = columns.numbers[block]
        copy(rows[TRANSITIONS], transitions[own])
        copy(rows[COVISITS], covisits[own])
        _by_distance(context, segments, numbers, place, rows)
        _by_taste(heads, context, numbers[3 + heads.statistics :], columns.category[own], rows, direct[own])
        copy(curve[own], rows[CURVE])
        copy(hours_lift[own], rows[HOURS_LIFT])
        computed = run(heads.pair, rows, BLOCK)
        for row in range(values.shape[1]):
            copy(values[block, row], numbers[3 + row] if row < heads.statistics else computed[row - heads.statistics])
        copy(logits[own], direct[own])
        add_head(heads.exploring, context.intent, values[block], logits[own], place[3])

    logits = logits[: len(columns.venue)]
    column, returning = _returns(heads, context, columns, values)
    workings = Workings(values, curve, hours_lift, column, returning)
    _weigh_returns(heads, context, workings, direct, log_count, logits)
    return logits, workings


@helper
def require_matching(heads: Heads, context: Context, columns: Columns) -> None:
    """Refuse a context or columns that are sized for another model, and columns that hold no venue."""
    width, size = heads.exploring.hidden.shape
    require_fit(len(context.intent) == heads.exploring.start + size + 2 * width)
    require_fit(heads.common + len(context.habits) + len(context.recency) == len(heads.returning.kept))
    require_fit(len(context.familiar) == context.habits.shape[1] == context.point.shape[1])
    blocks, rows, block_size = columns.numbers.shape
    require_fit(rows == 3 + heads.statistics + CLOCK_SIZE and block_size == BLOCK)
    require_fit(0 < len(columns.venue) <= len(columns.category) == blocks * BLOCK)


@helper
def add_head(head: Head, intent: Vector, values: Matrix, scores: Vector, layer: Vector) -> None:
    """Add the head's output for each column of `values` [features, n] to `scores`. `layer` is scratch space."""
    width, size = head.hidden.shape
    count = len(scores)
    linear = np.empty(size, F)
    for feature in range(size):
        linear[feature] = intent[head.start + feature] * head.kept[feature]
    add_product(scores, linear, values, count)
    for unit in range(width):
        bias, output = intent[head.start + size + unit], intent[head.start + size + width + unit]
        for i in range(count):
            layer[i] = bias
        add_product(layer, head.hidden[unit], values, count)
        for i in range(count):
            scores[i] += output * (layer[i] if layer[i] > 0 else ZERO)


@helper
def column_of(columns: Columns, venue: int) -> int:
    """Find a venue's column, or -1 if it is not being scored."""
    venues = columns.venue
    if 0 <= venue < len(venues) and venues[venue] == venue:
        return venue
    low, size = 0, len(venues)
    while size > 1:
        half = size // 2
        low += half * (venues[low + half] <= venue)
        size -= half
    return low if venues[low] == venue else -1


@helper
def _summed(columns: Columns, linked: Linked) -> Vector:
    require_fit(len(linked.venue) == len(linked.weight))
    total = np.zeros(len(columns.category), F)
    for at in range(len(linked.venue)):
        column = column_of(columns, linked.venue[at])
        if column >= 0:
            total[column] += linked.weight[at]
    return total


@helper
def _segments(heads: Heads, context: Context) -> Matrix:
    """Return the intercept and the fall of each straight piece of the distance curve: [2, KNOTS].

    The curve is 0 for a request with no position.
    """
    segments = np.zeros((2, KNOTS), F)
    height = 2.0
    for piece in range(KNOTS - 1 if context.located else 0):
        slope = context.intent[heads.hours_taste + CLOCK_SIZE + piece]
        fall = max(slope, 0.0) + math.log1p(math.exp(-abs(slope)))
        segments[0, piece] = height + fall * piece
        segments[1, piece] = fall
        height -= fall
    return segments


@helper
def _by_distance(context: Context, segments: Matrix, numbers: Matrix, place: Matrix, rows: Matrix) -> None:
    """Fill the input rows that depend on distance, for one block. `place` is scratch space."""
    for axis in range(3):
        origin = context.origin[axis]
        for i in range(BLOCK):
            place[axis, i] = numbers[axis, i] - origin
    knot, curve = rows[KNOT], rows[CURVE]
    for i in range(BLOCK):
        km = np.sqrt(place[0, i] * place[0, i] + place[1, i] * place[1, i] + place[2, i] * place[2, i])
        knot[i] = log(ONE + F(KNOT_UNITS_PER_KM) * km) * F(KNOTS_PER_LOG_UNIT)
    for i in range(BLOCK):
        piece = np.uint32(knot[i]) % np.uint32(KNOTS)
        curve[i] = segments[0, piece] - segments[1, piece] * knot[i]

    first, second, third = rows[NEARNESS], rows[NEARNESS + 1], rows[NEARNESS + 2]
    for i in range(BLOCK):
        first[i] = second[i] = third[i] = 0
    for anchor in range(context.pull.shape[1]):
        x, y, z = context.point[0, anchor], context.point[1, anchor], context.point[2, anchor]
        a, b, c = context.pull[0, anchor], context.pull[1, anchor], context.pull[2, anchor]
        for i in range(BLOCK):
            east, north, up = place[0, i] - x, place[1, i] - y, place[2, i] - z
            near = ONE / (east * east + north * north + up * up + F(HOME_SOFTENING_KM2))
            first[i] += a * near
            second[i] += b * near
            third[i] += c * near


@helper
def _by_taste(heads: Heads, context: Context, hours: Matrix, category: Indices, rows: Matrix, direct: Vector) -> None:
    """Fill the input rows that depend on category and hour, and the `direct` scores, for one block."""
    _look_up(rows[CATEGORY_VENUES], context.by_category[0], category)
    _look_up(rows[CATEGORY_VISITS], context.by_category[1], category)
    _look_up(direct, context.by_category[2], category)
    lift, curve = rows[HOURS_LIFT], rows[CURVE]
    for i in range(BLOCK):
        lift[i] = 0
        direct[i] += curve[i]
    add_product(rows[HOURS_LIFT], context.clock, hours, BLOCK)
    add_product(direct, context.intent[heads.hours_taste : heads.hours_taste + CLOCK_SIZE], hours, BLOCK)


@helper
def _look_up(found: Vector, table: Vector, index: Indices) -> None:
    for i in range(BLOCK):
        # An unsigned index spares Numba's test for a negative one.
        found[i] = table[np.uint64(index[i])]


@helper
def _returns(heads: Heads, context: Context, columns: Columns, values: Blocks) -> tuple[Indices, Matrix]:
    """Return each familiar venue's column, and the return head's inputs [features, familiar]."""
    familiar = len(context.familiar)
    column = np.empty(familiar, np.int64)
    returning = np.zeros((len(heads.returning.kept), in_whole_vectors(familiar)), F)
    for rank in range(familiar):
        column[rank] = at = column_of(columns, context.familiar[rank])
        for row in range(heads.common if at >= 0 else 0):
            returning[row, rank] = values[at // BLOCK, row, at % BLOCK]
    for habit in range(len(context.habits)):
        squashed = returning[heads.common + habit]
        for rank in range(familiar):
            squashed[rank] = squash(context.habits[habit, rank])
    for recency in range(len(context.recency)):
        copy(returning[heads.common + len(context.habits) + recency], context.recency[recency][:familiar])
    return column, returning


@helper
def _weigh_returns(
    heads: Heads, context: Context, workings: Workings, direct: Vector, log_count: Vector, logits: Vector
) -> None:
    """Shift the unfamiliar venues' logits to share the chance of exploring, and set the familiar venues' own."""
    returns = np.zeros(workings.returning.shape[1], F)
    add_head(heads.returning, context.intent, workings.returning, returns, np.empty(len(returns), F))
    weighed = logits.copy()
    for at in range(len(log_count)):
        weighed[at] += log_count[at]
    unfamiliar = len(logits)
    for column in workings.column:
        if column >= 0:
            weighed[column] = -np.inf
            unfamiliar -= 1
    if unfamiliar:
        shift = F(context.intent[heads.hours_taste + CLOCK_SIZE + KNOTS - 1] - log_sum(weighed))
        for at in range(len(logits)):
            logits[at] += shift
    for rank in range(len(workings.column)):
        if workings.column[rank] >= 0:
            logits[workings.column[rank]] = returns[rank] + direct[workings.column[rank]]
