"""What the classifier and the regressor share: an encoder, given or pretrained, under a head."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from pmt.data.collection import Collection
from pmt.data.dataset import Dataset
from pmt.errors import InputError
from pmt.tasks.base import collect, parameters, require_channels, schema_of, training_part
from pmt.tasks.encoder import PMTEncoder
from pmt.tasks.encoder_based import EncoderBased
from pmt.tasks.features.featurizer import LazyFeatures
from pmt.tasks.heads.head import Head
from pmt.tasks.labels import Labelled, labels_for, split_labelled, typed


@parameters
class Supervised(EncoderBased):
    _head_type: ClassVar[type[Head]]

    def suggest(self, X: Any, n: int) -> np.ndarray:
        """The indices of the `n` series of `X` to label next, best first."""
        features = self._features(X)
        return self.head_.suggest(features, n)

    def novelty(self, X: Any) -> np.ndarray:
        """Each series' distance to the nearest labelled one, where 1 is as far as 95% of those lie from each other."""
        features = self._features(X)
        return self.head_.novelty(features)

    def is_novel(self, X: Any) -> np.ndarray:
        """Which series are unlike anything labelled."""
        features = self._features(X)
        return self.head_.is_novel(features)

    def _judged(self, metric: Callable[..., float], X: Any, y: Any, sample_weight: Any) -> float:
        """`metric` of the predictions for the series that have a label. Labels are matched as in `fit`."""
        check_is_fitted(self)
        X = X.conform(self.schema_) if isinstance(X, Dataset) else X
        predicted = self.predict(X)
        labels, known = labels_for(X, self._targets(X, y), len(predicted))
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return metric(typed(labels[known]), predicted[known], sample_weight=weights)

    def _targets(self, X: Any, y: Any) -> Any:
        return y

    def _labelled(self, X: Any, y: Any) -> Labelled:
        if y is None and not isinstance(X, Dataset):
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        schema = getattr(self.encoder, "schema_", None)
        X = X.conform(schema) if isinstance(X, Dataset) else X
        return split_labelled(X, self._targets(X, y), schema)

    def _encoder_for(self, X: Any, given: Labelled, X_unlabeled: Any) -> PMTEncoder:
        series = given.pool
        if encoder := self._reused_encoder():
            require_channels(series, encoder.geometry_.channels, "X")
            return encoder
        schema = schema_of(X)
        if X_unlabeled is not None:
            pool = collect(training_part(X_unlabeled), schema, "X_unlabeled")
            require_channels(pool, series.channels, "X_unlabeled")
            series = series.join(pool)
        # Sized and standardised for much longer series, the features would say little but that these are short.
        encoder = self._unfitted_encoder({}).fit(series.crops(given.series.longest))
        encoder.schema_ = schema
        return encoder

    def _keep(self, X: Any, series: Collection, encoder: PMTEncoder, head: Any) -> Self:
        self._note_input(X, series, encoder.schema_)
        self.encoder_, self.head_, encoder.schema_ = encoder, head, self.schema_
        return self

    def _features(self, X: Any) -> LazyFeatures:
        check_is_fitted(self)
        return LazyFeatures(self.encoder_.featurizer_, self._checked_input(X, self.encoder_.geometry_.channels))

    def _head_for(self, encoder: PMTEncoder) -> Any:
        return self._head_type.on(encoder, self._seed())

    def new_head(self) -> Any:
        """An unfitted head like this model's, to fit on `encoder_.transform(X)`."""
        return self._head_for(self.encoder_)

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"head_": self.head_.to_state()}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state | {"head_": self._head_type.from_state(state["head_"])})
