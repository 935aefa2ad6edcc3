"""Targets that cannot go below zero, such as counts and solar power: they have rested there, and never passed it."""

import numpy as np

_RESTS = 2  # one zero may be a series on its way through


def count_zeros(values: np.ndarray) -> np.ndarray:
    """(1 + time, targets): the zeros before each row of `values` (targets, time), or −inf after a negative value."""
    return np.pad(np.where(values < 0, -np.inf, values == 0).T.cumsum(0), [(1, 0), (0, 0)])


def bounded(forecasts: np.ndarray, zeros: np.ndarray) -> np.ndarray:
    """Raise forecasts (origins, horizon, targets) in place, given the `zeros` (origins, targets) before each origin."""
    return np.maximum(forecasts, np.where(zeros >= _RESTS, 0.0, -np.inf)[:, None], out=forecasts)
