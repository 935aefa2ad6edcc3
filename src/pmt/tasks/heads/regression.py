"""Numbers, in the targets' own units."""

import copy
import warnings
from typing import NamedTuple, Self

import numpy as np

from pmt.tasks.heads.head import MAX_ANCHORS, Head
from pmt.tasks.heads.rows import Rows, Some, map_blocks

_SKEWED = 1.0
_WILD_GAP, _WILD_SHARE, _FEWEST = 5.0, 0.03, 10


class RegressorHead(Head):
    def fit(self, features: Rows, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        """`y` is (cases,) or (cases, targets). Wild targets are tamed if nothing explains them and they do harm."""
        self.shape_ = list(y.shape[1:])
        y, groups = y.reshape(len(y), -1).astype(np.float64), np.arange(len(y)) if groups is None else groups
        if len(y) <= MAX_ANCHORS:  # then each trial reads all rows at once, so they are encoded only once
            features = features[np.arange(len(y))]
        y = self._completed(features, y, groups)
        best, tamed = self._best_scale(features, y, groups), np.apply_along_axis(_tamed, 0, y)
        if (wild := tamed != y).any():
            other, usual = self._best_scale(features, tamed, groups), ~wild[best.rows] & wild.any(0)
            before, after = best.errors(y), other.errors(y)
            if after.sum() < before.sum() and 2 * after[usual].sum() < before[usual].sum():
                best = other
                message = f"The target {y[wild][0]:g} lies far from all that are like it, and is taken for a slip."
                warnings.warn(message, stacklevel=3)
        vars(self).update(vars(best.head))
        return self

    def predict(self, features: Rows) -> np.ndarray:
        return self._in_units(map_blocks(self._scores, features)).reshape(-1, *self.shape_)

    def _completed(self, features: Rows, y: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Where a series has only some targets, each other one is what its own labels predict."""
        patterns, pattern_of = np.unique(np.isnan(y), axis=1, return_inverse=True)
        for at in np.flatnonzero(patterns.any(0)):
            known, missing = np.flatnonzero(~patterns[:, at]), np.flatnonzero(patterns[:, at])
            columns = pattern_of == at
            own = copy.copy(self).fit(Some(features, known), y[known][:, columns], groups[known])
            y[np.ix_(missing, columns)] = own.predict(Some(features, missing))
        return y

    def _best_scale(self, features: Rows, y: np.ndarray, groups: np.ndarray) -> "_Trial":
        """Skewed, positive targets are fitted as logarithms if that errs less."""
        skewed = ((y - y.mean(0)) ** 3).mean(0) > _SKEWED * y.std(0) ** 3
        counted = (y.min(0) >= 0) & (skewed | ((y == 0).sum(0) > 1))
        self.floor_, positive = np.where(counted, 0, -np.inf), skewed & (y.min(0) > 0)
        choices = [np.zeros_like(skewed), positive][: 1 + positive.any()]
        trials = (copy.copy(self)._fit_as(features, y, groups, logged) for logged in choices)
        return min(trials, key=lambda trial: trial.errors(y).sum())

    def _fit_as(self, features: Rows, y: np.ndarray, groups: np.ndarray, logged: np.ndarray) -> "_Trial":
        values = np.log(y, y.copy(), where=logged)
        self.logged_, self.centre_, deviation = logged, values.mean(0), values.std(0)
        self.spread_ = np.where(deviation > 0, deviation, 1.0)
        values = (values - self.centre_) / self.spread_
        values = values.ravel() if values.shape[1] == 1 else values
        rows, _, held_out = self._fit(features, values, lambda x: x.reshape(len(x), -1), np.ones(len(y)), groups)
        return _Trial(self, rows, self._in_units(held_out))

    def _in_units(self, scores: np.ndarray) -> np.ndarray:
        values = scores * self.spread_ + self.centre_
        return np.maximum(np.exp(values, values.copy(), where=self.logged_), self.floor_)


class _Trial(NamedTuple):
    head: RegressorHead
    rows: np.ndarray
    held_out: np.ndarray

    def errors(self, y: np.ndarray) -> np.ndarray:
        return np.abs(self.held_out - y[self.rows]) / (y.std(0) + 1e-300)


def _tamed(y: np.ndarray) -> np.ndarray:
    """One target, with the few values that lie far past all others, as a slip or a fill value does, at their edge."""
    ordered, few = np.sort(y), max(1, int(_WILD_SHARE * len(y)))
    low, high = ordered[min(few, len(y) - 1)], ordered[-1 - min(few, len(y) - 1)]
    if len(y) < _FEWEST or low >= high:
        return y
    wild = np.diff(ordered) > _WILD_GAP * (high - low)
    if low > 0:  # a long tail is no slip
        wild &= (ordered[:-1] <= 0) | (ordered[1:] > ordered[:-1] * high / low) | (ordered[1:] <= low)
    below, above = np.flatnonzero(wild[:few]), len(y) - 1 - few + np.flatnonzero(wild[-few:])
    return y.clip(ordered[below.max(initial=-1) + 1], ordered[above.min(initial=len(y) - 1)])
