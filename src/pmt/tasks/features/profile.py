"""Quantiles over halves, quarters and so on of a series, its differences and its spectrum.

They say which values occur where, which filters blur and trees read well. NumPy sorts several times as fast as PyTorch.
"""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from pmt.nn.signal import continuous

_LONGEST, _SHORTEST = 512, 8


def profile(x: Tensor, lengths: Tensor, span: int) -> Tensor:
    """Map standardised series [B, C, T] to [B, C × features], after stretching each to about `span` samples."""
    size = min(max(span, _SHORTEST), _LONGEST)
    places = torch.arange(size, device=x.device) * (lengths[:, None, None] - 1).double() / (size - 1)
    below, x = places.long().expand(-1, x.shape[1], -1), continuous(x, 0, 1)
    series = torch.lerp(x.gather(-1, below), x.gather(-1, below + 1), places.frac().float()).cpu().numpy()
    spectrum = np.log(np.abs(np.fft.rfft(series, norm="ortho")) + 0.03)
    views = (series, series[..., 3:] - series[..., :-3], np.diff(series, 2), spectrum)
    budget = min(128, max(2, 192 // series.shape[1]))
    parts = [_quantiles(view, *level) for view in views for level in _levels(view.shape[-1], budget)]
    return torch.from_numpy(np.concatenate(parts, -1, dtype=np.float32)).flatten(1).to(x.device)


@lru_cache
def _levels(size: int, budget: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The samples and the ranks of half-overlapping intervals, at most `budget` values a level."""
    levels = []
    for depth in range(6):
        width, count = size >> depth, 2 ** (depth + 1) - 1
        if width and count <= budget:
            kept = min(32, 1 + (width - 1) // 4, budget // count)
            ranks = np.linspace(0, width - 1, kept).round().astype(int) if kept > 1 else np.array([width // 2])
            starts = np.unique(np.linspace(0, size - width, count).round().astype(int))
            levels.append((starts[:, None] + np.arange(width), ranks))
    return levels


def _quantiles(view: np.ndarray, samples: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    intervals = view.take(samples, -1)
    intervals.sort()
    quantiles = intervals.take(ranks, -1)
    if len(ranks) > 1:  # every second one ignores the level
        quantiles[..., 1::2] -= np.einsum("...t->...", intervals)[..., None] / samples.shape[1]
    return quantiles.reshape(*view.shape[:2], -1)
