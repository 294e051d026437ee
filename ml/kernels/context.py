"""From a user's recent check-ins to their intent. It mirrors `ml.models.plus.histories` and `scoring.read`."""

import math

import numpy as np

from ml.features.formulas import ANCHORS, CLOCK_SIZE, FAMILIAR, GAP_BINS, HARMONICS
from ml.kernels.compiling import Indices, Matrix, Vector, Visits, helper, kernel
from ml.kernels.elementary import BLOCK, ONE, ZERO, F, add_product, copy, log, point_of
from ml.kernels.plus_types import Context, Linked, Links, Network
from ml.kernels.program import rows_for, run
from ml.places.clock import DAY, HOUR, SATURDAY

# The inputs of the two programs, in the order of `Visit` and `LastVisit`.
VISIT_INPUTS = 8
LAST_VISIT_INPUTS = 4
_SLOTS = 4 * FAMILIAR


@kernel
def read_context(
    network: Network,
    index: Indices,
    recent: Visits,
    hidden: Vector,
    time: float,
    offset: int,
    located: bool,
    lat: float,
    lon: float,
    last_venue: int,
    at_last_venue: bool,
    gap_s: float,
) -> Context:
    """`index` takes a catalogue's venue to the model's, and `last_venue` is the model's."""
    origin = np.empty(3, F)
    origin[0], origin[1], origin[2] = point_of(lat, lon)
    local = time + offset
    entry, latest = _familiar(recent)
    points = np.empty((3, len(recent)), F)
    for at in range(len(recent)):
        x, y, z = point_of(recent[at]["lat"], recent[at]["lon"])
        points[0, at], points[1, at], points[2, at] = x - origin[0], y - origin[1], z - origin[2]
    habits = _habits(network, index, recent, points, entry, len(latest), time, local, at_last_venue)

    familiar = np.empty(len(latest), np.int64)
    point = np.empty((3, len(latest)), F)
    pull = np.empty((3, min(len(latest), ANCHORS)), F)
    rows = rows_for(network.recency)
    for rank in range(len(latest)):
        at = latest[rank]
        familiar[rank] = recent[at]["venue"]
        rows[0, rank] = (time - recent[at]["time"]) / DAY
        rows[1, rank] = len(recent) - 1 - at
        rows[2, rank] = rank
        rows[3, rank] = local % DAY / HOUR
        for axis in range(3):
            point[axis, rank] = points[axis, at]
            if rank < ANCHORS:
                pull[axis, rank] = np.sqrt(habits[network.anchor_rows[axis], rank])
    recency = run(network.recency, rows, len(latest))

    by_category = np.zeros((3, len(network.category_in)), F)
    clock = _clock(local)
    inputs = np.zeros(len(network.context), F)
    size = len(hidden)
    copy(inputs, hidden)
    _embed(network, last_venue, inputs[size : 2 * size])
    _profile(network, index, familiar, habits, by_category, inputs[2 * size : 3 * size])
    _situation(clock, local, gap_s, habits, inputs[3 * size :])
    intent = _intent(network, inputs)
    add_product(by_category[2], intent[: len(network.category_out)], network.category_out, by_category.shape[1])
    return Context(familiar, point, habits, recency, pull, origin, located, clock, by_category, intent)


@kernel
def linked_to(links: Links, index: Indices, venue_of: Indices, venues: Indices, decay: Vector) -> Linked:
    """The crowd's links from the first of these venues, as many as `decay` has weights for."""
    sources = min(len(venues), len(decay))
    size = 0
    for at in range(sources):
        size += links.bounds[index[venues[at]] + 1] - links.bounds[index[venues[at]]]
    linked = Linked(np.empty(size, np.int64), np.empty(size, F))
    for at in range(sources):
        for link in range(links.bounds[index[venues[at]]], links.bounds[index[venues[at]] + 1]):
            size -= 1
            linked.venue[size] = venue_of[links.venue[link]]
            linked.weight[size] = links.weight[link] * decay[at]
    return linked


@helper
def squash(count: np.float32) -> np.float32:
    return log(ONE + F(4) * count) * F(0.5)


@helper
def _familiar(recent: Visits) -> tuple[Indices, Indices]:
    """For each check-in, its venue's rank by recency, or -1 past the familiar; and each rank's latest check-in."""
    entry = np.empty(len(recent), np.int64)
    latest = np.empty(FAMILIAR, np.int64)
    ranks = np.full(_SLOTS, -1)
    found = 0
    for at in range(len(recent) - 1, -1, -1):
        venue = recent[at]["venue"]
        slot = (venue * 40_503 >> 4) % _SLOTS
        while ranks[slot] >= 0 and recent[latest[ranks[slot]]]["venue"] != venue:
            slot = (slot + 1) % _SLOTS
        if ranks[slot] < 0 and found < FAMILIAR:
            ranks[slot] = found
            latest[found] = at
            found += 1
        entry[at] = ranks[slot]
    return entry, latest[:found]


