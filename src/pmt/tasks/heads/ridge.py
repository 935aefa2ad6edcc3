"""Kernel ridge regression on a bounded set of anchor rows: exact while every labelled row is an anchor."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pmt.tasks.heads.rows import distances, squares

_GAMMA = 0.04  # nearly linear inside the pool, yet an outlier cannot pull a prediction far
_OFFSET = 10.0  # a constant in the kernel: the intercept
_PENALTIES = np.logspace(-3, 1.5, 10)
_USUAL_PENALTY = 0.01
_DOUBT = 4.0


def kernel(distance: Tensor) -> Tensor:
    return torch.expm1(-_GAMMA * distance) / (2 * _GAMMA) + (_OFFSET + 1 / (2 * _GAMMA))


@dataclass
class KernelRidge:
    anchors: np.ndarray
    squares: np.ndarray  # of the anchors' lengths
    coefficients: np.ndarray

    def predict(self, features: np.ndarray) -> np.ndarray:
        return (kernel(distances(features, self.anchors, self.squares)) @ torch.from_numpy(self.coefficients)).numpy()


def fit_ridge(
    anchors: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    stands_for: np.ndarray,
    groups: np.ndarray,
    others: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]],
) -> tuple[KernelRidge, np.ndarray]:
    """Fit to the anchors and to blocks of other (features, targets, weights). Also returns the anchors'
    predictions with their own group left out. `stands_for` is the weight of the rows that each anchor represents."""
    precise = anchors.astype(np.float64)
    own = kernel(distances(precise, precise))
    basis = torch.linalg.cholesky(own + 1e-6 * torch.eye(len(own)))
    y, w = torch.from_numpy(targets), torch.from_numpy(weights)[:, None]
    gram, moment = own @ (w * own), own @ (w * y)
    for features, other_targets, other_weights in others:
        root = torch.from_numpy(other_weights).sqrt()[:, None]
        rows = kernel(distances(features, anchors)).mul_(root)
        gram.addmm_(rows.T, rows)
        moment.addmm_(rows.T, root * torch.from_numpy(other_targets))

    # In coordinates where the penalty is the identity and the Gram matrix is diagonal, every penalty is cheap.
    whiten = torch.linalg.solve_triangular(basis.T, torch.eye(len(own), dtype=own.dtype), upper=True)
    spectrum, rotation = torch.linalg.eigh(whiten.T @ gram @ whiten)
    to_anchors = whiten @ rotation
    coordinates, moment = own @ to_anchors, to_anchors.T @ moment

    together = [np.flatnonzero(groups == key) for key in np.flatnonzero(np.bincount(groups) > 1)]

    def solve(penalty: float) -> tuple[float, Tensor, Tensor]:
        shrink = 1 / (spectrum.clamp(min=0) + penalty)[:, None]
        residuals = y - coordinates @ (shrink * moment)
        errors = residuals / (1 - w * (coordinates.square() @ shrink)).clamp(min=1e-6)
        for rows in together:
            leverage = coordinates[rows] @ (shrink * coordinates[rows].T) * w[rows].T
            errors[rows] = torch.linalg.solve(torch.eye(len(rows)) - leverage, residuals[rows])
        error = np.average(errors.square().sum(1).numpy(), weights=stands_for)
        # A few labels say little about the penalty, so leaving the usual one has a price that they must outweigh.
        cost = len(set(groups)) * np.log(error + 1e-12) + _DOUBT * np.log(penalty / _USUAL_PENALTY) ** 2
        return float(cost), shrink * moment, y - errors

    _, solution, held_out = min(map(solve, _PENALTIES), key=lambda result: result[0])
    return KernelRidge(anchors, squares(anchors), (to_anchors @ solution).numpy()), held_out.numpy()
