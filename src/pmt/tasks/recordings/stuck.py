"""Faults that no distance between excerpts shows: a sensor that freezes, and a constant that moves."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_FEWEST_RUNS, _SHORTEST, _LONGER = 100, 16, 4
_PLACES = 3  # what the history holds so often is normal
_LONGEST_FAULT = 0.25  # and so is what fills this share of it


@dataclass(frozen=True)
class Stillness:
    """For each channel: its value if it never moved, or NaN; and how many equal samples are a freeze, or 0."""

    constants: np.ndarray
    freezes: np.ndarray

    @classmethod
    def fit(cls, history: np.ndarray, longest: int) -> Self:
        """A stream looks `longest` samples around, so a channel that may rest for longer is never called frozen."""
        low, high = np.fmin.reduce(history, 1), np.fmax.reduce(history, 1)
        freezes = np.zeros(len(history), int)
        for channel, x in enumerate(history):
            runs = np.diff(_run_edges(x[~np.isnan(x)]))
            if len(runs) >= _FEWEST_RUNS:
                usual, *rare = np.sort(runs)[-_PLACES:]
                rests = sum(rare) > _LONGEST_FAULT * runs.sum()
                freezes[channel] = max(_SHORTEST, _LONGER * (rare[-1] if rests else usual))
        return cls(np.where(low == high, low, np.nan), np.where(freezes <= longest, freezes, 0))

    def faults(self, values: np.ndarray, first: int, last: int) -> np.ndarray:
        """(channels, samples): where each is at fault, from `first` to `last`."""
        found = np.zeros((len(values), last - first), bool)
        for fault, x, constant, freeze in zip(found, values, self.constants, self.freezes, strict=True):
            if not np.isnan(constant):
                fault[:] = np.abs(x[first:last] - constant) > 1e-6 * abs(constant)
            elif freeze:
                before = min(first, freeze)
                runs = np.diff(_run_edges(x[first - before : last + freeze]))
                fault[:] = (runs >= freeze).repeat(runs)[before:][: last - first]
        return found


def _run_edges(x: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.r_[True, x[1:] != x[:-1], True])
