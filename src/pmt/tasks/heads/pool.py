"""What the unlabelled pool adds: a linear model, taught by a head's own answers on it.

Few labels give rough boundaries. Refitted on a thousand series, those move into the gaps between the pool's clusters.
"""

import numpy as np
import torch

from pmt.tasks.products import product

POOL_ROWS = 1024
_PENALTY, _OFFSET = 0.1, 10.0


def fit_student(pool: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The ridge (features + 1, classes) from the pool's features to `answers`. Its last row is the intercept."""
    x = torch.from_numpy(pool)
    gram = (x @ x.T).double() / x.shape[1] + _OFFSET + _PENALTY * torch.eye(len(x))
    dual = torch.linalg.solve(gram, torch.from_numpy(answers))
    return torch.cat([x.T @ dual.float() / x.shape[1], _OFFSET * dual.sum(0, keepdim=True).float()]).numpy()


def ask_student(student: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Bounded, or a series far outside the pool would get a sure answer."""
    return (product(features, student[:-1]) + student[-1]).clip(-0.5, 1.5)
