"""Whether a venue's own check-ins bear out "Usually busy at this hour"."""

import numpy as np

from ml.arrays import Array
from ml.features.crowd import HOURS_KERNEL
from ml.features.formulas import HARMONICS, clock_basis

_STEPS_AN_HOUR = 4
_HOURS = (np.arange(24 * _STEPS_AN_HOUR) + 0.5) / _STEPS_AN_HOUR
_DAILY = 2 * HARMONICS
_SMOOTH = np.array(clock_basis(np, _HOURS, np.zeros(len(_HOURS)))[:_DAILY]).T
# A model's hours are smoothed, so a crowd at midnight still shows at three. Undoing that gives a sharper curve, which
# has ripples of its own. An hour is busy only if it is above the venue's average on both. [steps, harmonics, 2]
_CURVES = np.stack([_SMOOTH, _SMOOTH * 2 / HOURS_KERNEL[:_DAILY]], 2).astype(np.float32)


def is_busy(hours: Array, hour: float) -> Array:
    """Test the venues' `hours`, [venues, clock], leaving out the last column: a busy weekend is no busy night."""
    return np.asarray((hours[:, :_DAILY] @ _CURVES[int(hour * _STEPS_AN_HOUR)]).min(1) > 0)
