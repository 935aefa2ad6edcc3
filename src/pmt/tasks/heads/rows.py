"""Feature rows that may not all fit in memory, and distances between them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

_BLOCK = 2048


class Rows(Protocol):
    """An array (cases, features), or something that computes its rows when asked."""

    def __len__(self) -> int: ...
    def __getitem__(self, rows: np.ndarray, /) -> np.ndarray: ...


@dataclass(frozen=True)
class Some:
    """Only these of the rows."""

    features: Rows
    chosen: np.ndarray

    def __len__(self) -> int:
        return len(self.chosen)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return self.features[self.chosen[rows]]


def blocks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK))


def map_blocks(function: Callable[[np.ndarray], np.ndarray], features: Rows) -> np.ndarray:
    return np.concatenate([function(features[rows]) for rows in blocks(np.arange(len(features)))])


def squares(rows: np.ndarray) -> np.ndarray:
    return torch.linalg.vector_norm(torch.from_numpy(rows), dim=1).double().square().numpy()


def distances(a: np.ndarray, b: np.ndarray, squares_of_b: np.ndarray | None = None) -> Tensor:
    """Mean squared differences [len(a), len(b)], in float64. Two random series of the pool are about 2 apart."""
    x, y = torch.from_numpy(a), torch.from_numpy(b)
    of_a, of_b = map(torch.from_numpy, (squares(a), squares(b) if squares_of_b is None else squares_of_b))
    return (x @ y.T).double().mul_(-2).add_(of_a[:, None]).add_(of_b).clamp_(min=0).div_(a.shape[1])
