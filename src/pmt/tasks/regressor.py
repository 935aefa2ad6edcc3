"""`PMTRegressor`: a number for many series from a few."""

from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score

from pmt.data.collection import as_numbers
from pmt.data.dataset import Dataset
from pmt.data.labels import quantities
from pmt.errors import InputError
from pmt.tasks.base import parameters
from pmt.tasks.features.featurizer import LazyFeatures
from pmt.tasks.heads import RegressorHead
from pmt.tasks.supervised import Supervised


@parameters
class PMTRegressor(MultiOutputMixin, RegressorMixin, Supervised):
    """Pretrains an encoder on all series, or reuses the fitted `encoder`, and fits a head on those with a target."""

    _head_type = RegressorHead

    def fit(self, X: Any, y: Any = None, X_unlabeled: Any = None) -> Self:
        """`y` is (cases,) or (cases, targets), and defaults to a `Dataset`'s own. None or NaN marks no target."""
        given = self._labelled(X, y)
        targets = as_numbers(given.labels, "y").astype(np.float64)
        if targets.ndim > 2 or np.isinf(targets).any():
            raise InputError(
                f"y has shape {targets.shape} and {np.isinf(targets).sum()} infinities; expected finite numbers as "
                "(cases,) or (cases, targets). Use NaN for a series that has no target."
            )
        if (counts := np.atleast_1d((~np.isnan(targets)).sum(0))).min() < 2:
            raise InputError(
                f"Column {counts.argmin()} of y has {counts.min()} value(s); expected at least 2. Leave it out."
            )
        encoder = self._encoder_for(X, given, X_unlabeled)
        head = self._head_for(encoder).fit(LazyFeatures(encoder.featurizer_, given.series), targets, given.groups)
        return self._keep(X, given.pool, encoder, head)

    def predict(self, X: Any) -> np.ndarray:
        features = self._features(X)
        return self.head_.predict(features)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean R² of the targets, each on the series that have it."""
        return self._judged(_mean_r2, X, y, sample_weight)

    def _targets(self, X: Any, y: Any) -> Any:
        """A file's own labels are text, in its spelling of numbers."""
        is_text = isinstance(X, Dataset) and X.y.dtype == object and (y is None or y is X.y)
        return quantities(X, X.y) if is_text else y


def _mean_r2(y: np.ndarray, predicted: np.ndarray, sample_weight: np.ndarray | None) -> float:
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    columns = zip(*(x.reshape(len(y), -1).T for x in (as_numbers(y, "y"), predicted)), strict=True)
    scores = [r2_score(a[has], b[has], sample_weight=weights[has]) for a, b in columns if (has := a == a).any()]
    return float(np.mean(scores))
