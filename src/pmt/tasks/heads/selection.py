"""Which series to label: those that leave the pool closest to a labelled one."""

from collections.abc import Callable

import numpy as np
import torch

from pmt.errors import require_whole
from pmt.tasks.heads.rows import Rows, distances

_CANDIDATES = 3000  # a larger pool is sampled
MAX_SUGGESTIONS = 10_000


def choose(
    features: Rows,
    n: int,
    seed: int,
    labelled: np.ndarray | None = None,
    doubt: Callable[[np.ndarray], np.ndarray] | None = None,
) -> np.ndarray:
    """Pick `n` rows greedily, best first. Each most shortens the rows' distances to their nearest labelled or
    picked row, weighted by `doubt`. Rows that are already labelled come last."""
    require_whole("n", n, 0, min(len(features), MAX_SUGGESTIONS))
    rows = np.sort(np.random.default_rng(seed).permutation(len(features))[: max(_CANDIDATES, n)])
    pool = features[rows]
    apart = distances(pool, pool).float().sqrt_()
    weights = torch.ones(len(rows)) if doubt is None else torch.from_numpy(doubt(pool)).float() + 1e-6
    nearest = apart.amax(1) if labelled is None else distances(pool, labelled).amin(1).float().sqrt_()
    standing = torch.where(nearest < 0.01, -1e9, 0.0) if labelled is not None else torch.zeros(len(rows))

    gains = weights @ (nearest[:, None] - apart).relu_()
    chosen = []
    for _ in range(n):
        chosen.append(best := int((gains + standing).argmax()))
        standing[best] = -torch.inf
        closer = (apart[best] < nearest).nonzero()[:, 0]
        before, after = ((reach[closer, None] - apart[closer]).relu_() for reach in (nearest, apart[best]))
        gains += weights[closer] @ (after - before)
        nearest[closer] = apart[best, closer]
    return rows[chosen]
