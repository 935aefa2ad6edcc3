"""A stream of labels, one for each recent span."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from pmt.data.collection import MAX_LENGTH, Collection
from pmt.errors import require_whole
from pmt.tasks.streams.chunks import ChunkStream


@dataclass(frozen=True)
class Labels:
    """Span `i` is the samples from `start[i]` up to `end[i]`. In a batch, the other two have a leading case axis."""

    start: np.ndarray
    end: np.ndarray
    labels: np.ndarray  # None for a span that is nearly all one gap
    probabilities: np.ndarray  # (spans, classes); NaN for such a span


class ClassifierStream(ChunkStream):
    """From `PMTClassifier.stream()`. The summary cannot stream, so each span is encoded anew."""

    def __init__(self, classifier: Any, span: int | None = None, step: int | None = None) -> None:
        self.classifier = copy.copy(classifier)
        self.span = require_whole("span", classifier.length_ if span is None else span, 1, MAX_LENGTH)
        self.step = require_whole("step", -(-self.span // 2) if step is None else step, 1, self.span)
        self.delay = self.span - 1
        super().__init__(classifier.encoder_, self.span)

    def push(self, chunk: Any) -> Labels:
        """Label each span that the chunk completes. A chunk that is refused changes nothing."""
        x, pushed = self._with_held(chunk)
        done = max(0, (self.samples - self.span) // self.step + 1)
        ends = np.arange(self.span + done * self.step, self.samples + pushed + 1, self.step)
        labels = self._label(x, self.samples - self.held, ends, self.span)
        self._hold(x[..., -self.span :], pushed)
        return labels

    def flush(self) -> Labels:
        """Label the last span if any sample has no label yet. The next chunk starts a new series."""
        left = self.samples and (self.samples < self.span or (self.samples - self.span) % self.step)
        ends = np.array([self.samples] if left else [], int)
        labels = self._label(self._buffer, self.samples - self.held, ends, self.held)
        self._restart()
        return labels

    def _label(self, x: np.ndarray, first: int, ends: np.ndarray, span: int) -> Labels:
        """`first` is the stream's sample that `x` starts with."""
        classes = self.classifier.classes_
        spans = [series[:, end - first - span : end - first] for series in x for end in ends]
        seen = np.flatnonzero([4 * _extent(one) >= span for one in spans])
        labels, probabilities = np.full(len(spans), None), np.full((len(spans), len(classes)), np.nan)
        if len(seen):
            probabilities[seen] = self.classifier.predict_proba(Collection(spans, np.full(len(spans), span)).take(seen))
            labels[seen] = classes[probabilities[seen].argmax(1)]
        by_case = (self._cases(one.reshape(len(x), len(ends), *one.shape[1:])) for one in (labels, probabilities))
        return Labels(ends - span, ends, *by_case)

    def _arguments(self) -> dict[str, Any]:
        return {"classifier": self.classifier, "span": self.span, "step": self.step}


def _extent(span: np.ndarray) -> int:
    """The samples from the first value to the last. A few at the edge of an outage would get a confident guess."""
    seen = np.flatnonzero(~np.isnan(span).all(0))
    return int(seen[-1] - seen[0] + 1) if len(seen) else 0
