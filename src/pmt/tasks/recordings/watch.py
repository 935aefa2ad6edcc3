"""What is normal for some channels, at three time scales."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pmt.data.wandering import leeway
from pmt.nn import PMT
from pmt.tasks.recordings.estimator import MIN_SCALE
from pmt.tasks.recordings.excerpts import observed, spread_out, usable_starts
from pmt.tasks.recordings.reference import Reference, usual_and_high
from pmt.tasks.recordings.scale import LONGEST, period
from pmt.tasks.recordings.wild import tame

PLACES = 8  # that the history must have room for, at any size
_SIZES = (0.25, 1, 3)  # of the excerpts, in scales
_LONGEST_FAULT = 0.1  # of the history; it counts as one place, but for the shortest excerpts, which look for spikes
_MARGIN = 4.0  # from the history's median score to the threshold, in distances from that median to the first decile
_STRICTER, _STRICTEST = 2.0, 4.0  # times that threshold, for one of several channels
_RARE = 2.5  # times the first percentile of its scores, between those


def choose_scale(values: np.ndarray) -> int:
    repeat = period(values) or 64
    return min(repeat * -(-32 // repeat), LONGEST, observed(values) // PLACES)


@dataclass(frozen=True)
class Watch:
    """Of the channels from `first` up to `end`. Scores below `threshold` are far outside the history's own."""

    first: int
    end: int
    references: list[Reference]
    threshold: float = 0.0

    @classmethod
    def fit(cls, network: PMT | None, history: np.ndarray, first: int, end: int, scale: int | None) -> Self:
        values = history[first:end]
        scale = scale or choose_scale(values)
        sizes = sorted({int(np.clip(share * scale, MIN_SCALE, observed(values) // PLACES)) for share in _SIZES})
        bounds, apart = leeway(values), int(_LONGEST_FAULT * observed(values))
        self = cls(first, end, [Reference.fit(network, values, n, apart * (n > sizes[0]), bounds) for n in sizes])

        # Pieces of the history are each compared only with the rest of it.
        size, reach = min(8 * sizes[-1], values.shape[1]), sizes[-1]
        firsts = spread_out(usable_starts(values, size, size), 32)
        scores = np.concatenate([self.scores(history, 0, at, at + size, True, True, own=True) for at in firsts])
        samples = (firsts[:, None] + np.arange(size)).ravel()
        scores = scores[tame(values, samples - reach, 2 * reach)]
        (usual, high), rare = usual_and_high(-scores), np.quantile(scores, 0.01)
        threshold = -usual - _MARGIN * max(high - usual, 0.5)
        if end - first < len(history):  # many channels are many chances of a false alarm, more so with spiky ones
            threshold = float(np.clip(_RARE * rare, _STRICTEST * threshold, _STRICTER * threshold))
        return cls(first, end, self.references, threshold)

    def scores(self, values: np.ndarray, *where: Any, **how: Any) -> np.ndarray:
        """Takes all channels, and the other arguments of `Reference.sample_scores`. Lower is more abnormal."""
        return -np.mean([one.sample_scores(values[self.first : self.end], *where, **how) for one in self.references], 0)

    def blamed(self, values: np.ndarray, sample: int, itself: bool) -> int:
        """The channel that is strangest around a sample."""
        if self.end - self.first == 1:
            return self.first
        asked = values[self.first : self.end], np.array([sample]), itself
        strange = [one.channel_scores(*asked) for one in self.references]
        return self.first + int(np.max(strange, 0).argmax())

    def to_state(self) -> dict[str, Any]:
        return vars(self) | {"references": [reference.state for reference in self.references]}

    @classmethod
    def from_state(cls, network: PMT | None, state: dict[str, Any]) -> Self:
        return cls(
            state["first"], state["end"], [Reference(network, s) for s in state["references"]], state["threshold"]
        )
