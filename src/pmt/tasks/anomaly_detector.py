"""`PMTAnomalyDetector`: how unlike its history each sample's surroundings are, at three time scales."""

from functools import reduce
from itertools import pairwise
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
from pmt.tasks.recordings.excerpts import observed, usable_starts
from pmt.tasks.recordings.marks import is_marked, marks_of
from pmt.tasks.recordings.stuck import Stillness
from pmt.tasks.recordings.watch import PLACES, Watch, choose_scale
from pmt.tasks.streams.scoring import AnomalyStream

_MOST_ALONE = 32  # more channels are watched in as many groups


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
        values, given = recording.values, self._given_scale()
        least = PLACES * (given or MIN_SCALE)
        require_values(recording.observed, least, "learning what is normal")
        scale = given or choose_scale(values)
        starts = usable_starts(values, 2 * scale, 1 + len(recording) // 100_000)
        encoder = self._encoder_for(recording, starts, 2 * scale, scale)
        # Together, the channels show a broken relation. But a fault in one is lost in the noise of the others.
        self.watches_ = [Watch.fit(encoder.network_, values, 0, len(values), scale)]
        edges = np.linspace(0, len(values), min(len(values), _MOST_ALONE) + 1).astype(int).tolist()
        groups = [rows for rows in pairwise(edges) if len(values) > 1 and observed(values[slice(*rows)]) >= least]
        self.watches_ += [Watch.fit(None, values, first, end, given) for first, end in groups]
        self.threshold_ = self.watches_[0].threshold if self.threshold is None else float(self.threshold)
        self.stillness_ = Stillness.fit(values, self._reach)
        self.marks_ = marks_of(values, self._reach)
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
        start, end, peak = _dips(scores, self.scale_, self._reach, n)
        blamed = [self._blamed(recording.values, at) for at in peak]
        channels = np.array(recording.channels, object)[blamed]
        return span_table(recording.index, start, end).assign(
            score=scores[peak], alarm=scores[peak] < self.threshold_, channel=channels
        )

    def stream(self) -> AnomalyStream:
        """A new stream: `push` chunks of any size, and get the scores and alarms that have become final."""
        check_is_fitted(self)
        return AnomalyStream(self)

    def _scores(self, values: np.ndarray, origin: int, first: int, last: int, final: bool) -> np.ndarray:
        marked = is_marked(values, self.marks_, self._reach, first - origin, last - origin)
        scores = np.zeros(last - first)
        for itself in (False, True):
            if len(at := np.flatnonzero(marked == itself)):
                asked = values, origin, first + at[0], first + at[-1] + 1, final, itself
                shares = reduce(np.maximum, (watch.scores(*asked) / watch.threshold for watch in self.watches_))
                scores[at] = shares[at - at[0]] * self.watches_[0].threshold
        stuck = self.stillness_.faults(values, first - origin, last - origin).any(0)
        return np.where(stuck, np.minimum(scores, 2 * self.threshold_), scores)

    def _blamed(self, values: np.ndarray, peak: int) -> int:
        watches = self.watches_[1:] or self.watches_
        (itself,) = is_marked(values, self.marks_, self._reach, peak, peak + 1).tolist()
        shares = [watch.scores(values, 0, peak, peak + 1, True, itself)[0] / watch.threshold for watch in watches]
        if max(shares) < 2 and (stuck := self.stillness_.faults(values, peak, peak + 1)).any():
            return int(stuck.argmax())
        return watches[int(np.argmax(shares))].blamed(values, peak, itself)

    @property
    def _reach(self) -> int:
        """The samples in the longest excerpt."""
        return max(watch.references[-1].size for watch in self.watches_)

    def _state(self) -> dict[str, Any]:
        watches = [watch.to_state() for watch in self.watches_]
        return super()._state() | {"watches_": watches, "stillness_": vars(self.stillness_)}

    def _restore(self, state: dict[str, Any]) -> None:
        network = state["encoder_"].network_
        watches = [Watch.from_state(None if i else network, one) for i, one in enumerate(state["watches_"])]
        super()._restore(state | {"watches_": watches, "stillness_": Stillness(**state["stillness_"])})


def _dips(scores: np.ndarray, scale: int, reach: int, most: int) -> np.ndarray:
    """(3, spans): the start, end and lowest sample of the deepest dips.

    A dip spans the samples that are at least half as low as its lowest. One that runs into a deeper dip is its flank,
    but for what lies beyond the `reach` of that one's excerpts.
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
            elif end - start > 2 * reach:
                dips.append((start, end, start + reach + int(scores[start + reach : end - reach].argmin())))
            free[start:end] = np.nan
    dips.sort(key=lambda dip: scores[dip[2]])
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
