"""An estimator that works on an encoder: the fitted one that it is given, or one that it pretrains."""

import copy
from typing import Any, Self

from sklearn.base import clone

from pmt.errors import require
from pmt.tasks.base import PMTEstimator, parameters
from pmt.tasks.encoder import PMTEncoder


@parameters
class EncoderBased(PMTEstimator):
    encoder: PMTEncoder | None = None

    @property
    def history_(self) -> list[dict[str, float]]:
        return self.encoder_.history_

    def set_params(self, **params: Any) -> Self:
        encoder: Any = params.get("encoder", self.encoder)
        if hasattr(encoder, "featurizer_"):
            for name, fitted in encoder.get_params().items():
                value, wanted = params.get(f"encoder__{name}", fitted), f"{fitted!r}, as that encoder is already fitted"
                require(value == fitted, f"encoder__{name}", value, f"{wanted}. To vary it, pass clone(encoder)")
        return super().set_params(**params)

    def _reused_encoder(self) -> PMTEncoder | None:
        """A copy, so that fitting the given encoder again later does not change this model."""
        require(isinstance(self.encoder, PMTEncoder | None), "encoder", self.encoder, "a PMTEncoder or None")
        return copy.copy(self.encoder) if hasattr(self.encoder, "featurizer_") else None

    def _unfitted_encoder(self, defaults: dict[str, Any]) -> PMTEncoder:
        return self._new_encoder(defaults) if self.encoder is None else clone(self.encoder)

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        if hasattr(self.encoder, "featurizer_"):
            twin.encoder = self.encoder
        return twin
