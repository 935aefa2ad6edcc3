"""Plain steps in a channel's level. Links between excerpts need long segments to show them."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import median_filter
from scipy.signal import find_peaks

_POINTS, _SHORTEST, _EDGE = 3200, 32, 6  # values that are read, in a segment, and in which a step is made
_MOST, _TRIED = 12, 32  # more steps than this are a pattern, and no regimes
_SURE = 10.0  # spreads
Level = tuple[float, float]


def shortest_segment(samples: int) -> int:
    return _SHORTEST * samples // _POINTS


def level_steps(channel: np.ndarray, threshold: float) -> dict[int, float]:
    """The first sample after each step, and its evidence: the `separation` of the levels on either side."""
    places = np.flatnonzero(~np.isnan(channel))
    places = places[:: 1 + len(places) // _POINTS]
    if len(places) < 3 * _SHORTEST:
        return {}
    x = channel[places].astype(np.float64)
    x -= np.median(x)
    jumps = np.abs(np.convolve(median_filter(x, _SHORTEST + 1), np.repeat([1, -1], _EDGE), "full"))[_EDGE - 1 :]
    peaks = _SHORTEST + find_peaks(jumps[_SHORTEST : len(x) - _SHORTEST], distance=_SHORTEST)[0]
    edges = [0, *np.sort(peaks[np.argsort(-jumps[peaks])[:_TRIED]]).tolist(), len(x)]
    levels = [level_of(x[start:end]) for start, end in pairwise(edges)]
    while len(edges) > 2:
        found = [_evidence(x[at - _EDGE : at + _EDGE], *levels[i : i + 2]) for i, at in enumerate(edges[1:-1])]
        if min(found) > threshold:
            return dict(zip(places[edges[1:-1]].tolist(), found, strict=True)) if len(found) <= _MOST else {}
        weakest = int(np.argmin(found))
        del edges[weakest + 1]
        levels[weakest : weakest + 2] = [level_of(x[edges[weakest] : edges[weakest + 1]])]
    return {}


def level_of(x: np.ndarray) -> Level:
    """The middle and the standard deviation, by the range without a twentieth of the values at each end.

    The median of a pump that switches on and off would jump from one end of that range to the other.
    """
    x = x[~np.isnan(x)]
    if not len(x):
        return 0.0, np.inf
    low, high = np.quantile(x[:: 1 + len(x) // _POINTS], [0.05, 0.95])
    return (low + high) / 2, (high - low) / 3.3


def separation(one: Level, other: Level) -> float:
    """The squared ratio of the distance between two levels to the spread around them."""
    step = abs(one[0] - other[0])
    return float(step and (step / max(one[1], other[1], step / _SURE)) ** 2)


def _evidence(edge: np.ndarray, before: Level, after: Level) -> float:
    step, made = after[0] - before[0], np.median(edge[_EDGE:]) - np.median(edge[:_EDGE])
    return separation(before, after) if step and made / step >= 0.5 else 0.0  # a slope is no step
