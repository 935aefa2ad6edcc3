"""How much the forecast from a track's own structure counts beside the linear path's."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, stdtrit

from pmt.tasks.forecasting.folds import Fold
from pmt.tasks.forecasting.intervals import kinds_of
from pmt.tasks.forecasting.seasons import usual_rows
from pmt.tasks.forecasting.structure import ROWS, Outlook, extended, from_structure
from pmt.tasks.forecasting.tracks import Scaling
from pmt.tasks.products import product

_SHARES = np.array([0, *np.arange(2, 11) / 10])  # a smaller one would not repay its time
_TAILS, _MEAN_SIZE = 5, 0.949  # Student's t with these degrees of freedom, and its mean absolute value
_NORMAL_WIDTH = 0.8
_APART = 3  # the square of a gap, in mean absolute errors, that is still ordinary
_EVEN_TRIALS = 3
_SCORED_ROWS = 3000
_LONG_ROWS, _LONG_PERIODS = 2000, 20
_CLEAR_GAIN = 1.1  # that a longer history needs: there a small one belongs to the held-back weeks
_WORST = 20  # standard deviations


class Forecast(NamedTuple):
    middle: np.ndarray  # (rows, horizon)
    error: np.ndarray  # from there to a quantile


@dataclass(frozen=True)
class Mix:
    share: float = 0.0  # of the structure, where both forecasts agree
    width: float = _NORMAL_WIDTH  # the structure's mean absolute error, in its own standard deviations
    trials: float = 1.0  # independent forecasts that were held back

    def shares(self, gaps: np.ndarray, own: Outlook) -> np.ndarray:
        """(rows, 1). The structure counts for more where the linear path keeps to one side of all that it finds
        likely: the track then does something that the fit did not teach."""
        apart = (gaps / (self.width * own.deviations + 1e-9)).mean(1, keepdims=True)
        return own.trust * expit(logit(self.share) + (apart**2 - _APART).clip(0) / 2)

    def of(self, linear: Forecast, own: Outlook, quantile: float) -> Forecast:
        gaps = own.means - linear.middle
        error = own.deviations * self.width * stdtrit(_TAILS, quantile) / _MEAN_SIZE
        in_error = own.trust * (0.5 + 0.25 / self.trials)  # the linear path's intervals rest on the trials alone
        return Forecast(linear.middle + self.shares(gaps, own) * gaps, linear.error + in_error * (error - linear.error))


def fit_mix(fold: Fold, scalings: list[Scaling], matrix: np.ndarray) -> Mix:
    """The share with the least held-back error. Few trials leave it near a half, or less for a history that is much
    longer than what the structure reads."""
    p = fold.problem
    if p.reach.horizon > ROWS:
        return Mix()
    windows, futures, linear = _held_back(fold, scalings, matrix)
    if np.isnan(linear).all():
        return Mix()
    outlook = from_structure(windows, p.reach)
    own = np.where(np.isnan(linear) | (outlook.trust == 0), np.nan, futures - outlook.means)
    if np.isnan(own).all():
        return Mix()

    def size(errors: np.ndarray) -> float:
        return float(np.nanmean(np.abs(errors / (outlook.deviations + 1e-9)).clip(max=_WORST))) + 1e-9

    trust = fold.trials / (fold.trials + _EVEN_TRIALS)
    width, gaps = size(own) ** trust * _NORMAL_WIDTH ** (1 - trust), linear - own
    mixes = [Mix(float(share), width, fold.trials) for share in _SHARES]
    errors = np.array([size(linear - mix.shares(np.nan_to_num(gaps), outlook) * gaps) for mix in mixes])
    rows = usual_rows([history.values.shape[1] for history in p.histories])
    if rows > max(_LONG_ROWS, _LONG_PERIODS * p.reach.period) and _CLEAR_GAIN * errors.min() > errors[0]:
        return Mix()
    usual = min(0.5, ROWS / rows)
    return mixes[np.argmin(errors / errors.min() + (_SHARES - usual) ** 2 / fold.trials)]


def _held_back(fold: Fold, scalings: list[Scaling], matrix: np.ndarray) -> tuple[np.ndarray, ...]:
    """At some held-back origins of busy tracks: the latest rows, what followed, and the linear path's errors."""
    r, parts = fold.problem.reach, []
    for history, (held, tracks, x) in zip(fold.problem.histories, fold.held_back(scalings), strict=True):
        recent = held.windows(extended(None, tracks, x[:, r.lags :]), ROWS)
        parts.append((kinds_of(history.values)[held.tracks], recent, held.futures(tracks, r.horizon)))
    kinds, windows, futures = map(np.concatenate, zip(*parts, strict=True))
    errors = np.concatenate([futures[:0], *(y - product(x, matrix) for x, y in fold.examples(scalings))])
    busy = np.flatnonzero(kinds == 0)[:: 1 + np.count_nonzero(kinds == 0) // _SCORED_ROWS]
    return windows[busy], futures[busy], errors[busy]
