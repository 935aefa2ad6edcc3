"""How much each part of the features counts, as far as the labels can tell."""

import numpy as np
import torch
from scipy.special import softmax

from pmt.tasks.heads.ridge import kernel
from pmt.tasks.heads.rows import distances

_ROWS, _NOISE, _TRUST = 400, 0.03, 3.0


def emphasis(anchors: np.ndarray, targets: np.ndarray, parts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A factor for each column. `parts` numbers the part that a column belongs to.

    The candidates are the features as they are, and the same with one part raised to most of the distance. They are
    averaged by the labels' marginal likelihood under each, tempered so that no candidate wins by luck.
    """
    rows = rng.permutation(len(anchors))[:_ROWS]
    x, y = anchors[rows].astype(np.float64), torch.from_numpy(targets[rows] - targets[rows].mean(0))
    names, part_of = np.unique(parts, return_inverse=True)
    columns = [x[:, part_of == part] for part in range(len(names))]
    shares = np.array([np.square(block).sum() for block in columns]) + 1e-12
    shares /= shares.sum()
    apart = torch.stack([distances(block, block) * block.shape[1] / x.shape[1] for block in columns])
    candidates = np.vstack([shares, 0.4 * shares + 0.6 * np.eye(len(shares))]) / shares
    found = [float(evidence(torch.tensordot(torch.from_numpy(factors), apart, 1), y)) for factors in candidates]
    weights = softmax(_TRUST / len(y) ** 0.5 * np.array(found))
    return np.sqrt(weights @ candidates).astype(np.float32)[part_of]


def evidence(apart: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """The log marginal likelihood, for each output, of centred targets whose rows lie so far `apart`."""
    root = torch.linalg.cholesky(kernel(apart) + _NOISE * torch.eye(len(y)))
    misfit = torch.linalg.solve_triangular(root, y, upper=False).square().sum() + 1e-12
    return -(len(y) - 1) / 2 * misfit.log() - root.diagonal().log().sum()
