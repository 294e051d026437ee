"""The loops of the starter model. Serving and training both describe venues with them, so the two cannot differ."""

from typing import NamedTuple

import numpy as np

from ml.kernels.checks import checked_index, require_fit, require_indices
from ml.kernels.compiling import Indices, Matrix, SmallIndices, Vector, Visits, checked_tuple, helper, kernel
from ml.kernels.elementary import BLOCK, ONE, ZERO, F, add_product, clamp, exp, log
from ml.places.clock import DAY, HOUR, SATURDAY

# These are the rows of `describe_new`. The last are copied from `Venues.counts`.
NEW_FEATURES = (
    *("distance", "local_distance", "near_own", "around_own", "next_door", "beside_own", "out_of_reach"),
    *("appeal", "type_hour", "typically_open", "follows", "same_category", "alike_types", "own_hour"),
    *(
        "visitors",
        "loyalty",
        "trend",
        "category_lift",
        "busy_street",
        "busy_district",
        "dense_street",
        "dense_district",
    ),
)
COUNTED = NEW_FEATURES.index("visitors")
# These are the rows of `describe_known`.
KNOWN_FEATURES = (
    *("visits", "this_week", "this_month", "at_this_hour", "on_such_days", "after_the_last"),
    *("hours_since", "checkins_since", "is_last", "distance", "type_hour", "visitors"),
)
# Nobody minds a walk this short, and positions are no more exact.
SOFTENING_KM2 = F(0.1**2)
# A curve of distance has a knot at every doubling from the softening on.
KNOTS = 13
# Nearness to the user's own venues is measured at these three scales.
DOOR_KM2 = F(0.04**2)
STREET_KM2 = F(0.3**2)
DISTRICT_KM2 = F(2.0**2)
ANCHORS = 16


@checked_tuple
class Venues(NamedTuple):
    """What the starter reads of every venue, by its index in the catalogue."""

    points: Matrix  # [3, venues]
    category: SmallIndices
    lead_type: SmallIndices
    main_type: SmallIndices
    # It is 1 where the venue's own opening hours are unknown, so that its type's stand in.
    hours_unknown: Vector
    counts: Matrix  # [features, venues]


@checked_tuple
class Taste(NamedTuple):
    """What the user's venues say of them."""

    anchors: Matrix  # [anchors, 4]: a point, and a weight
    by_category: Vector
    by_type: Vector


@kernel
def read_taste(table: Venues, own: Indices, weights: Vector, likeness: Matrix, categories: int) -> Taste:
    """Summarise the user's `own` venues. The last of the `categories` stands for none, and is nobody's taste."""
    require_fit(len(own) == len(weights) and categories > 0)
    require_indices(own, len(table.category))
    by_category = np.zeros(categories, F)
    by_type = np.zeros(len(likeness), F)
    for venue in own:
        by_category[checked_index(table.category[venue], categories)] += ONE
        alike = likeness[checked_index(table.lead_type[venue], len(likeness))]
        for other in range(len(by_type)):
            by_type[other] += alike[other] * alike[other]
    by_category[-1] = ZERO

    left = weights.copy()
    anchors = np.zeros((min(ANCHORS, len(own)), 4), F)
    total = ZERO
    for anchor in anchors:
        heaviest = 0
        for at in range(len(left)):
            heaviest = at if left[at] >= left[heaviest] else heaviest
        for axis in range(3):
            anchor[axis] = table.points[axis, own[heaviest]]
        anchor[3] = left[heaviest]
        total += left[heaviest]
        left[heaviest] = -ONE
    for anchor in anchors:
        anchor[3] /= total
    return Taste(anchors, by_category, by_type)


