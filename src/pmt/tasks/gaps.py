"""Fill the gaps of whole series from both sides, along the last axis.

The network alone holds the last value, as a stream must. Each such step is a click to the filters, and a few of them
drown the faint high frequencies that often tell the classes apart.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from pmt.nn.signal import Scaler

_SHORT = 4  # samples
_FILL_VALUES = (-999, -9999, -99999, -999999)  # not 9999 or -32768, where a shock may clip a sensor
_FAR = 30  # standard deviations
_CELLS = 1 << 20  # that are filled at a time


def bridged(x: np.ndarray, empty: np.ndarray | float = np.nan) -> np.ndarray:
    """`x` with straight lines through its gaps. A row without values becomes `empty`."""
    if (seen := ~np.isnan(x)).all():
        return x
    size, at, (before, after) = x.shape[-1], np.arange(x.shape[-1]), _neighbours(seen)
    before, after = np.where(before < 0, after, before), np.where(after == size, before, after)
    low, high = (np.take_along_axis(x, place.clip(0, size - 1), -1) for place in (before, after))
    lines = low + (high - low) * (at - before) / np.maximum(after - before, 1)
    return np.where(seen.any(-1, keepdims=True), lines, empty)


def mended(x: np.ndarray) -> np.ndarray:
    """(rows, time) with each short gap filled by the cubic through two values on either side, or by a line if there
    is only one. Longer gaps stay. A curve would make a rough row smoother than it is, so there the last value holds."""
    size, (before, after) = x.shape[-1], _neighbours(~np.isnan(x))
    rows, at = np.nonzero(np.isnan(x) & (before >= 0) & (after < size) & (after - before <= _SHORT + 1))
    left, right = before[rows, at], after[rows, at]
    outer = before[rows, (left - 1).clip(0)], after[rows, (right + 1).clip(max=size - 1)]
    places = np.stack([outer[0], left, right, outer[1]])
    usable = (places[0] >= 0) & (places[3] < size) & (np.diff(places, axis=0) > 0).all(0)
    values = x[rows, places.clip(0, size - 1)].astype(np.float64)
    with np.errstate(all="ignore"):
        slopes = np.diff(values, axis=0) / np.diff(places, axis=0)  # Newton's divided differences
        bends = np.diff(slopes, axis=0) / (places[2:] - places[:2])
        bend = bends[0] + (bends[1] - bends[0]) * (at - places[0]) / (places[3] - places[0])
        guess = values[1] + (at - left) * (slopes[1] + np.where(usable, bend, 0) * (at - right))
        steps, swings = np.diff(x) ** 2, (x - _mean(x)) ** 2
        guess = np.where((_mean(steps) > _mean(swings))[rows, 0], values[1], guess)
    x = x.copy()
    x[rows, at] = guess.clip(np.fmin.reduce(x, 1)[rows], np.fmax.reduce(x, 1)[rows])  # a switch stays within on and off
    return x


def cleaned(raw: Tensor, scaler: Scaler) -> Tensor:
    """A batch with its short gaps mended. A logger's usual marks for no value, such as -9999, are gaps where they lie
    far from the channel's values. Any other spike stays, since it may be the fault that is sought."""
    if (far := (raw - scaler.centre).abs() > _FAR * scaler.spread).any():
        raw = raw.masked_fill(far & torch.isin(raw, raw.new_tensor(_FILL_VALUES)), torch.nan)
    return filled(raw, mended)


def filled(x: Tensor, fill: Callable[[np.ndarray], np.ndarray]) -> Tensor:
    """`fill` for a batch [B, C, T], which is left alone if it has NaN only as padding."""
    missing = x.isnan()
    if not (missing[..., :-1] & ~missing[..., 1:]).any():
        return x
    pieces = x.flatten(0, 1).cpu().split(max(1, _CELLS // x.shape[-1]))
    return torch.cat([torch.from_numpy(fill(rows.numpy())).to(x) for rows in pieces]).view_as(x)


def _mean(x: np.ndarray) -> np.ndarray:
    """Of each row's values. Unlike `nanmean`, it does not warn of a row without any."""
    return np.nansum(x, 1, keepdims=True) / np.count_nonzero(~np.isnan(x), axis=1, keepdims=True)


def _neighbours(seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The place of the nearest value at or before each sample, or -1; and at or after it, or the length."""
    size, at = seen.shape[-1], np.arange(seen.shape[-1])
    after = np.minimum.accumulate(np.where(seen, at, size)[..., ::-1], -1)[..., ::-1]
    return np.maximum.accumulate(np.where(seen, at, -1), -1), after
