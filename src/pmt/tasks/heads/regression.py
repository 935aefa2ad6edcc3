"""Numbers, in the targets' own units."""

from typing import Self

import numpy as np

from pmt.tasks.heads.head import Head
from pmt.tasks.heads.rows import Rows, map_blocks


class RegressorHead(Head):
    def fit(self, features: Rows, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        """`y` is (cases,) or (cases, targets)."""
        self.centre_, deviation = np.asarray(y.mean(0)), y.std(0)
        self.spread_ = np.where(deviation > 0, deviation, 1.0)
        standardised = ((y - self.centre_) / self.spread_).astype(np.float64)
        single = standardised.size == len(y)
        rows = standardised.ravel() if single else standardised
        groups = np.arange(len(y)) if groups is None else groups
        self._fit(features, rows, lambda values: values.reshape(len(values), -1), np.ones(len(y)), groups)
        return self

    def predict(self, features: Rows) -> np.ndarray:
        return map_blocks(self._scores, features).reshape(-1, *self.centre_.shape) * self.spread_ + self.centre_
