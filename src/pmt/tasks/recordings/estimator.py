"""What the three estimators share: an encoder, given or pretrained on excerpts, and a time scale."""

from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from pmt.errors import InputError, require_whole
from pmt.nn import PMT
from pmt.tasks.base import parameters
from pmt.tasks.encoder import PMTEncoder
from pmt.tasks.encoder_based import EncoderBased
from pmt.tasks.recordings.describer import Describer, View
from pmt.tasks.recordings.excerpts import batches, centred, spread_out
from pmt.tasks.recordings.recording import Recording, as_recording
from pmt.training.recipe import SENSITIVE

MIN_SCALE, MAX_SCALE = 4, 8192
_SAMPLE, _SAMPLE_CELLS = 2048, 1 << 22  # the excerpts that training and the statistics see
_SMALL = {
    "width": 32,
    "heads": 2,
    "blocks": 1,
    "filters": 64,
    "window": 4,
    "stride": 4,
    "batch_size": 32,
    "slots": 2,
    "learning_rate": 3e-3,
}


@parameters
class ExcerptEstimator(EncoderBased):
    scale: int | None = None
    _training: ClassVar[dict[str, Any]] = {}  # with the preset "auto"

    def _given_scale(self) -> int | None:
        return None if self.scale is None else require_whole("scale", self.scale, MIN_SCALE, MAX_SCALE)

    def _first_input(self, x: Any) -> Recording:
        """The series to fit on, with the channels of a fitted encoder if one was given."""
        encoder = self._reused_encoder()
        return _for_encoder(x, encoder) if encoder else as_recording(x)

    def _later_input(self, x: Any, name: str = "x") -> Recording:
        check_is_fitted(self)
        return _for_encoder(x, self.encoder_, name)

    def _encoder_for(self, recording: Recording, starts: np.ndarray, sizes: np.ndarray | int, scale: int) -> PMTEncoder:
        """The fitted encoder that was given, or one pretrained on a sample of these excerpts."""
        if not (encoder := self._reused_encoder()):
            defaults = {"patch": -(-scale // 8), "kernel": max(10, scale // 2)} | _SMALL | self._training
            if self.window is not None:
                del defaults["stride"]
            encoder = self._unfitted_encoder(SENSITIVE | (defaults if self.preset == "auto" else {})).fit(
                [one for batch in _sample(recording.values, starts, sizes, 512) for one in centred(batch)]
            )
            encoder.pool_ = None  # only a classifier reads it, and it would be most of the saved model
        encoder.schema_ = encoder.schema_ or recording.schema(scale)
        return encoder

    def _keep(self, encoder: PMTEncoder, scale: Any) -> None:
        self.encoder_, self.schema_, self.scale_ = encoder, encoder.schema_, scale


def fit_describer(
    network: PMT | None, values: np.ndarray, starts: np.ndarray, sizes: np.ndarray | int, views: list[View]
) -> Describer:
    return Describer.fit(network, _sample(values, starts, sizes, _SAMPLE), views)


def require_values(found: int, least: int, task: str) -> None:
    if found < least:
        raise InputError(
            f"The series has {found:,} samples with values; {task} needs at least {least:,}. Pass a longer one, or a "
            "smaller scale if you gave one."
        )


def _sample(values: np.ndarray, starts: np.ndarray, sizes: np.ndarray | int, most: int) -> list[np.ndarray]:
    rows = spread_out(np.arange(len(starts)), int(np.clip(_SAMPLE_CELLS // (len(values) * np.mean(sizes)), 64, most)))
    return [batch for _, batch in batches(values, starts[rows], np.broadcast_to(sizes, len(starts))[rows])]


def _for_encoder(x: Any, encoder: PMTEncoder, name: str = "x") -> Recording:
    return as_recording(x, name, encoder.geometry_.channels, encoder.schema_)
