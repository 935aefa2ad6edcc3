"""Bounds that a target has rested at, and never passed: zero for counts and solar power, and 100 for percentages."""

import numpy as np

_RESTS = 2  # one may be a series on its way through
FULL = 100.0


def count_rests(room: np.ndarray) -> np.ndarray:
    """(1 + time, targets): the zeros before each row of `room` (targets, time), or −inf after a negative value."""
    return np.pad(np.where(room < 0, -np.inf, room == 0).T.cumsum(0), [(1, 0), (0, 0)])


def bounded(forecasts: np.ndarray, zeros: np.ndarray, fulls: np.ndarray) -> np.ndarray:
    """Clip forecasts (origins, horizon, targets) in place, given the rests (origins, targets) before each origin."""
    low, high = np.where(zeros >= _RESTS, 0.0, -np.inf), np.where(fulls >= _RESTS, FULL, np.inf)
    return forecasts.clip(low[:, None], high[:, None], out=forecasts)
