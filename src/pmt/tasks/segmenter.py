"""`PMTSegmenter`: where a long series changes regime, and which segments are the same regime."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pmt.errors import require
from pmt.tasks.base import parameters
from pmt.tasks.recordings.clock import span_table
from pmt.tasks.recordings.estimator import MIN_SCALE, ExcerptEstimator, require_values
from pmt.tasks.recordings.excerpts import usable_starts
from pmt.tasks.recordings.recording import Recording
from pmt.tasks.recordings.splitting import Splitter, choose_scale


@parameters
class PMTSegmenter(ExcerptEstimator):
    """Finds change points without labels, and chooses their number itself.

    `x` is (time,), (channels, time), or a pandas object with time down the rows. `scale` is the samples in one excerpt,
    and `threshold` the evidence that a change needs. After `fit`: `change_points_` (the first sample of each segment
    but the first), `regimes_` (a number for each segment), `evidence_` (for each change), `scale_` and `encoder_`.
    """

    threshold: float = 7.0
    _training: ClassVar[dict[str, Any]] = {"max_steps": 100, "crop": 0.5}

    def fit(self, x: Any, y: Any = None) -> Self:
        usable = isinstance(self.threshold, Real) and 0 < self.threshold < np.inf
        require(usable, "threshold", self.threshold, "a finite number above 0")
        recording = self._first_input(x)
        scale, splitter = self._given_scale(), Splitter(self.threshold, self._seed())
        require_values(recording.observed, 8 * (scale or MIN_SCALE), "segmenting")
        screened = splitter.screen(recording.values, scale)
        scale = scale or choose_scale(screened.values)
        starts = usable_starts(recording.values, 2 * scale, 1 + len(recording) // 100_000)
        self._keep(self._encoder_for(recording, starts, 2 * scale, scale), scale)
        self.seed_ = splitter.seed
        found = splitter.segments(screened, self.encoder_.network_, scale)
        self.change_points_, self.regimes_, self.evidence_ = found
        return self

    def fit_predict(self, x: Any, y: Any = None) -> np.ndarray:
        """The sample indices of the change points, without the two ends."""
        return self.fit(x).change_points_

    def predict(self, x: Any) -> np.ndarray:
        """The change points of another series, with the fitted encoder and scale."""
        return self._segment(self._later_input(x))[0]

    def segments(self, x: Any) -> pd.DataFrame:
        """A row for each segment of `x`, in its own times: start, end, regime, and the evidence for its start."""
        recording = self._later_input(x)
        return segment_table(recording.index, *self._segment(recording))

    def _segment(self, recording: Recording) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        splitter = Splitter(self.threshold, self.seed_)
        return splitter.segments(splitter.screen(recording.values, self.scale), self.encoder_.network_, self.scale_)


def segment_table(index: pd.Index, changes: np.ndarray, regimes: np.ndarray, evidence: np.ndarray) -> pd.DataFrame:
    table = span_table(index, np.append(0, changes), np.append(changes, len(index)))
    return table.assign(regime=regimes, evidence=np.append(np.nan, evidence.round(1)))