@helper
def _habits(
    network: Network,
    index: Indices,
    recent: Visits,
    points: Matrix,
    entry: Indices,
    venues: int,
    time: float,
    local: float,
    at_last_venue: bool,
) -> Matrix:
    habits = np.zeros((network.habits.outputs, venues), F)
    rows = rows_for(network.habits)
    for start in range(0, len(recent), BLOCK):
        last = recent[len(recent) - 1]
        last_category = network.category[index[last["venue"]]]
        gap_now = _gap_level(time - last["time"])
        count = min(BLOCK, len(recent) - start)
        for i in range(count):
            at = start + i
            visit = recent[at]
            day = math.floor((visit["time"] + visit["offset"]) / DAY)
            rows[0, i] = (time - visit["time"]) / DAY
            rows[1, i] = (visit["time"] + visit["offset"] - day * DAY - local % DAY) / HOUR
            rows[2, i] = (day + 3) % 7
            rows[3, i] = _weekday(local)
            # The rest is about the check-in before. The oldest has none.
            before = recent[max(at - 1, 0)]
            follows = at > 0 and at_last_venue
            rows[4, i] = _gap_level(visit["time"] - before["time"]) - gap_now
            rows[5, i] = follows and before["venue"] == last["venue"]
            rows[6, i] = follows and network.category[index[before["venue"]]] == last_category
            squared_km = points[0, at - 1] ** 2 + points[1, at - 1] ** 2 + points[2, at - 1] ** 2
            rows[7, i] = 1 / (1 + 4 * squared_km) if at else 0
        weights = run(network.habits, rows, count)
        for i in range(count):
            if entry[start + i] >= 0:
                for habit in range(len(habits)):
                    habits[habit, entry[start + i]] += weights[habit, i]
    return habits


@helper
def _embed(network: Network, venue: int, embedding: Vector) -> None:
    for i in range(len(embedding)):
        embedding[i] = network.describe_bias[i] + network.category_in[network.category[venue], i]
    add_product(embedding, network.description[venue], network.describe, len(embedding))


@helper
def _profile(
    network: Network, index: Indices, familiar: Indices, habits: Matrix, by_category: Matrix, profile: Vector
) -> None:
    described = np.zeros(len(network.describe), F)
    for rank in range(len(familiar)):
        venue = index[familiar[rank]]
        category = network.category[venue]
        for i in range(len(described)):
            described[i] += network.description[venue, i]
        # The last category is none.
        if category < len(network.category_in) - 1:
            by_category[0, category] += 1
            by_category[1, category] += np.sqrt(habits[network.anchor_rows[1], rank])
            for i in range(len(profile)):
                profile[i] += network.category_in[category, i]
    add_product(profile, described, network.describe, len(profile))
    for i in range(len(profile)):
        profile[i] *= F(2 / (len(familiar) + 2))


@helper
def _situation(clock: Vector, local: float, gap_s: float, habits: Matrix, situation: Vector) -> None:
    copy(situation, clock)
    situation[CLOCK_SIZE + _weekday(local)] = 1
    bins, extent = situation[CLOCK_SIZE + 7 :], situation[CLOCK_SIZE + 7 + GAP_BINS :]
    for at in range(GAP_BINS):
        bins[at] = max(0.0, 1 - abs(min(float(_gap_level(gap_s)) * 1.45, GAP_BINS - 1.0) - at))
    extent[0] = habits.shape[1]
    for habit in range(len(habits)):
        for rank in range(habits.shape[1]):
            extent[1 + habit] += habits[habit, rank]
    for at in range(len(extent)):
        extent[at] = F(0.5) * squash(extent[at])


@helper
def _intent(network: Network, inputs: Vector) -> Vector:
    layer = network.context_bias.copy()
    add_product(layer, inputs, network.context, len(layer))
    for i in range(len(layer)):
        layer[i] = layer[i] if layer[i] > 0 else ZERO
    intent = network.intent_bias.copy()
    add_product(intent, layer, network.to_intent, len(intent))
    return intent


@helper
def _clock(local: float) -> Vector:
    clock = np.empty(CLOCK_SIZE, F)
    for harmonic in range(HARMONICS):
        angle = local % DAY / DAY * 2 * math.pi * (harmonic + 1)
        clock[harmonic] = math.cos(angle)
        clock[HARMONICS + harmonic] = math.sin(angle)
    clock[-1] = (_weekday(local) >= SATURDAY) - 2 / 7
    return clock


@helper
def _weekday(local: float) -> int:
    return (math.floor(local / DAY) + 3) % 7


@helper
def _gap_level(gap_s: float) -> np.float32:
    return log(F(1 + gap_s / 120))
