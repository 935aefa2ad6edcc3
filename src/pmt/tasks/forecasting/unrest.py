"""How restless a track has been, which is the unit of its errors and intervals."""

import numpy as np

from pmt.tasks.forecasting.rows import Reach
from pmt.tasks.forecasting.tracks import FARTHEST
from pmt.tasks.products import product

_FEWEST_PERIODS, _CHANCE, _DISTANCES = 4, 2.0, 4
FLOOR = 0.25  # of a track's usual unrest
_WOKEN = 16  # times that
_WANDER_ROWS = 5000


def unrest(rows: np.ndarray, reach: Reach) -> np.ndarray:
    """(rows, horizon): the usual change over a period, in all the lags and in their last quarter, times the
    factors of each step's distance and of its place in the period."""
    lags, period = reach.lags, reach.period
    changes = np.abs(rows[:, period:lags] - rows[:, : lags - period]) if lags > period else np.ones((len(rows), 1))
    recent = changes[:, -max(4, changes.shape[1] // 4) :]
    # A short series' lags start with flat padding.
    real = (changes.shape[1] - (changes > 0).argmax(1)).clip(min(4, changes.shape[1]))
    usual = (changes.sum(1) / real + recent.sum(1) / real.clip(max=recent.shape[1])) / 2
    # Where they are nearly all padding, the forecast leans on that one value, and inherits its noise.
    usual = (usual * np.hypot(1, (1 - real / changes.shape[1]) ** 2)).astype(rows.dtype)[:, None]
    usual = usual * _by_distance(rows[:, :lags], reach)
    if period == 1 or lags // period < _FEWEST_PERIODS:
        return usual
    periods = rows[:, lags % period : lags].reshape(len(rows), -1, period)
    return usual * _by_place(periods)[:, np.arange(reach.horizon) % period]


def _by_distance(lags: np.ndarray, reach: Reach) -> np.ndarray:
    """Factors (rows, horizon). A track that wanders gets further in many periods than one that is merely noisy.

    The lags hold few such distances, so they are trusted halfway, by the square root.
    """
    period, farthest = reach.period, max(1, min(reach.horizon, reach.lags // 2) // reach.period)
    if farthest == 1:
        return np.ones((1, reach.horizon), lags.dtype)
    counts = np.unique(np.geomspace(1, farthest, _DISTANCES).round().astype(int))
    moves = np.stack([np.abs(lags[:, n:] - lags[:, :-n]).mean(1) for n in counts * period], 1) + 1e-6
    logs = np.log(np.maximum.accumulate(moves, 1) / moves[:, :1]) / 2
    ahead = np.log(1 + np.arange(reach.horizon) // period)
    between = np.array([np.interp(ahead, np.log(counts), one) for one in np.eye(len(counts))], lags.dtype)
    return np.exp(product(logs, between))


def _by_place(periods: np.ndarray) -> np.ndarray:
    """Factors (rows, period) with a mean of 1. The places differ only by what exceeds chance in so few periods."""
    departures = np.abs(periods - periods.mean(1, keepdims=True))
    usual, chance = departures.mean(1), _CHANCE * departures.var(1).mean(1, keepdims=True) / periods.shape[1]
    trust = (1 - chance / (usual.var(1, keepdims=True) + 1e-12)).clip(0)
    return 1 + trust * (usual / (usual.mean(1, keepdims=True) + 1e-12) - 1)


def unrest_floor(tracks: np.ndarray, period: int) -> np.ndarray:
    """(tracks,): added to the unrest, so that a quiet spell does not close the intervals."""
    changes = np.abs(tracks[:, period:] - tracks[:, :-period]).clip(max=FARTHEST)
    least = np.where(np.fmax.reduce(tracks, 1) > np.fmin.reduce(tracks, 1), 1e-3, 1e-9)
    return FLOOR * np.nansum(changes, 1) / (~np.isnan(changes)).sum(1).clip(1) + least


def own_factor(width: np.ndarray, unrest: np.ndarray) -> np.ndarray:
    """The factor that a track's own errors gave. It narrows less once the track is far more restless than then."""
    factor, floor = width[:, :1], width[:, 1:]
    return np.maximum(factor, factor ** (_WOKEN * floor / unrest.mean(1, keepdims=True).clip(_WOKEN * floor)))


def wander_of(tracks: np.ndarray, reach: Reach) -> np.ndarray:
    """(tracks, 2): the variance that each missing row adds to what is known of a track's level, and its limit."""
    near = reach.period
    far = near * max(2, min(reach.lags, tracks.shape[1]) // (8 * near))
    found = []
    for x in tracks[:, -_WANDER_ROWS:]:
        short, long = (_usual_variance(x[n:] - x[:-n]) for n in (near, far))
        found.append([max(0, long - short) / (far - near), 2 * _usual_variance(x)])
    return np.array(found)


def _usual_variance(x: np.ndarray) -> float:
    """From the quartiles, so that one step or spike does not count."""
    x = np.sort(x[~np.isnan(x)])
    return float((x[3 * len(x) // 4] - x[len(x) // 4]) / 1.35) ** 2 if len(x) else 0.0