@kernel
def describe_new(
    table: Venues, venues: Indices, here: Vector, local_curve: Vector, by_type: Matrix, own_hour: Vector, taste: Taste
) -> Matrix:
    """Return [`NEW_FEATURES`, venues] for venues that the user has not been to.

    `here` is a point, or empty. `by_type` is [types, 4]: the appeal, and the three features of the moment after it.
    """
    size = len(table.category)
    require_fit(len(local_curve) == KNOTS and len(own_hour) == size and by_type.shape == (len(taste.by_type), 4))
    require_fit(table.counts.shape == (len(NEW_FEATURES) - COUNTED, size) and len(here) in (0, 4))
    require_indices(venues, size)
    values = np.zeros((len(NEW_FEATURES), len(venues)), F)
    points = np.empty((3, len(venues)), F)
    for axis in range(3):
        _gather(points[axis], table.points[axis], venues)
    if len(here):
        _distances(values[0], values[1], values[4], values[6], points, here, local_curve)
    if len(taste.anchors):
        _nearness(values[5], values[2], values[3], points, taste.anchors)
    for at in range(len(venues)):
        venue = venues[at]
        lead = checked_index(table.lead_type[venue], len(by_type))
        main = checked_index(table.main_type[venue], len(by_type))
        values[7, at] = F(0.5) * (by_type[lead, 0] + by_type[main, 0])
        at_this_hour = F(0.5) * (by_type[lead, 1] + by_type[main, 1])
        # A venue that states its own hours is not marked down for keeping others than its type's.
        values[8, at] = at_this_hour if table.hours_unknown[venue] else max(at_this_hour, -ONE)
        values[9, at] = F(0.5) * (by_type[lead, 2] + by_type[main, 2]) * table.hours_unknown[venue]
        values[10, at] = F(0.5) * (by_type[lead, 3] + by_type[main, 3])
        values[11, at] = taste.by_category[checked_index(table.category[venue], len(taste.by_category))]
        values[12, at] = taste.by_type[lead]
    for row in (values[11], values[12]):
        for at in range(len(row)):
            row[at] = log(ONE + row[at])
    _gather(values[13], own_hour, venues)
    for row in range(len(table.counts)):
        _gather(values[COUNTED + row], table.counts[row], venues)
    return values


@kernel
def describe_known(
    table: Venues, visited: Indices, history: Visits, time: float, offset: int, here: Vector, by_type: Matrix
) -> Matrix:
    """Return [`KNOWN_FEATURES`, visited] for the user's own venues, which must be in ascending order."""
    require_fit(len(history) > 0 and len(here) == 4 and by_type.shape[1] == 4)
    require_indices(visited, len(table.category))
    values = np.zeros((len(KNOWN_FEATURES), len(visited)), F)
    # A venue that has dropped out of the recent history counts as visited once, a year and all of its check-ins ago.
    values[6] = 24 * 365
    values[7] = len(history)
    last = history[-1]["venue"]
    for step in range(len(history)):
        visit = history[step]
        at = checked_index(np.searchsorted(visited, visit["venue"]), len(visited))
        local = visit["time"] + visit["offset"]
        # Ages count from the last check-in, so that habits outlast a pause.
        age_days = F((history[-1]["time"] - visit["time"]) / DAY)
        hours_apart = F(12 - abs((time + offset - local) % DAY / HOUR - 12))
        near_hour = exp(F(-0.35) * hours_apart * hours_apart)
        month = exp(age_days * F(-0.023))
        values[0, at] += ONE
        values[1, at] += exp(age_days * F(-0.1))
        values[2, at] += month
        values[3, at] += near_hour
        values[4, at] += near_hour * month * F(_is_weekend(local) == _is_weekend(time + offset))
        values[5, at] += F(step > 0 and history[step - 1]["venue"] == last)
        values[6, at] = max(time - visit["time"], 0) / HOUR
        values[7, at] = len(history) - 1 - step
    for at in range(len(visited)):
        venue = visited[at]
        for row in range(6):
            values[row, at] = log(F(0.1) + values[row, at]) * F(0.5)
        for row in range(6, 8):
            values[row, at] = log(ONE + values[row, at]) * F(0.3)
        values[8, at] = F(venue == last)
        squared_km = SOFTENING_KM2
        for axis in range(3):
            squared_km += (table.points[axis, venue] - here[axis]) ** 2
        values[9, at] = F(0.25) * log(squared_km)
        values[10, at] = by_type[checked_index(table.main_type[venue], len(by_type)), 1]
        values[11, at] = table.counts[0, venue]
    return values


