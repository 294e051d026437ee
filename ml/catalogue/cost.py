"""Reckon a filter's work before doing any of it, in steps of about a microsecond.

The reckoning reads only the sizes of fields. So it is the same on every replica, whatever is cached, and it does not
depend on which venues match.
"""

from ml.catalogue.conditions import Condition, Like, Test, Within, leaves_of
from ml.catalogue.index import VenueIndex
from ml.catalogue.matching import fields_of, lookup_of
from ml.catalogue.scans import Scan

# In each chunk, a test has this fixed cost, and this much more for each value of an IN.
TEST_STEPS = 15
VALUE_STEPS = 2
# RE2 takes these for each text and each character. A pass in search of a pattern's needle takes the last.
TEXT_STEPS = 0.1
CHARACTER_STEPS = 0.005
NEEDLE_STEPS = 0.0005
# By the length of its needle, this is the share of texts that a pattern is assumed to put to RE2.
SHARE_READ = (1.0, 1.0, 0.5, 0.2, 0.05)
# With more gaps than this, RE2's automaton outgrows its memory, and it follows every partial match separately.
FREE_GAPS = 8
SLOWDOWN_A_GAP = 2


def steps_of(condition: Condition, index: VenueIndex) -> float:
    return sum(_steps(test, index) for test in leaves_of(condition))


def _steps(test: Test, index: VenueIndex) -> float:
    values = len(test.spans) if isinstance(test, Within) else 1
    steps = max(len(index.chunks), 1) * (TEST_STEPS + VALUE_STEPS * values)
    if not isinstance(test, Like) or not isinstance(scan := lookup_of(test), Scan):
        return steps
    texts, characters = index.extent(fields_of(test)[0])
    slowdown = SLOWDOWN_A_GAP * scan.gaps if scan.gaps > FREE_GAPS else 1
    reading = TEXT_STEPS * texts + CHARACTER_STEPS * characters * slowdown
    return steps + NEEDLE_STEPS * characters + SHARE_READ[len(scan.needle)] * reading
