"""Exact nearest neighbours among vectors, as matrix products."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

_BLOCK_CELLS = 1 << 20  # distances at a time: they stay in the processor's cache


def group_distances(queries: np.ndarray, references: np.ndarray, group: int) -> Iterator[Tensor]:
    """Yield, for one block of queries after another, the squared distance [queries, groups] to each group's nearest.

    A group is `group` references in a row. Neighbouring excerpts are alike, so only the best of them need be ranked.
    """
    padded = np.pad(references, ((0, -len(references) % group), (0, 0)), "edge")
    by_rank = padded.reshape(-1, group, padded.shape[1]).swapaxes(0, 1).reshape(padded.shape)
    # With the squared lengths as two more columns, one product gives the distances.
    known = torch.from_numpy(np.column_stack([-2 * by_rank, _lengths_and_ones(by_rank)]))
    size = max(64, _BLOCK_CELLS // len(padded))
    for block in np.split(queries, range(size, len(queries), size)):
        squared = torch.from_numpy(np.column_stack([block, _lengths_and_ones(block)[:, ::-1]])) @ known.T
        yield squared if group == 1 else squared.unflatten(1, (group, -1)).amin(1)


def _lengths_and_ones(vectors: np.ndarray) -> np.ndarray:
    return np.column_stack([np.einsum("ij,ij->i", vectors, vectors), np.ones(len(vectors), vectors.dtype)])


def nearest_places(
    queries: np.ndarray,
    references: np.ndarray,
    starts: np.ndarray,
    size: int,
    count: int,
    own: np.ndarray | None = None,
    apart: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """The distances and starts (queries, count) of the nearest references that do not overlap one another, and lie
    at least `apart`.

    The references are excerpts of `size` samples at the sorted `starts`; a start that is returned is that of the
    reference's group. With `own`, the queries' starts, what overlaps a query is left out. Where there are too
    few places, the distance is infinite.
    """
    group = int(np.clip(size * len(starts) // (4 * (np.ptp(starts) + 1)), 1, 16))
    places, size = starts[::group], max(size, apart)
    low, high = places - size, starts[np.minimum(np.arange(len(places)) * group + group, len(starts)) - 1] + size
    distances, found = np.empty((len(queries), count), np.float32), np.empty((len(queries), count), int)
    done = 0
    for squared in map(Tensor.numpy, group_distances(queries, references, group)):
        rows = slice(done, done := done + len(squared))
        taken = np.empty(0, int) if own is None else own[rows]
        for rank in range(count):
            overlaps = high.searchsorted(taken, "right").tolist(), low.searchsorted(taken).tolist()
            for row, (first, end) in enumerate(zip(*overlaps, strict=True)):  # far faster than a mask of all places
                squared[row, first:end] = np.inf
            best = squared.argmin(1)
            distances[rows, rank] = squared[np.arange(len(best)), best]
            found[rows, rank] = taken = places[best]
    return np.sqrt(distances.clip(0)), found


def best_apart(distances: np.ndarray, starts: np.ndarray, ends: np.ndarray, most: int) -> np.ndarray:
    """The places of up to `most` spans, nearest first, that overlap no nearer one. Infinite distances are left out."""
    count = 64 * most
    while True:  # rank only as many as are needed
        rows = np.sort(np.argpartition(distances, count)[:count]) if count < len(starts) else np.arange(len(starts))
        rows = rows[np.argsort(distances[rows], kind="stable")]
        rows = rows[np.isfinite(distances[rows])]
        kept: list[int] = []
        while len(rows) and len(kept) < most:
            kept.append(rows[0])
            rows = rows[(ends[rows] <= starts[rows[0]]) | (starts[rows] >= ends[rows[0]])]
        if len(kept) == most or count >= len(starts):
            return np.array(kept, int)
        count *= 16
