"""`PMTSegmenter`: where a long series changes regime, and which segments are the same regime."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pmt.errors import require
from pmt.tasks.base import parameters
from pmt.tasks.recordings.changes import PASS, PER_BLOCK, Blocks, find_changes, name_regimes
from pmt.tasks.recordings.clock import span_table
from pmt.tasks.recordings.describer import Describer, View
from pmt.tasks.recordings.estimator import MIN_SCALE, ExcerptEstimator, fit_describer, require_values
from pmt.tasks.recordings.excerpts import LOBES, batches, delayed, usable_starts
from pmt.tasks.recordings.recording import Recording
from pmt.tasks.recordings.scale import LONGEST, decorrelation_time, is_smooth
from pmt.tasks.recordings.wild import tame

VIEWS = [View({"tokens": 1, "memory": 0.5}, 32, 0.5), View({"shape": 1, "level": 0.2, "amplitude": 0.2}, 32, 0.5)]
_JITTER = 0.005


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
        values, scale, seen = recording.values, self._given_scale(), recording.observed
        require_values(seen, 8 * (scale or MIN_SCALE), "segmenting")
        scale = scale or min(max(12, min(2 * decorrelation_time(values), seen // 50, LONGEST)), seen // 8)
        step = 1 + len(recording) // 100_000
        encoder = self._encoder_for(recording, usable_starts(values, 2 * scale, step), 2 * scale, scale)
        starts = usable_starts(values, scale, step)
        self.describer_ = fit_describer(encoder, values, starts[tame(values, starts, scale)], scale, VIEWS).state
        self._keep(encoder, scale)
        self.change_points_, self.regimes_, self.evidence_ = self._segment(recording)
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
        scale = self.scale_
        # Blocks grow with a long series, up to twice the scale, so that it costs fewer excerpts a sample.
        size = round(np.clip(len(recording) / (4 * PASS), scale / 3, 2 * scale))
        firsts = usable_starts(recording.values, scale + size - 1 + 2 * LOBES, size)
        if not len(firsts):
            return np.zeros(0, int), np.zeros(1, int), np.zeros(0)
        # In a constant or exactly periodic stretch, rounding or a slowly drifting phase would break ties by time,
        # which looks like a change. Random starts, between samples too, and a little noise break them at random.
        rng = np.random.default_rng(self.encoder_.seed_)
        offsets = (np.arange(PER_BLOCK) + rng.random((len(firsts), PER_BLOCK))) * size / PER_BLOCK
        starts, fractions = np.divmod((firsts[:, None] + offsets).ravel(), 1)
        fractions *= is_smooth(recording.values)  # or what lies between samples cannot be told
        describer = Describer(self.encoder_.network_, self.describer_)
        wider = batches(recording.values, starts.astype(int), scale + 2 * LOBES)
        vectors = np.concatenate([describer(delayed(excerpts, fractions[rows])) for rows, excerpts in wider])
        noise = rng.standard_normal(vectors.shape, np.float32)
        vectors += np.multiply(noise, _JITTER, out=noise)
        blocks = Blocks(vectors.reshape(len(firsts), PER_BLOCK, len(VIEWS), -1), max(1, round(scale / size)))
        changes = find_changes(blocks, self.threshold)
        points = firsts[list(changes)] + scale // 2 + LOBES
        return points, name_regimes(blocks, list(changes)), np.array(list(changes.values()))


def segment_table(index: pd.Index, changes: np.ndarray, regimes: np.ndarray, evidence: np.ndarray) -> pd.DataFrame:
    table = span_table(index, np.append(0, changes), np.append(changes, len(index)))
    return table.assign(regime=regimes, evidence=np.append(np.nan, evidence.round(1)))
