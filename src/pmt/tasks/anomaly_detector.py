"""`PMTAnomalyDetector`: how unlike its history each sample's surroundings are, at three time scales."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import ndimage
from sklearn.utils.validation import check_is_fitted

from pmt.errors import InputError, require, require_whole
from pmt.tasks.base import parameters
from pmt.tasks.recordings.clock import span_table
from pmt.tasks.recordings.estimator import MIN_SCALE, ExcerptEstimator, require_values
from pmt.tasks.recordings.excerpts import spread_out, usable_starts
from pmt.tasks.recordings.reference import Reference
from pmt.tasks.recordings.scale import LONGEST, period
from pmt.tasks.recordings.wild import tame
from pmt.tasks.streams.scoring import AnomalyStream

_SIZES = (0.25, 1, 3)  # of the excerpts, in scales
_PLACES = 8  # that the history must have room for, at any size
_MARGIN = 4.0  # from the history's median score to the threshold, in distances from that median to the first decile


@parameters
class PMTAnomalyDetector(ExcerptEstimator):
    """Scores each sample by how far the excerpts around it lie from those of the history. Lower is more abnormal.

    Fit it on clean history, or on the series to be scored. `x` is (time,), (channels, time), or a pandas object with
    time down the rows. Scores below `threshold` are alarms; by default it comes from the history's own scores. After
    `fit`: `threshold_`, `scale_` and `encoder_`.
    """

    threshold: float | None = None
    _training: ClassVar[dict[str, Any]] = {"max_steps": 100, "crop": 0.5}

    def fit(self, x: Any, y: Any = None) -> Self:
        valid = self.threshold is None or (isinstance(self.threshold, Real) and self.threshold < 0)
        require(valid, "threshold", self.threshold, "a score below 0, such as -5, since lower is more abnormal")
        recording = self._first_input(x)
        values, scale, seen = recording.values, self._given_scale(), recording.observed
        require_values(seen, _PLACES * (scale or MIN_SCALE), "learning what is normal")
        if scale is None:
            repeat = period(values) or 64
            scale = min(repeat * -(-32 // repeat), LONGEST, seen // _PLACES)
        sizes = sorted({int(np.clip(share * scale, MIN_SCALE, seen // _PLACES)) for share in _SIZES})
        starts = usable_starts(values, 2 * scale, 1 + len(recording) // 100_000)
        encoder = self._encoder_for(recording, starts, 2 * scale, scale)
        references = [Reference.fit(encoder, values, size) for size in sizes]
        self.threshold_ = _threshold(references, values) if self.threshold is None else float(self.threshold)
        low, high = np.fmin.reduce(values, 1), np.fmax.reduce(values, 1)
        self.references_, self.constants_ = references, np.where(low == high, low, np.nan)
        self._keep(encoder, scale)
        return self

    def score_samples(self, x: Any) -> np.ndarray:
        """One finite score a sample: about 0 where it is usual, and lower where it is not."""
        values = self._later_input(x).values
        return self._scores(values, 0, 0, values.shape[1], final=True)

    def predict(self, x: Any) -> np.ndarray:
        """−1 for each sample that raises an alarm and 1 for the others, as in scikit-learn."""
        return np.where(self.score_samples(x) < self.threshold_, -1, 1)

    def fit_predict(self, x: Any, y: Any = None) -> np.ndarray:
        return self.fit(x).predict(x)

    def spans(self, x: Any, n: int = 10, scores: np.ndarray | None = None) -> pd.DataFrame:
        """The `n` most abnormal spans of `x`, worst first, in its own times, each with the channel most responsible.

        Pass `scores`, from `score_samples(x)`, to save computing them again.
        """
        recording, n = self._later_input(x), require_whole("n", n, 1)
        scores = self.score_samples(x) if scores is None else np.asarray(scores, float)
        if scores.shape != (len(recording),):
            raise InputError(f"scores has shape {scores.shape}; expected ({len(recording)},). Pass score_samples(x).")
        start, end, peak = _dips(scores, self.scale_, n)
        blamed = np.zeros(len(peak), int)
        if len(recording.values) > 1 and len(peak):
            strange = np.max([one.channel_scores(recording.values, peak) for one in self.references_], 0)
            moved = [self._moved(recording.values[:, a:b]).any(1) for a, b in zip(start, end, strict=True)]
            blamed = np.where(moved, np.inf, strange).argmax(1)
        channels = np.array(recording.channels, object)[blamed]
        return span_table(recording.index, start, end).assign(
            score=scores[peak], alarm=scores[peak] < self.threshold_, channel=channels
        )

    def stream(self) -> AnomalyStream:
        """A new stream: `push` chunks of any size, and get the scores and alarms that have become final."""
        check_is_fitted(self)
        return AnomalyStream(self)

    def _scores(self, values: np.ndarray, origin: int, first: int, last: int, final: bool) -> np.ndarray:
        scores = _combined(self.references_, values, origin, first, last, final)
        moved = self._moved(values[:, first - origin : last - origin]).any(0)
        return np.where(moved, np.minimum(scores, 2 * self.threshold_), scores)

    def _moved(self, values: np.ndarray) -> np.ndarray:
        """Where a channel that never moved in the history does. It has no spread to measure that by."""
        moved = np.zeros(values.shape, bool)
        for channel in np.flatnonzero(~np.isnan(self.constants_)):
            moved[channel] = np.abs(values[channel] - self.constants_[channel]) > 1e-6 * abs(self.constants_[channel])
        return moved

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"references_": [reference.state for reference in self.references_]}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state | {"references_": [Reference(state["encoder_"], one) for one in state["references_"]]})


def _combined(references: list[Reference], *where: Any, **how: Any) -> np.ndarray:
    return -np.mean([reference.sample_scores(*where, **how) for reference in references], 0)


def _threshold(references: list[Reference], values: np.ndarray) -> float:
    """From the scores of pieces of the history, each compared only with the rest of it."""
    size = min(8 * references[-1].size, values.shape[1])
    firsts = spread_out(usable_starts(values, size, size), 32)
    scores = np.concatenate([_combined(references, values, 0, at, at + size, True, own=True) for at in firsts])
    samples, reach = (firsts[:, None] + np.arange(size)).ravel(), references[-1].size
    low, usual = np.quantile(scores[tame(values, samples - reach, 2 * reach)], [0.1, 0.5]).tolist()
    return usual - _MARGIN * max(usual - low, 0.5)


def _dips(scores: np.ndarray, scale: int, most: int) -> np.ndarray:
    """(3, spans): the start, end and lowest sample of the deepest dips.

    A dip spans the samples that are at least half as low as its lowest. One that runs into a deeper dip is its flank.
    """
    free = scores.copy()  # NaN where taken
    dips: list[tuple[int, ...]] = []
    troughs = np.flatnonzero((scores == ndimage.minimum_filter1d(scores, scale + 1)) & (scores < -0.01))
    for peak in troughs[np.argsort(scores[troughs], kind="stable")]:
        if len(dips) == most:
            break
        if free[peak] < 0:
            start, end = _extent(free, peak, scores[peak] / 2)
            if not np.isnan(free[max(0, start - 1) : end + 1]).any():
                dips.append((start, end, peak))
            free[start:end] = np.nan
    return np.array(dips, int).reshape(-1, 3).T


def _extent(scores: np.ndarray, at: int, level: float) -> tuple[int, int]:
    """The run around `at` in which scores are below `level`, found without reading far past it."""
    reach = []
    for side in (scores[at::-1], scores[at:]):
        size = 256
        while size < len(side) and (side[:size] < level).all():
            size *= 4
        reach.append(int(np.append(side[:size] < level, False).argmin()))
    return at + 1 - reach[0], at + reach[1]
