"""A stream of anomaly scores and alarms."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from pmt.tasks.streams.chunks import ChunkStream


@dataclass(frozen=True)
class Scores:
    """For the samples from `start` on. In a batch of streams, the other two have a leading case axis."""

    start: int
    scores: np.ndarray  # lower is more abnormal
    alarms: np.ndarray


class AnomalyStream(ChunkStream):
    """From `PMTAnomalyDetector.stream()`. Pushed and flushed, its scores add up to `score_samples` of the whole series.

    `delay` is the most samples that can follow a sample before its score comes out.
    """

    def __init__(self, detector: Any) -> None:
        self.detector = copy.copy(detector)
        longest = max((watch.references[-1] for watch in detector.watches_), key=lambda reference: reference.size)
        self._reach, self._hop = longest.size, longest.step
        self.delay: int = self._reach + self._hop - 1
        super().__init__(detector.encoder_, self.delay + self._reach)

    def push(self, chunk: Any) -> Scores:
        """Take any number of samples. A chunk that is refused changes nothing."""
        x, pushed = self._with_held(chunk)
        scores = self._score(x, self._final(self.samples + pushed), final=False)
        self._hold(x[..., -self.capacity :], pushed)
        return scores

    def flush(self) -> Scores:
        """End the series and return the rest. The next chunk starts a new series."""
        scores = self._score(self._buffer[..., : self.held], self.samples, final=True)
        self._restart()
        return scores

    def _final(self, samples: int) -> int:
        """How many of so many samples lie in no excerpt that is still to come."""
        return max(0, samples - self._reach) // self._hop * self._hop

    def _score(self, x: np.ndarray, last: int, final: bool) -> Scores:
        first, origin = self._final(self.samples), self.samples - self.held
        scores = np.zeros((len(x), 0))
        if last > first:
            scores = np.stack([self.detector._scores(series, origin, first, last, final) for series in x])
        return Scores(first, self._cases(scores), self._cases(scores < self.detector.threshold_))

    def _arguments(self) -> dict[str, Any]:
        return {"detector": self.detector}
