"""Values so far out, like a sensor's fill value, that statistics of a recording would describe little else."""

import numpy as np

from pmt.tasks.recordings.excerpts import spread_out
from pmt.training.calibration import centre_and_spread

_WILD, _SAMPLE = 30, 1 << 16  # spreads from a channel's centre; samples that those come from


def tame(values: np.ndarray, starts: np.ndarray, size: int) -> np.ndarray:
    """Which of the excerpts of (channels, time) hold no wild value. Where few do not, all count as tame."""
    wild, some = np.zeros(values.shape[1], bool), spread_out(np.arange(values.shape[1]), _SAMPLE)
    for channel in values:
        centre, spread = centre_and_spread(channel[some][~np.isnan(channel[some])])
        wild |= np.abs(channel - centre) > _WILD * spread
    places = np.flatnonzero(wild)
    clean = places.searchsorted(starts) == places.searchsorted(starts + size)
    return clean | (clean.mean() < 0.25)
