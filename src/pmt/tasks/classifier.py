"""`PMTClassifier`: labels for many series from a few."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import check_is_fitted, column_or_1d

from pmt.errors import InputError
from pmt.tasks.base import parameters
from pmt.tasks.features.featurizer import LazyFeatures
from pmt.tasks.heads import ClassifierHead
from pmt.tasks.streams.labelling import ClassifierStream
from pmt.tasks.supervised import Supervised

MAX_CLASSES = 1_000


@parameters
class PMTClassifier(ClassifierMixin, Supervised):
    """Pretrains an encoder on all series, or reuses the fitted `encoder`, and fits a head on the labelled ones.

    `class_weight` is None, "balanced", or a dict from class to a positive weight.
    """

    class_weight: Any = None
    _head_type = ClassifierHead

    def fit(self, X: Any, y: Any = None, X_unlabeled: Any = None) -> Self:
        """A label that is None, NaN or "" marks an unlabelled series. `y` defaults to a `Dataset`'s own labels."""
        given = self._labelled(X, y)
        classes, codes = _classes(column_or_1d(given.labels, warn=True))
        weights = self._weights(classes, codes)
        encoder = self._encoder_for(X, given, X_unlabeled)
        head = self._head_for(encoder).fit(
            LazyFeatures(encoder.featurizer_, given.series), codes, weights, given.groups
        )
        self.classes_ = classes
        return self._keep(X, given.pool, encoder, head)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities (cases, classes), in the order of `classes_`."""
        features = self._features(X)
        return self.head_.predict_proba(features)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy on the series that have a label."""
        return self._judged(accuracy_score, X, y, sample_weight)

    def stream(self, span: int | None = None, step: int | None = None) -> ClassifierStream:
        """A new stream that labels the last `span` samples (default: as in fitting) every `step` (default: half)."""
        check_is_fitted(self)
        return ClassifierStream(self, span, step)

    def _weights(self, classes: np.ndarray, codes: np.ndarray) -> np.ndarray:
        given, names = self.class_weight, classes.tolist()
        given = given.to_dict() if hasattr(given, "to_dict") else given
        if given is None or (isinstance(given, str) and given == "balanced"):
            return compute_sample_weight(given, codes)
        if not isinstance(given, dict) or not all(
            isinstance(w, Real) and 0 < float(w) < np.inf for w in given.values()
        ):
            raise InputError(f"class_weight is {given!r}; expected None, 'balanced' or a dict of positive weights.")
        if (unknown := set(given) - set(names)) and set(names) - set(given):
            raise InputError(f"class_weight names {unknown}, but the classes are {names}. Use those as its keys.")
        return np.array([given.get(name, 1.0) for name in names], dtype=float)[codes]


def _classes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if labels.dtype.kind == "f" and (odd := labels[np.isinf(labels) | (labels != labels.round())]).size:
        raise InputError(
            f"Unknown label type: y is continuous, with values such as {odd[0]}; expected classes. "
            "Use PMTRegressor, or pass the labels as strings."
        )
    if labels.dtype == object and not all(isinstance(label, str) for label in labels):
        raise InputError("y mixes text with other values; expected labels of one kind. Pass them all as strings.")
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"y has one class, {classes.tolist()[0]!r}; expected at least 2. Label a series of another.")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"y has {len(classes):,} classes; the limit is {MAX_CLASSES:,}. For numbers use PMTRegressor.")
    return classes, codes
