"""Describes and scores venues for the starter, a block at a time so that their numbers stay in the fastest cache."""

import numpy as np

from ml.kernels.checks import checked_index, require_fit, require_indices
from ml.kernels.compiling import Indices, Matrix, Vector, helper, kernel
from ml.kernels.elementary import BLOCK, ONE, ZERO, F, add_product, clamp, copy, log
from ml.kernels.ranking import log_sum
from ml.kernels.starter_types import (
    COUNTED,
    KNOTS,
    NEW_FEATURES,
    SOFTENING_KM2,
    SORT_FEATURES,
    Head,
    Moment,
    Person,
    Venues,
)

# Nearness to the user's own venues is measured at these three scales.
DOOR_KM2 = F(0.04**2)
STREET_KM2 = F(0.3**2)
DISTRICT_KM2 = F(2.0**2)
_BY_SORT = NEW_FEATURES.index("appeal")
_TASTE = NEW_FEATURES.index("same_category")


@kernel
def describe_new(table: Venues, moment: Moment, person: Person, venues: Indices) -> Matrix:
    """Return [`NEW_FEATURES`, venues]."""
    _check(table, moment, person, venues)
    values = np.zeros((len(NEW_FEATURES), len(venues)), F)
    _describe(values, np.empty((3, len(venues)), F), np.empty(len(venues), F), table, moment, person, venues)
    return values


@kernel
def score_new(head: Head, table: Venues, moment: Moment, person: Person, venues: Indices) -> Vector:
    """Return the logits of venues as places to go for the first time, with the stated logits added."""
    _check(table, moment, person, venues)
    rows, biases = _set_by_context(head, person.context, len(NEW_FEATURES))
    logits = np.empty(len(venues), F)
    values = np.zeros((rows.shape[1], BLOCK), F)
    points = np.empty((3, BLOCK), F)
    for start in range(0, len(venues), BLOCK):
        block = venues[start : start + BLOCK]
        _describe(values, points, logits[start:], table, moment, person, block)
        _add_scores(logits[start:], rows, biases, head.output, values, len(block))
    return logits


@kernel
def score_described(head: Head, context: Vector, values: Matrix) -> Vector:
    scores = np.zeros(values.shape[1], F)
    rows, biases = _set_by_context(head, context, len(values))
    _add_scores(scores, rows, biases, head.output, values, len(scores))
    return scores


@kernel
def lifts_of(head: Head, context: Vector, values: Matrix, chosen: Indices, ordinary: Vector, behind: Matrix) -> Matrix:
    """Return [reasons, chosen]: what each would lose if the features that `behind` marks for a reason were ordinary."""
    require_fit(len(values) == len(ordinary) == behind.shape[1])
    require_indices(chosen, values.shape[1])
    count = len(chosen)
    # The first columns are the chosen venues as they are.
    varied = np.empty((len(values), (len(behind) + 1) * count), F)
    for row in range(len(values)):
        for reason in range(-1, len(behind)):
            is_varied = reason >= 0 and behind[reason, row] > 0
            for at in range(count):
                varied[row, (reason + 1) * count + at] = ordinary[row] if is_varied else values[row, chosen[at]]
    scores = np.zeros(varied.shape[1], F)
    rows, biases = _set_by_context(head, context, len(values))
    _add_scores(scores, rows, biases, head.output, varied, len(scores))
    lifts = np.empty((len(behind), count), F)
    for reason in range(len(behind)):
        for at in range(count):
            lifts[reason, at] = scores[at] - scores[(reason + 1) * count + at]
    return lifts


@kernel
def log_total(logits: Vector) -> float:
    require_fit(len(logits) > 0)
    return log_sum(logits)


@helper
def _check(table: Venues, moment: Moment, person: Person, venues: Indices) -> None:
    size = len(table.category)
    require_fit(len(moment.local_curve) == KNOTS and moment.by_sort.shape[1] == SORT_FEATURES)
    require_fit(len(moment.own_hour) == len(table.stated) == len(table.sort) == len(table.lead_type) == size)
    require_fit(table.counts.shape == (len(NEW_FEATURES) - COUNTED, size) and table.points.shape == (3, size))
    require_fit(len(person.here) in (0, 5) and person.anchors.shape[1] == 4)
    require_indices(venues, size)


