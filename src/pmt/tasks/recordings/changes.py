"""Change points from nearest neighbours: across a change, excerpts find their neighbours on their own side.

The series is a row of blocks. Each block links to its nearest blocks in each view, and a split is judged by how far
the links avoid crossing it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import torch
from scipy.special import xlogy

from pmt.tasks.recordings.neighbours import group_distances

PER_BLOCK = 4  # excerpts
PASS = 4096  # blocks compared with one another at a time
_LINKS = 2  # of a block in each view
_PROPOSED = 0.6  # of the threshold: weaker splits are tried too, since a later one can strengthen them
_SEEDED = 1.2  # of the threshold, for a split that shows only in a stretch
_FEWEST = 6  # shortest segments in such a stretch
_SAME_REGIME = 0.35  # the most by which links prefer their own segment, from 0 to 1
_REGIME_BLOCKS, _REGIMES_TRIED = 256, 6


@dataclass(frozen=True)
class Blocks:
    vectors: np.ndarray  # (blocks, PER_BLOCK, views, features)
    overlap: int  # blocks this near share samples, and are not linked

    @property
    def shortest(self) -> int:
        """The blocks in the shortest segment."""
        return max(3 * self.overlap, 6)

    def distances(self, rows: np.ndarray) -> torch.Tensor:
        """[views, rows, rows], from each block's middle excerpt to the nearest excerpt of each other block."""
        views = self.vectors[rows].transpose(2, 0, 1, 3)
        distances = torch.empty(len(views), len(rows), len(rows))
        for out, view in zip(distances, views, strict=True):
            torch.cat(
                list(group_distances(view[:, PER_BLOCK // 2], view.reshape(-1, view.shape[-1]), PER_BLOCK)), out=out
            )
        for offset in range(-self.overlap, self.overlap + 1):
            distances.diagonal(offset, 1, 2).fill_(torch.inf)
        return distances


def find_changes(blocks: Blocks, threshold: float, closely: bool) -> dict[int, float]:
    """The first block of each segment but the first, with the evidence for it. Time grows linearly.

    To look `closely` is to try stretches too. Among several channels, that would cut up the beat of their phases.
    """
    total, first = len(blocks.vectors), 0
    changes: dict[int, float] = {}
    threshold += np.log(max(1, total / PASS))  # more passes are more chances of a false change
    while True:
        end = min(first + PASS, total)
        found = _changes_within(blocks, np.arange(first, end), threshold, closely)
        changes |= {first + at: evidence for at, evidence in found.items() if end == total or at < PASS * 7 // 8}
        if end == total:
            return changes
        first = max(first + PASS * 3 // 4, max(changes, default=0) + blocks.shortest)


def _changes_within(blocks: Blocks, rows: np.ndarray, threshold: float, closely: bool) -> dict[int, float]:
    distances = blocks.distances(rows)

    @cache
    def split(start: int, end: int) -> tuple[float, int]:
        if end - start <= 2 * blocks.shortest:
            return 0.0, start
        evidence, at = best_split(_links(distances[:, start:end, start:end]), blocks.shortest)
        return evidence, start + at

    edges, waiting = [0, len(rows)], [(0, len(rows))]
    while waiting:
        start, end = waiting.pop()
        evidence, at = split(start, end)
        if closely and evidence <= _PROPOSED * threshold:
            # Regimes that keep returning link across every split of the whole, but not across those of a stretch.
            evidence, at = max((split(*part) for part in _stretches(start, end, blocks.shortest)), default=(0.0, 0))
            evidence *= _PROPOSED / _SEEDED
        if evidence > _PROPOSED * threshold:
            edges.append(at)
            waiting += [(start, at), (at, end)]
    edges.sort()
    while True:  # judge and place each change by its two segments alone, and drop the weakest
        strengths = []
        for i in range(1, len(edges) - 1):
            evidence, at = split(edges[i - 1], edges[i + 1])
            edges[i] = at if evidence > 0 else edges[i]
            strengths.append(evidence)
        if min(strengths, default=np.inf) > threshold:
            split.cache_clear()
            return dict(zip(edges[1:-1], strengths, strict=True))
        del edges[1 + int(np.argmin(strengths))]


def _stretches(start: int, end: int, shortest: int) -> Iterator[tuple[int, int]]:
    """Halves, quarters and so on, that overlap by half."""
    size = end - start
    while (size := size // 2) >= _FEWEST * shortest:
        yield from ((first, first + size) for first in range(start, end - size + 1, size // 2))


def _links(distances: torch.Tensor) -> np.ndarray:
    """(blocks, links): the nearest blocks in all views."""
    return distances.topk(_LINKS, largest=False).indices.transpose(0, 1).flatten(1).numpy()


def best_split(links: np.ndarray, shortest: int) -> tuple[float, int]:
    """The evidence for the best split, and the number of blocks before it.

    Links form a 2 × 2 table, by the side that they start on and the side that they end on. The evidence is the table's
    log-likelihood ratio against independence. Links between the same two stretches repeat one fact, so it is divided
    by how many of them a link typically comes with.
    """
    count, total = len(links), links.size
    origins = np.broadcast_to(np.arange(count)[:, None], links.shape)
    low, high = np.minimum(origins, links).ravel(), np.maximum(origins, links).ravel()
    before = np.arange(shortest, count - shortest + 1)
    inside, to_left = (np.bincount(ends, minlength=count).cumsum()[before - 1] for ends in (high, links.ravel()))
    from_left = before * links.shape[1]
    cells = np.array([inside, from_left - inside, to_left - inside, total - from_left - to_left + inside])
    margins = np.array([from_left, total - from_left, to_left, total - to_left])
    ratio = xlogy(cells, cells).sum(0) - xlogy(margins, margins).sum(0) + xlogy(total, total)
    ratio *= np.sign(cells[0] * cells[3] - cells[1] * cells[2])
    bundles = np.unique(low // shortest * count + high // shortest, return_counts=True)[1]
    return float(ratio.max() * total / np.square(bundles).sum()), int(before[ratio.argmax()])


def name_regimes(blocks: Blocks, changes: list[int], apart: Callable[[int, int], bool]) -> np.ndarray:
    """A number for each segment, in order of first appearance. Segments whose links mix freely share one, unless
    they are known to be `apart`."""
    edges = [0, *changes, len(blocks.vectors)]
    examples: list[np.ndarray] = []  # of each regime, the middle of its longest segment
    centres = np.empty((len(edges), blocks.vectors[0, 0].size))
    regimes: list[int] = []
    for start, end in pairwise(edges):
        margin = max(min(blocks.overlap, (end - start) // 8), (end - start - _REGIME_BLOCKS) // 2)
        rows = np.arange(start + margin, end - margin)
        centre = blocks.vectors[rows].mean((0, 1)).ravel()
        nearest = np.square(centres[: len(examples)] - centre).sum(1).argsort()[:_REGIMES_TRIED].tolist()
        nearest = [one for one in nearest if one != regimes[-1] and not apart(regimes.index(one), len(regimes))]
        tried = {regime: _separation(blocks, examples[regime], rows) for regime in nearest}
        regime = min(tried, key=tried.__getitem__, default=-1)
        if tried.get(regime, 1) > _SAME_REGIME:
            regime = len(examples)
            examples.append(rows[:0])
        if len(rows) > len(examples[regime]):
            examples[regime], centres[regime] = rows, centre
        regimes.append(regime)
    return np.array(regimes)


def _separation(blocks: Blocks, one: np.ndarray, other: np.ndarray) -> float:
    """How much more often links end in `one` if they start there than if they start in `other`."""
    ends_in_one = _links(blocks.distances(np.concatenate([one, other]))) < len(one)
    return float(ends_in_one[: len(one)].mean() - ends_in_one[len(one) :].mean())
