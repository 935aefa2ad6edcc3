"""Feature rows that may not all fit in memory, and distances between them."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

_BLOCK = 2048


class Rows(Protocol):
    """An array (cases, features), or something that computes its rows when asked."""

    def __len__(self) -> int: ...
    def __getitem__(self, rows: np.ndarray, /) -> np.ndarray: ...


def blocks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK))


def map_blocks(function: Callable[[np.ndarray], np.ndarray], features: Rows) -> np.ndarray:
    return np.concatenate([function(features[rows]) for rows in blocks(np.arange(len(features)))])


def distances(a: np.ndarray, b: np.ndarray) -> Tensor:
    """Mean squared differences [len(a), len(b)], in float64. Two random series of the pool are about 2 apart."""
    x, y = torch.from_numpy(a), torch.from_numpy(b)
    squares = [torch.linalg.vector_norm(rows, dim=1).double().square() for rows in (x, y)]
    return (x @ y.T).double().mul_(-2).add_(squares[0][:, None]).add_(squares[1]).clamp_(min=0).div_(a.shape[1])
