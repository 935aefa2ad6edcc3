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
        if targets.ndim > 2 or not np.isfinite(targets).all():
            raise InputError(
                f"y has shape {targets.shape} and {np.isinf(targets).sum()} infinities; expected finite numbers as "
                "(cases,) or (cases, targets). Use NaN for a series that has no target."
            )
        encoder = self._encoder_for(X, given, X_unlabeled)
        head = self._head_for(encoder).fit(LazyFeatures(encoder.featurizer_, given.series), targets, given.groups)
        return self._keep(X, given.pool, encoder, head)

    def predict(self, X: Any) -> np.ndarray:
        features = self._features(X)
        return self.head_.predict(features)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R² on the series that have a target."""
        return self._judged(r2_score, X, y, sample_weight)

    def _targets(self, X: Any, y: Any) -> Any:
        """A file's own labels are text, in its spelling of numbers."""
        is_text = isinstance(X, Dataset) and X.y.dtype == object and (y is None or y is X.y)
        return quantities(X, X.y) if is_text else y
