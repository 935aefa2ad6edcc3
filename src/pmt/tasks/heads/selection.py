"""Which series to label: those that leave the pool closest to a labelled one."""

from collections.abc import Callable

import numpy as np
import torch
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from pmt.errors import require_whole
from pmt.tasks.heads.rows import Rows, distances
from pmt.tasks.products import product

_CANDIDATES = 3000  # a larger pool is sampled
_AXES, _KEENNESS = 40, 3
_EXPLORING, _STRANGE = 4, 2.0
MAX_SUGGESTIONS = 10_000


def choose(
    features: Rows,
    n: int,
    seed: int,
    labelled: np.ndarray | None = None,
    doubt: Callable[[np.ndarray], np.ndarray] | None = None,
    usual: float = np.inf,
    is_labelled: Callable[[np.ndarray], np.ndarray] | None = None,
) -> np.ndarray:
    """Pick `n` rows greedily, best first. Each most narrows the rows' angles to their nearest labelled or
    picked row, weighted by `doubt`. Rows among the `labelled`, and others that `is_labelled`, come last.

    A rare kind would gain little so. Every fourth pick therefore goes to the row farthest from all that are labelled
    or picked, if that is much more than the `usual` squared distance.
    """
    require_whole("n", n, 0, min(len(features), MAX_SUGGESTIONS))
    rows = np.sort(np.random.default_rng(seed).permutation(len(features))[: max(_CANDIDATES, n)])
    pool = features[rows]
    direction = _directions(pool, seed)
    apart = 1 - (own := direction(pool)) @ own.T
    weights = torch.ones(len(rows)) if doubt is None else torch.from_numpy(doubt(pool)).float() ** _KEENNESS + 1e-9
    weights /= weights.max()
    nearest, standing = apart.amax(1), torch.zeros(len(rows))
    unknown = torch.zeros(len(rows), dtype=torch.float64)
    if labelled is not None:
        unknown = distances(pool, labelled).amin(1)
        nearest = 1 - (own @ direction(labelled).T).amax(1)
        if is_labelled is not None and (done := torch.from_numpy(is_labelled(pool))).any():
            unknown[done], nearest = 0, torch.minimum(nearest, apart[done].amin(0))
        standing[unknown < 1e-4] = -1e9

    gains = weights @ (nearest[:, None] - apart).relu_()
    chosen: list[int] = []
    for pick in range(n):
        explore = pick % _EXPLORING == _EXPLORING - 1 and unknown.max() > _STRANGE * usual
        if explore:
            unknown = torch.minimum(unknown, distances(pool, pool[chosen[-_EXPLORING:]]).amin(1))
            explore = unknown.max() > _STRANGE * usual
        chosen.append(best := int(((unknown if explore else gains) + standing).argmax()))
        standing[best] = -torch.inf
        closer = (apart[best] < nearest).nonzero()[:, 0]
        before, after = ((reach[closer, None] - apart[closer]).relu_() for reach in (nearest, apart[best]))
        gains += weights[closer] @ (after - before)
        nearest[closer] = apart[best, closer]
    return rows[chosen]


def _directions(pool: np.ndarray, seed: int) -> Callable[[np.ndarray], Tensor]:
    """Features to unit vectors along the pool's leading axes, half whitened.

    By plain distance the bland series in the middle are near everything, and would be picked though they tell least.
    """
    centre = pool.mean(0)
    _, sizes, axes = randomized_svd(pool - centre, min(_AXES, *pool.shape), n_iter=2, random_state=seed)
    basis = axes.T / np.sqrt(sizes + 1e-3 * sizes[0] + 1e-12)
    return lambda features: torch.nn.functional.normalize(torch.from_numpy(product(features - centre, basis)).float())
