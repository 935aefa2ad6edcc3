"""A series' targets as tracks: standardised, less their regressors' effects, and with gaps filled from the past."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

from pmt.training.calibration import centre_and_spread

FARTHEST = 20  # standard deviations from the level; anything wilder is taken for a fault of the sensor
_TALLEST_PULSE = 1000  # anything taller is a fill value
USUAL_WAITS = 3  # a gap is long if it exceeds so many of a track's mean waits between values
_ROUNDS = 6
_RISES = 16  # changes that are looked at to tell a meter


@dataclass(frozen=True)
class History:
    """One series. `regressors` (known covariates, then the calendar) may run on past the values."""

    values: np.ndarray  # (targets, time)
    regressors: np.ndarray  # (regressors, time)

    def before(self, row: int) -> "History":
        return History(self.values[:, :row], self.regressors[:, :row])


@dataclass(frozen=True)
class Scaling:
    """values = centre + spread · (track + effects · regressors)"""

    centre: np.ndarray  # (targets, 1)
    spread: np.ndarray
    effects: np.ndarray  # (targets, regressors)

    @classmethod
    def fit(cls, history: History) -> "Scaling":
        centre, spread = np.array([_centre_and_spread(x) for x in history.values]).T[..., None]
        return cls(centre, spread, np.zeros((len(centre), len(history.regressors))))

    def with_effects(self, history: History, used: int) -> "Scaling":
        """Regress the changes of each target on those of the first `used` regressors. Changes, because two series
        that merely drift would seem related."""
        effects = np.zeros_like(self.effects)
        values, drivers = (history.values - self.centre) / self.spread, history.regressors[:used]
        seen, alike = ~np.isnan(values), defaultdict(list)
        for row, pattern in enumerate(np.packbits(seen, 1)):
            alike[pattern.tobytes()].append(row)
        for rows in map(np.array, alike.values()) if used else ():
            at = np.flatnonzero(seen[rows[0]])
            waits = np.diff(at)  # a change across a long gap is mostly drift, so it counts for less
            trust = (USUAL_WAITS * waits.sum() / max(len(waits), 1) / waits).clip(max=1)
            x, y = np.diff(drivers[:, at]) * trust, np.diff(values[np.ix_(rows, at)]) * trust
            size = np.sqrt((x**2).sum(1, keepdims=True))
            x = x / (size := np.where(size > 1e-6 * np.abs(drivers).max(1, keepdims=True, initial=0), size, np.inf))
            effects[rows, :used] = (_robust_ridge(x, y, used / max(len(at), 1)) / size).T
        return replace(self, effects=effects)

    def restore(self, tracks: np.ndarray, regressors: np.ndarray) -> np.ndarray:
        """Values from tracks (origins, horizon, targets), in place. `regressors` start at the first origin."""
        tracks += sliding_window_view(self.effects @ regressors, tracks.shape[1], 1).transpose(1, 2, 0)
        tracks *= self.spread.T
        tracks += self.centre.T
        return tracks

    def tracks(self, history: History) -> np.ndarray:
        rows = history.values.shape[1]
        return (history.values - self.centre) / self.spread - self.effects @ history.regressors[:, :rows]


def _centre_and_spread(x: np.ndarray) -> tuple[float, float]:
    """A rare pulse that comes at regular times is no fault, so the spread makes room for it."""
    centre, spread = centre_and_spread(x[~np.isnan(x)])
    heights = np.abs(x - centre) / spread
    far = np.flatnonzero(heights > FARTHEST / 2)
    waits = np.diff(far[np.diff(far, prepend=-2) > 1])
    if len(waits) >= 3 and np.mean(waits == np.median(waits)) > 0.7 and np.median(heights[far]) < _TALLEST_PULSE:
        spread *= 2 * float(np.median(heights[far])) / FARTHEST
    return centre, spread


def _robust_ridge(x: np.ndarray, y: np.ndarray, shrink: float) -> np.ndarray:
    """Weights (regressors, targets). Only a change that they leave wild counts for less: a closed day does not."""
    gram = x @ x.T + shrink * np.eye(len(x))
    weights = np.linalg.solve(gram, x @ y.clip(-FARTHEST, FARTHEST).T)
    for target in np.flatnonzero((np.abs(y) > FARTHEST).any(1)).repeat(_ROUNDS):
        share = FARTHEST / np.abs(y[target] - weights[:, target] @ x).clip(FARTHEST)
        wild = x[:, share < 1]
        weights[:, target] = np.linalg.solve(gram - (1 - share[share < 1]) * wild @ wild.T, x @ (share * y[target]))
    return weights


@dataclass(frozen=True)
class Cursor:
    """All that is kept of a series: enough to forecast from its end, and to go on from there."""

    scaling: Scaling
    width: np.ndarray  # (targets, 2): the factor on each track's unrest, and its floor
    past: np.ndarray | None = None  # (targets, lags)
    mean: np.ndarray | None = None  # what the encoder's input is measured from
    token: np.ndarray | None = None
    held: np.ndarray | None = None  # the last value of each track, before its effects are taken out
    stream: Any = None
    wander: np.ndarray | None = None  # (targets, 2), from `wander_of`
    kinds: np.ndarray | None = None  # (targets,), from `kinds_of`
    silent: np.ndarray | int = 0  # (targets, 1): the rows since each track's last value
    absent: np.ndarray | float = 0.0  # (targets, 1): the share of each track's values that is usually missing
    unseen: np.ndarray | float = 0.0  # (targets,): by how much more lately
    recent: np.ndarray | None = None  # (targets, ROWS): what the structure reads

    def rewound(self) -> "Cursor":
        return Cursor(self.scaling, self.width, wander=self.wander, kinds=self.kinds, absent=self.absent)


def filled(tracks: np.ndarray, past: np.ndarray | None, lags: int, period: int) -> np.ndarray:
    """(tracks, lags + time): `past`, or else each track's first value, and then the tracks without gaps.

    A missing value is the one a period before, plus what is left of the last known departure from that. A track
    that only ever rises goes on rising.
    """
    if past is None:
        past = np.take_along_axis(tracks, np.isnan(tracks).argmin(1)[:, None], 1).repeat(lags, 1)
    x = np.concatenate([past, tracks], 1)
    if not len(gaps := lags + np.flatnonzero(np.isnan(tracks).any(0))):
        return x
    back = np.unique(np.linspace(1, max(1, lags - period), _RISES).astype(int))
    may_rise = np.isnan(x[:, gaps]) & (len(back) >= _RISES // 2)
    for rows in back if may_rise.any() else ():  # the known values rule most out, which saves time below
        may_rise &= ~(x[:, gaps - rows] < x[:, gaps - rows - period])
    for t, may in zip(gaps, may_rise.any(0), strict=True):
        rise = _steady_rise(x[:, t - back] - x[:, t - back - period]) if may else 0
        departure = 0 if period == 1 else 0.9 * (x[:, t - 1] - x[:, t - 1 - period] - rise)
        np.copyto(x[:, t], x[:, t - period] + rise + departure, where=np.isnan(x[:, t]))
    return x


def _steady_rise(changes: np.ndarray) -> np.ndarray:
    """The mean of each track's changes if they never fall and mostly rise, as a meter's do; else 0."""
    steady = (changes.min(1) >= 0) & (2 * np.count_nonzero(changes > 1e-9, axis=1) > changes.shape[1])
    return steady * changes.mean(1)


def silence(values: np.ndarray, before: np.ndarray | int) -> np.ndarray:
    """(tracks, 1 + time): how many values are missing just before each row, and at the end."""
    rows = np.arange(1 + values.shape[1])
    latest = np.where(np.pad(~np.isnan(values), [(0, 0), (1, 0)]), rows, -np.asarray(before))
    return rows - np.maximum.accumulate(latest, 1)


def smoothed(x: np.ndarray, last: np.ndarray, rows: float) -> np.ndarray:
    """The exponential mean of (tracks, time) over about `rows`, from `last` (tracks,) on; `last` is column 0."""
    keep = 1 - 1 / rows
    means = lfilter([1 - keep], [1, -keep], x, zi=keep * last[:, None])[0]
    return np.concatenate([last[:, None], means], 1)