@helper
def _set_by_context(head: Head, context: Vector, features: int) -> tuple[Matrix, Vector]:
    """Return the weights of each hidden unit and, last, of the linear term; and the units' biases.

    The weights are filled up with zeros to a multiple of eight, which `add_product` takes fastest.
    """
    units = len(head.output)
    set_ = np.zeros(features + units, F)
    require_fit(head.hidden.shape == (units, features) and head.from_context.shape == (len(context), len(set_)))
    add_product(set_, context, head.from_context, len(set_))
    rows = np.zeros((units + 1, (features + 7) // 8 * 8), F)
    for unit in range(units):
        copy(rows[unit], head.hidden[unit])
    copy(rows[units], set_[:features])
    return rows, set_[features:]


@helper
def _add_scores(total: Vector, rows: Matrix, biases: Vector, output: Vector, values: Matrix, count: int) -> None:
    add_product(total, rows[-1, : len(values)], values, count)
    unit = np.empty(count, F)
    for number in range(len(output)):
        bias, weight = biases[number], output[number]
        for at in range(count):
            unit[at] = bias
        add_product(unit, rows[number, : len(values)], values, count)
        for at in range(count):
            total[at] += weight * (unit[at] if unit[at] > ZERO else ZERO)


@helper
def _describe(
    values: Matrix, points: Matrix, stated: Vector, table: Venues, moment: Moment, person: Person, venues: Indices
) -> None:
    """Fill the start of `values` and of `stated`. Without a position or a history, those rows are left at 0."""
    for axis in range(3):
        _gather(points[axis], table.points[axis], venues)
    if len(person.here):
        _distances(values, points, len(venues), person.here, moment.local_curve)
    if len(person.anchors):
        _nearness(values[4], values[5, : len(venues)], values[6], points, person.anchors)
    by_sort, by_category, by_type = moment.by_sort, person.by_category, person.by_type
    for at in range(len(venues)):
        venue = np.uint64(venues[at])
        sort = np.uint64(checked_index(table.sort[venue], len(by_sort)))
        for column in range(SORT_FEATURES):
            values[_BY_SORT + column, at] = by_sort[sort, column]
        stated[at] = table.stated[venue]
        values[_TASTE, at] = by_category[np.uint64(checked_index(table.category[venue], len(by_category)))]
        values[_TASTE + 1, at] = by_type[np.uint64(checked_index(table.lead_type[venue], len(by_type)))]
    _gather(values[COUNTED - 1], moment.own_hour, venues)
    for row in range(len(table.counts)):
        _gather(values[COUNTED + row], table.counts[row], venues)


@helper
def _gather(target: Vector, source: Vector, venues: Indices) -> None:
    for at in range(len(venues)):
        target[at] = source[np.uint64(venues[at])]


@helper
def _distances(values: Matrix, points: Matrix, count: int, here: Vector, local_curve: Vector) -> None:
    distance, local, next_door, out_of_reach = values[0], values[1], values[2], values[3]
    x, y, z = points[0], points[1], points[2]
    a, b, c, per_reach = here[0], here[1], here[2], ONE / (here[3] * here[3])
    # A venue in the same building as the last check-in is a case of its own, which a stated position does not have.
    door_weight = F(2) * DOOR_KM2 * here[4]
    for at in range(count):
        squared_km = (x[at] - a) ** 2 + (y[at] - b) ** 2 + (z[at] - c) ** 2
        distance[at] = F(0.25) * log(squared_km + SOFTENING_KM2)
        next_door[at] = door_weight / (squared_km + DOOR_KM2)
        out_of_reach[at] = F(0.5) * log(ONE + squared_km * per_reach)
    first = F(0.25) * log(SOFTENING_KM2)
    for at in range(count):
        knot = clamp((distance[at] - first) * F(2 / np.log(2)), ZERO, F(KNOTS - 1.001))
        below = np.uint32(knot)
        low = local_curve[below]
        local[at] = low + (knot - F(below)) * (local_curve[below + np.uint32(1)] - low)


@helper
def _nearness(door: Vector, street: Vector, district: Vector, points: Matrix, anchors: Matrix) -> None:
    x, y, z = points[0], points[1], points[2]
    for at in range(len(street)):
        door[at] = street[at] = district[at] = ZERO
    for anchor in anchors:
        a, b, c, weight = anchor[0], anchor[1], anchor[2], anchor[3]
        for at in range(len(street)):
            squared_km = (x[at] - a) ** 2 + (y[at] - b) ** 2 + (z[at] - c) ** 2
            narrow = squared_km + STREET_KM2
            wide = squared_km + DISTRICT_KM2
            narrowest = squared_km + DOOR_KM2
            # One division serves all three scales.
            inverse = ONE / (narrowest * narrow * wide)
            share = weight * inverse * narrowest
            door[at] += DOOR_KM2 * inverse * narrow * wide
            street[at] += share * wide
            district[at] += share * narrow
    # Each has its own loop, because the compiler vectorises one that writes to a single array.
    for at in range(len(street)):
        door[at] = F(2) * log(ONE + door[at])
    for at in range(len(street)):
        street[at] = F(0.3) * log(STREET_KM2 * street[at] + F(1e-7)) + ONE
    for at in range(len(street)):
        district[at] = F(0.3) * log(DISTRICT_KM2 * district[at] + F(1e-7)) + ONE
