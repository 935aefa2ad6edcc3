"""Muon: momentum whose step is orthogonalised, for the hidden matrices.

`torch.optim.Muon` always works in bfloat16, which is very slow on processors without it, and takes one matrix at a
time. This one takes the precision as an argument and batches matrices of one shape.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.7750, 2.0315)  # Jordan et al.'s Newton–Schulz coefficients


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], lr: Tensor, weight_decay: float, dtype: torch.dtype) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": lr, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            matrices = group["params"]
            gradient = torch.stack([torch.zeros_like(m) if m.grad is None else m.grad for m in matrices])
            if not (state := self.state[matrices[0]]):
                state["momentum"] = torch.zeros_like(gradient)
            momentum = state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
            update = orthogonalise(gradient.lerp_(momentum, _MOMENTUM).to(self.dtype))
            rate = group["lr"] * (0.2 * max(gradient.shape[1:]) ** 0.5)  # steps as large as AdamW's at the same rate
            kept = 1 - group["lr"] * group["weight_decay"]
            for matrix, change in zip(matrices, update.float().mul_(rate), strict=True):
                matrix.mul_(kept).sub_(change)


def orthogonalise(x: Tensor) -> Tensor:
    """Move the singular values of each matrix of [n, rows, columns] close to 1."""
    if x.shape[1] > x.shape[2]:
        return orthogonalise(x.mT).mT
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    a, b, c = _QUINTIC
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