@kernel
def head(values: Matrix, hidden: Matrix, output: Vector, from_context: Matrix, context: Vector) -> Vector:
    """Score each column of `values` by a linear term and one hidden layer. The context sets the term and the bias."""
    features, count = values.shape
    require_fit(
        hidden.shape == (len(output), features) and from_context.shape == (len(context), features + len(output))
    )
    set_by_context = np.zeros(features + len(output), F)
    add_product(set_by_context, context, from_context, len(set_by_context))
    scores = np.zeros(count, F)
    block = np.empty((features, BLOCK), F)
    unit = np.empty(BLOCK, F)
    for start in range(0, count, BLOCK):
        size = min(BLOCK, count - start)
        for row in range(features):
            source = values[row, start:]
            for at in range(size):
                block[row, at] = source[at]
        total = scores[start:]
        add_product(total, set_by_context[:features], block, size)
        for number in range(len(output)):
            unit[:] = set_by_context[features + number]
            add_product(unit, hidden[number], block, size)
            weight = output[number]
            for at in range(size):
                total[at] += weight * (unit[at] if unit[at] > ZERO else ZERO)
    return scores


@helper
def _gather(target: Vector, source: Vector, venues: Indices) -> None:
    for at in range(len(venues)):
        target[at] = source[np.uint64(venues[at])]


@helper
def _distances(
    distance: Vector,
    local: Vector,
    next_door: Vector,
    out_of_reach: Vector,
    points: Matrix,
    here: Vector,
    local_curve: Vector,
) -> None:
    x, y, z = points[0], points[1], points[2]
    for at in range(len(distance)):
        squared_km = (x[at] - here[0]) ** 2 + (y[at] - here[1]) ** 2 + (z[at] - here[2]) ** 2
        distance[at] = F(0.25) * log(squared_km + SOFTENING_KM2)
        out_of_reach[at] = F(0.5) * log(ONE + squared_km / (here[3] * here[3]))
        next_door[at] = F(2) * DOOR_KM2 / (squared_km + DOOR_KM2)
    first = F(0.25) * log(SOFTENING_KM2)
    for at in range(len(distance)):
        knot = clamp((distance[at] - first) * F(2 / np.log(2)), ZERO, F(KNOTS - 1.001))
        below = np.uint64(knot)
        low = local_curve[below]
        local[at] = low + (knot - F(below)) * (local_curve[below + np.uint64(1)] - low)


@helper
def _nearness(door: Vector, street: Vector, district: Vector, points: Matrix, anchors: Matrix) -> None:
    x, y, z = points[0], points[1], points[2]
    for anchor in anchors:
        a, b, c, weight = anchor[0], anchor[1], anchor[2], anchor[3]
        for at in range(len(street)):
            squared_km = (x[at] - a) ** 2 + (y[at] - b) ** 2 + (z[at] - c) ** 2
            narrow = squared_km + STREET_KM2
            wide = squared_km + DISTRICT_KM2
            # One division serves both scales.
            share = weight / (narrow * wide)
            door[at] += DOOR_KM2 / (squared_km + DOOR_KM2)
            street[at] += share * wide
            district[at] += share * narrow
    for at in range(len(street)):
        door[at] = F(2) * log(ONE + door[at])
        street[at] = F(0.3) * log(STREET_KM2 * street[at] + F(1e-7)) + ONE
        district[at] = F(0.3) * log(DISTRICT_KM2 * district[at] + F(1e-7)) + ONE


@helper
def _is_weekend(local: float) -> bool:
    return (local // DAY + 3) % 7 >= SATURDAY
