"""Channels that had not shown their whole range by the end of the history, such as a temperature or a battery."""

import numpy as np

_POINTS, _FEWEST = 256, 64
_WANDERS = 2.0  # a random walk moves 4 times as far in 16 times as long, and a settled channel no further
_STEADY = 0.95  # the rank correlation of a steady trend with time
_ONWARD = 4
_FALLS = 0.002  # the share of a meter's readings that may be faulty


def _levels(channel: np.ndarray) -> np.ndarray:
    """The medians of its parts; none if it is too short."""
    channel = channel[~np.isnan(channel)]
    parts = np.array_split(channel, min(_POINTS, len(channel))) if len(channel) >= _FEWEST else []
    return np.array([np.median(part) for part in parts])


def _move(levels: np.ndarray, parts: int) -> float:
    """How far the level usually moves in one of so many parts of the whole."""
    lag = len(levels) // parts
    return float(np.median(np.abs(levels[lag:] - levels[:-lag])))


def only_drifts(channel: np.ndarray) -> bool:
    """Whether a channel creeps all the time, rather than in a few steps, and does little else."""
    if not len(levels := _levels(channel)):
        return False
    seen = channel[~np.isnan(channel)]
    middles = (np.arange(len(levels)) + 0.5) * len(seen) / len(levels)
    rest = np.std(seen - np.interp(np.arange(len(seen)), middles, levels))
    near, middle, far = (_move(levels, parts) for parts in (64, 16, 4))
    return bool(far > 1.5 * middle and middle > 1.5 * near and far > 2 * rest)


def _counts_up(channel: np.ndarray, levels: np.ndarray) -> bool:
    """Whether a channel is a meter's total: it all but never falls, and rises about as fast at the end as before."""
    changes, quarters = np.diff(channel[~np.isnan(channel)]), np.diff(levels[:: (len(levels) - 1) // 4])
    return bool(np.mean(changes < 0) < _FALLS and quarters.min() > quarters.max() / 4)


def leeway(values: np.ndarray) -> np.ndarray:
    """(4, channels): how far down a channel may go, its lowest and highest level so far, and how far up it may go.

    One that wanders may go on by its whole range, and a steady trend by several. A meter's level never
    counts. The others have no leeway.
    """
    bounds = np.zeros((4, len(values)))
    for bound, channel in zip(bounds.T, values, strict=True):
        if len(levels := _levels(channel)) and _counts_up(channel, levels):
            bound[:] = -np.inf, np.median(levels), np.median(levels), np.inf
        elif len(levels) and _move(levels, 4) > _WANDERS * _move(levels, 64):
            low, high = np.quantile(levels, [0.02, 0.98])
            trend = np.corrcoef(levels.argsort(kind="stable").argsort(), np.arange(len(levels)))[0, 1]
            down, up = ((high - low) * (_ONWARD if side * trend > _STEADY else 1) for side in (-1, 1))
            bound[:] = low - down, low, high, high + up
    return bounds


def within_leeway(levels: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Levels (excerpts, channels), less the part that their leeway excuses."""
    bottom, low, high, top = bounds
    return levels.clip(low, high) + levels - levels.clip(bottom, top)
