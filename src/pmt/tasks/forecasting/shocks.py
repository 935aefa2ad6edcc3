"""Lags without the shocks that a linear map, fitted on ordinary rows, would misread."""

import numpy as np
from scipy.ndimage import median_filter

from pmt.tasks.forecasting.tracks import FARTHEST

_FEWEST_LAGS, _SETTLED = 24, 8


def without_spikes(lags: np.ndarray) -> np.ndarray:
    """A lone spike is replaced by its neighbours' median. A jump that has lasted two rows is none."""
    if len(wild := np.flatnonzero(np.ptp(lags, axis=1) > FARTHEST)):
        lags, around = lags.copy(), median_filter(lags[wild], (1, 3), mode="mirror")
        lags[wild] = np.where(np.abs(lags[wild] - around) > FARTHEST, around, lags[wild])
    return lags


def at_latest_level(lags: np.ndarray, period: int, horizon: int) -> np.ndarray:
    """Move the lags before a plain, lasting step to the level after it.

    Less the period's shape, all later values must lie beyond all earlier ones, by the range of either. No trend
    does that, nor a burst that has happened before. A step is not trusted to last over four times its age.
    """
    size = lags.shape[1]
    before, after = max(_SETTLED, period), max(3, min(period, size // 16), horizon // 4)
    if size < max(_FEWEST_LAGS, 2 * before, before + after):
        return lags
    x = (lags - lags[:, -1:]).astype(np.float32)
    if period > 1:
        shape = x[:, size % period :].reshape(len(x), -1, period).mean(1)
        x -= np.tile(shape, size // period + 1)[:, -size:]
    x *= np.sign(x[:, -1:] - x[:, :1])  # so that a step goes up
    rows = np.flatnonzero(x[:, -after:].min(1) - x[:, :before].max(1) > np.ptp(x, axis=1) / 3)
    x = x[rows]
    places = np.arange(before, size - after + 1)  # of the first value after a step
    top, bottom = (f.accumulate(x, 1)[:, places - 1] for f in (np.maximum, np.minimum))
    later_top, later_bottom = (f.accumulate(x[:, ::-1], 1)[:, size - 1 - places] for f in (np.maximum, np.minimum))
    clear = later_bottom - top > np.maximum(top - bottom, later_top - later_bottom) + 1e-3
    stepped = clear.any(1)
    lags = lags.copy() if stepped.any() else lags
    for row, at in zip(rows[stepped], places[::-1][clear[stepped, ::-1].argmax(1)], strict=True):
        count, back = min(before, size - at), before // period * period
        lags[row, :at] += lags[row, at : at + count].mean() - lags[row, at - back :][: min(count, back)].mean()
    return lags
