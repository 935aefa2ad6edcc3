"""Lags without the shocks that a linear map, fitted on ordinary rows, would misread."""

import numpy as np
from scipy.ndimage import median_filter

from pmt.tasks.forecasting.tracks import FARTHEST

_FEWEST_LAGS, _SETTLED = 24, 8


def without_shocks(lags: np.ndarray, period: int, horizon: int) -> np.ndarray:
    return at_latest_level(without_reset(without_spikes(lags)), period, horizon)


def without_spikes(lags: np.ndarray) -> np.ndarray:
    """Replace a lone spike by its neighbours' median, and a longer one that has ended by the row's.

    A jump that has lasted two rows and goes on is no spike, and neither is the level before it.
    """
    if not len(wild := np.flatnonzero(np.ptp(lags, axis=1) > FARTHEST)):
        return lags
    lags, x = lags.copy(), lags[wild]
    far = FARTHEST * np.median(np.abs(np.diff(x[:, -_SETTLED - 2 :])), 1, keepdims=True).clip(1)  # it may have woken
    around = median_filter(x, (1, 3), mode="mirror")
    x = np.where(np.abs(x - around) > far, around, x)
    levels = np.stack([np.median(x, 1), np.median(x[:, : 1 + x.shape[1] // 4], 1), x[:, -1]])[..., None]
    lags[wild] = np.where((x < levels.min(0) - far) | (x > levels.max(0) + far), levels[0], x)
    return lags


def without_reset(lags: np.ndarray) -> np.ndarray:
    """Where a meter that only counts up was reset once, move the earlier lags down to meet the later ones."""
    falls = np.count_nonzero(lags[:, 1:] < lags[:, :-1], axis=1)
    rows = np.flatnonzero((falls > 0) & (falls <= 1 + lags.shape[1] // 50))
    if lags.shape[1] < _FEWEST_LAGS or not len(rows):
        return lags
    changes = np.diff(lags[rows])
    drops = changes < -5 * changes.max(1, keepdims=True)
    real = changes.shape[1] - (changes != 0).argmax(1)  # a short series' lags start with flat padding
    reset = (drops.sum(1) == 1) & ((changes > 0).sum(1) > real.clip(_FEWEST_LAGS - 1) / 4)
    excess = np.where(drops, changes - np.median(changes, 1, keepdims=True), 0)[reset]
    lags = lags.copy()
    lags[rows[reset], :-1] += excess[:, ::-1].cumsum(1)[:, ::-1]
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
