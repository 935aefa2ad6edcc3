"""Excerpts: the short, overlapping pieces of a recording that are described and compared."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pmt.tasks.gaps import bridged

LOBES = 4  # samples on each side that `delayed` reads
_BATCH_SAMPLES = 1 << 16


def observed(values: np.ndarray) -> int:
    """The samples of (channels, time) that have a value in any channel."""
    return values.shape[1] - int(np.isnan(values).all(0).sum())


def grid(length: int, size: int, step: int) -> np.ndarray:
    """The starts of excerpts `step` apart, and of one that ends with the series."""
    starts = np.arange(0, length - size + 1, step)
    return np.append(starts, length - size) if len(starts) and starts[-1] < length - size else starts


def cut(values: np.ndarray, starts: np.ndarray, size: int) -> np.ndarray:
    """Float64 (excerpts, channels, size) from (channels, time)."""
    return sliding_window_view(values, size, 1)[:, starts].swapaxes(0, 1).astype(np.float64, order="C")


def batches(values: np.ndarray, starts: np.ndarray, sizes: np.ndarray | int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the excerpts in batches of one size and bounded memory, each with its places in `starts`."""
    for size in np.unique(sizes).tolist():
        rows = np.flatnonzero(np.broadcast_to(sizes == size, len(starts)))
        most = max(1, _BATCH_SAMPLES // (max(size, 64) * (1 + len(values) // 16)))
        for first in range(0, len(rows), most):
            yield rows[first : first + most], cut(values, starts[rows[first : first + most]], size)


def spread_out(items: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of `items`, in order, evenly but not regularly spaced: a grid could keep step with a period."""
    if len(items) <= most:
        return items
    edges = np.arange(most + 1) * len(items) // most
    return items[np.random.default_rng(0).integers(edges[:-1], edges[1:])]


def centred(excerpts: np.ndarray) -> np.ndarray:
    """Excerpts with their gaps bridged and each channel's mean removed. A constant one is exactly 0."""
    moved = bridged(excerpts, 0.0)
    moved = moved - moved[..., :1]
    return moved - moved.mean(-1, keepdims=True)


def delayed(excerpts: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Each excerpt without `LOBES` samples at either end, read a fraction of a sample later (Lanczos interpolation)."""
    away = np.arange(-LOBES, LOBES + 1) - fractions[:, None]
    weights = np.sinc(away) * np.sinc((away / LOBES).clip(-1, 1))
    taps = sliding_window_view(bridged(excerpts), 2 * LOBES + 1, -1)
    return np.einsum("ectk,ek->ect", taps, weights / weights.sum(1, keepdims=True))


def resampled(x: np.ndarray, points: int) -> np.ndarray:
    """The means of `points` equal parts of the last axis; NaN where a part has no values."""
    starts, seen = np.arange(points) * x.shape[-1] // points, ~np.isnan(x)
    with np.errstate(invalid="ignore"):
        return np.add.reduceat(np.where(seen, x, 0), starts, -1) / np.add.reduceat(seen, starts, -1, dtype=x.dtype)


def usable_starts(values: np.ndarray, size: int, step: int = 1) -> np.ndarray:
    """The starts on a grid but for those whose excerpt misses many more values than is usual here."""
    starts = grid(values.shape[1], size, step)
    missing = np.flatnonzero(np.isnan(values).all(0))
    if not len(missing):
        return starts
    counts = size - (missing.searchsorted(starts + size) - missing.searchsorted(starts))
    return starts[counts >= max(1, 0.6 * np.median(counts[counts > 0]))] if counts.any() else starts[:0]
