"""Which samples of a series are the fitted history itself, by hashes of its pieces.

A long stretch unlike the rest is a fault when the history is searched for faults, but is one more kind of normal when
new data is compared with it.
"""

import numpy as np
import pandas as pd

_LONGEST = 32  # samples in a piece


def marks_of(history: np.ndarray, reach: int) -> np.ndarray:
    """The sorted hashes of pieces that cover the history. None is longer than `reach`."""
    hashes, size = _hashes(history, reach)
    return np.unique(np.append(hashes[::size], hashes[-1]))


def is_marked(values: np.ndarray, marks: np.ndarray, reach: int, first: int, last: int) -> np.ndarray:
    """For samples `first` to `last`, whether each lies in a piece of the history."""
    before = min(first, reach)
    hashes, size = _hashes(values[:, first - before : last + reach], reach)
    starts = np.flatnonzero(marks.take(marks.searchsorted(hashes), mode="clip") == hashes)
    samples = before + np.arange(last - first)
    return starts.searchsorted(samples, "right") > starts.searchsorted(samples - size, "right")


def _hashes(values: np.ndarray, reach: int) -> tuple[np.ndarray, int]:
    """Of the piece that starts at each sample, and its size."""
    hashes, size = np.zeros(values.shape[1], np.uint64), 1
    for channel in values:
        hashes = pd.util.hash_array(hashes + np.nan_to_num(channel).astype(np.float32).view(np.uint32))
    while 2 * size <= min(_LONGEST, reach):
        hashes, size = pd.util.hash_array(hashes[:-size]) + hashes[size:], 2 * size
    return hashes.view(np.int64), size
