"""Series that share samples: copies, and windows that were cut from one recording before they were saved."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.cluster.hierarchy import DisjointSet

_HEAD, _VARIED = 16, 6  # the first samples of a series name it, if so many of them differ
_MOST_TRIED = 32  # places in one series


def chains(X: Any, cases: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A key for each of `cases`. Two of one label share it if they are equal, or one runs on into the other."""
    joined, copies, heads = DisjointSet(range(len(cases))), dict[tuple[Any, bytes], int](), dict[int, int]()
    for number, x in enumerate(_series(X, cases)):
        joined.merge(number, copies.setdefault((labels[number], hashlib.sha256(x.data).digest()), number))
        if x.shape[1] >= _HEAD and len(set(x[:, :_HEAD].sum(0).tolist())) >= _VARIED:
            heads.setdefault(int(_fingerprints(x[:, :_HEAD])[0]), number)
    known, owners = pd.Index(list(heads), dtype=np.uint64), np.array(list(heads.values()), int)
    for number, x in enumerate(_series(X, cases)):
        found = known.get_indexer(_fingerprints(x)) if x.shape[1] >= _HEAD else np.zeros(0, int)
        for at in np.flatnonzero(found >= 0)[:_MOST_TRIED]:
            other = int(owners[found[at]])
            if labels[other] == labels[number] and not joined.connected(number, other):
                (later,) = _series(X, cases[[other]])
                shared = min(x.shape[1] - at, later.shape[1])
                if np.array_equal(x[:, at : at + shared], later[:, :shared]):
                    joined.merge(number, other)
    return np.array([joined[number] for number in range(len(cases))], int)


def _series(X: Any, cases: np.ndarray) -> Iterator[np.ndarray]:
    """Each one's bits, without its padding."""
    for case in cases:
        x: Any = np.asarray(X[case], np.float64)
        yield np.ascontiguousarray(x[:, : x.shape[1] - np.isnan(x).all(0)[::-1].argmin()]).view(np.uint64)


def _fingerprints(bits: np.ndarray) -> np.ndarray:
    """One number for each run of _HEAD samples. Round values differ only in their high bits, so those are folded in."""
    factors = np.uint64(0x9E3779B97F4A7C15) ** np.arange(1, _HEAD + 1, dtype=np.uint64)
    return sliding_window_view((bits ^ (bits >> np.uint64(32))).sum(0), _HEAD) @ factors
