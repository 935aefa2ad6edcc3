"""A forecast from one track's own level, trend and season, with nothing fitted beforehand.

The linear path has to be taught each habit by many rows. A short history has few, and a new trend none. Here a fixed
family of Gaussian processes reads the latest rows, and each counts by how likely it makes them.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pmt.tasks.forecasting.rows import Reach
from pmt.tasks.forecasting.shocks import without_shocks

ROWS = 160
_AT_ONCE = 128
# A process is one kind of level with one kind of season. The variances are in units of a row's noise.
_LEVELS = [  # a row's wander; a slope that stays; a row's bend of the slope; a departure; the rows that these two last
    (0.001, 0, 0, 0, 2), (0.001, 0.1, 0, 0, 2),
    (0.03, 0, 0, 0, 2), (0.03, 0.03, 0, 0, 2), (0.2, 0, 0, 0, 2), (0.3, 0.1, 0, 0, 2),
    (1.5, 0, 0, 0, 2), (2, 2, 0, 0, 2), (20, 0, 0, 0, 2), (20, 30, 0, 0, 2),
    (0, 0.01, 1e-4, 0, 100), (0, 0.01, 1e-3, 0, 100), (0, 0.03, 0.01, 0, 50), (0.3, 0.3, 0.1, 0, 15),
    (10, 10, 0.3, 0, 30), (5, 30, 3, 0, 8),
    (0.01, 0, 0, 1, 3), (0.01, 0.003, 0, 3, 10), (0.1, 0.03, 0, 20, 3), (0.1, 0, 0, 50, 10),
]  # fmt: skip
_SEASONS = [  # one that stays; one that passes; how much of either is a wave, against a value for each place
    (0, 0, 0), (10, 0, 0), (0.3, 0.03, 2), (10, 3, 50), (30, 5, 2),
]  # fmt: skip
_SEASON_KEPT = 0.95  # of the passing one, from period to period
_HALF_LIFE = 12  # rows, of what they say about the noise
_FEW_ROWS = 6  # so few are taken to show half of the noise
_JUMP = 5  # standard deviations


class Outlook(NamedTuple):
    means: np.ndarray  # (rows, horizon)
    deviations: np.ndarray
    trust: np.ndarray  # (rows, 1): 1, or less for few or flat values, and after a jump, which may be a burst or a step


class _Family(NamedTuple):
    """The processes, for the earlier values less the latest, newest first. In that order the surprises of a short
    history are just the first of a long one's, so one matrix serves every length."""

    whiten: Tensor  # [processes, surprises, values]
    gains: Tensor  # [processes, surprises, horizon]
    log_scales: Tensor  # [processes, values known]: half the log-determinant of their covariance
    variances: Tensor  # [processes, values known, horizon]: what they leave unexplained


def extended(recent: np.ndarray | None, values: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """(tracks, ROWS + time): the `recent` rows and then the `filled` ones, with NaN before a track's first value."""
    recent = np.full((len(values), ROWS), np.nan) if recent is None else recent
    started = np.maximum.accumulate(~np.isnan(np.column_stack([recent, values])), 1)
    return np.where(started, np.column_stack([recent, filled]), np.nan)


def from_structure(windows: np.ndarray, reach: Reach) -> Outlook:
    """What follows `windows` (rows, ROWS), which may start with NaN."""
    period = reach.period if 3 * reach.period <= ROWS else 1  # a longer one looks like a slope that bends
    unknown = np.isnan(windows)
    first = np.take_along_axis(windows, unknown.argmin(1)[:, None], 1)
    x = without_shocks(np.where(unknown, first, windows), period, reach.horizon)
    back, known = torch.from_numpy(x[:, -2::-1] - x[:, -1:]), torch.from_numpy(~unknown[:, -2::-1])
    family = _family(period, reach.horizon)
    parts = [_averaged(*part, family) for part in zip(back.split(_AT_ONCE), known.split(_AT_ONCE), strict=True)]
    means, variances, jumps = (torch.cat(column).numpy() for column in zip(*parts, strict=True))
    seen = ((np.count_nonzero(~unknown, axis=1, keepdims=True) - 2) / _FEW_ROWS).clip(0, 1) * (variances[:, :1] > 1e-12)
    return Outlook(x[:, -1:] + means, np.sqrt(variances), seen * (_JUMP - np.sqrt(jumps)).clip(0, 1))


def _averaged(back: Tensor, known: Tensor, family: _Family) -> tuple[Tensor, Tensor, Tensor]:
    """The means, the variances, and the square of the largest recent surprise."""
    counts = known.sum(1)
    size = max(1, int(counts.max()))
    known, lately = known[:, :size], 0.5 ** (torch.arange(size, dtype=back.dtype) / _HALF_LIFE)
    surprises = (back[:, :size] @ family.whiten[:, :size, :size].mT).mul_(known)  # [processes, rows, size]
    forecasts, squares = surprises @ family.gains[:, :size], surprises.square_()
    totals = squares.sum(-1) + 1e-18
    shares = (-family.log_scales[:, counts] - counts / 2 * totals.log()).softmax(0)[..., None]
    means = (shares * forecasts).sum(0)
    noise = squares @ lately / (known * lately).sum(1).clamp(min=1) * (1 + _FEW_ROWS / counts.clamp(min=1))
    variances = family.variances[:, counts] * noise[..., None] + (forecasts - means).square()
    largest = squares.mul_(lately).amax(-1)
    jumps = largest / (totals - largest + 1e-18) * (counts - 1).clamp(min=0)
    return means, (shares * variances).sum(0), (shares * jumps[..., None]).sum(0)


@lru_cache(2)
def _family(period: int, horizon: int) -> _Family:
    times, past = np.append(-np.arange(ROWS), np.arange(1, horizon + 1)), ROWS - 1
    settings = np.array([(*level, *season) for level in _LEVELS for season in _SEASONS[: 1 if period == 1 else None]])
    by_distance = torch.from_numpy(_covariances(np.arange(ROWS + horizon), period, *settings.T[..., None]))
    full = by_distance[:, np.abs(times[:, None] - times)]
    changes = full[:, 1:, 1:] - full[:, 1:, :1] - full[:, :1, 1:] + full[:, :1, :1]
    root = torch.linalg.cholesky(changes[:, :past, :past])
    whiten = torch.linalg.solve_triangular(root, torch.eye(past, dtype=root.dtype), upper=False)
    gains = whiten @ changes[:, :past, past:]
    variances = changes.diagonal(0, 1, 2)[:, None, past:] - F.pad(gains.square().cumsum(1), (0, 0, 1, 0))
    return _Family(whiten, gains, F.pad(root.diagonal(0, 1, 2).log().cumsum(1), (1, 0)), variances)


def _covariances(apart: np.ndarray, period: int, *settings: np.ndarray) -> np.ndarray:
    """(processes, rows apart). They hold only for differences, since nothing is assumed about the level."""
    wander, drift, bend, departure, lasts, season, passing, smooth = settings
    kept = 1 - 1 / lasts
    bends = (apart * (1 + kept) * lasts - 2 * kept * (1 - kept**apart) * lasts**2) / (1 - kept**2)
    shape = ((apart % period == 0) + smooth * np.exp(-2 * np.sin(np.pi * apart / period) ** 2)) / (1 + smooth)
    shape -= shape[:, :period].mean(1, keepdims=True)
    level = departure * kept**apart - (wander * apart + bend * bends + drift * apart**2) / 2
    unrest = 1 + wander + departure / lasts
    return (apart == 0) + level + unrest * shape * (season + passing * _SEASON_KEPT ** (apart / period))
