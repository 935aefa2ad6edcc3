"""Exact nearest neighbours among vectors, as matrix products."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

_BLOCK_CELLS = 1 << 20  # distances at a time: they stay in the processor's cache


def squared_distances(queries: Tensor, references: Tensor, norms: Tensor) -> Tensor:
    """[references, queries]. `norms` are the references' squared lengths."""
    return torch.addmm(norms[:, None], references, queries.T, alpha=-2).add_(queries.square().sum(1))


def group_distances(queries: np.ndarray, references: np.ndarray, group: int) -> Iterator[Tensor]:
    """Yield, for one block of queries after another, the squared distance [queries, groups] to each group's nearest.

    A group is `group` references in a row. Neighbouring excerpts are alike, so only the best of them need be ranked.
    """
    padded = torch.from_numpy(np.pad(references, ((0, -len(references) % group), (0, 0)), "edge"))
    norms = padded.square().sum(1)
    for block in torch.from_numpy(queries).split(max(64, _BLOCK_CELLS // len(padded))):
        yield squared_distances(block, padded, norms).unflatten(0, (-1, group)).amin(1).T.contiguous()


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
    low, high = (
        torch.from_numpy(edge)
        for edge in (places - size, starts[np.minimum(np.arange(len(places)) * group + group, len(starts)) - 1] + size)
    )
    distances, found = np.empty((len(queries), count), np.float32), np.empty((len(queries), count), int)
    done = 0
    for squared in group_distances(queries, references, group):
        rows = slice(done, done := done + len(squared))
        taken = None if own is None else torch.from_numpy(own[rows])
        for rank in range(count):
            if taken is not None:
                squared.masked_fill_((taken[:, None] > low) & (taken[:, None] < high), torch.inf)
            best = squared.numpy().argmin(1)
            distances[rows, rank], found[rows, rank] = squared.numpy()[np.arange(len(best)), best], places[best]
            taken = torch.from_numpy(places[best])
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
