"""Raw samples to what filters read: standardised, with no gaps, and with context at both ends."""

import torch
from torch import Tensor, nn

from pmt.nn.layers import exporting

HUGE = 1e12  # bounds standardised values, so that sums of their squares stay within float32
_LINEAR = 4.0  # standardised values much past this are compressed


class Scaler(nn.Module):
    """Standardise each channel by training statistics, in float64, and compress outliers. NaN stays NaN."""

    centre: Tensor
    spread: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(channels, 1, dtype=torch.float64))
        self.register_buffer("spread", torch.ones(channels, 1, dtype=torch.float64))

    def forward(self, x: Tensor) -> Tensor:
        scaled = ((x.double() - self.centre) / (_LINEAR * self.spread)).clamp(-HUGE, HUGE)
        return scaled.float().asinh() * _LINEAR


def observed(x: Tensor) -> Tensor:
    """1 at the samples [B, T] where any channel of `x` has a value, and 0 elsewhere."""
    return (~x.isnan()).any(1).to(x.dtype)


def hold_last(x: Tensor, held: Tensor) -> Tensor:
    """Fill each NaN of [B, C, T] with the last value before it, and those before any value with `held` [B, C, 1]."""
    seen = ~x.isnan()
    if not exporting() and x.is_cpu and seen.all():
        return x
    rank = seen.long().cumsum(-1)
    values = x.new_zeros(*x.shape[:2], x.shape[2] + 1).scatter(-1, rank * seen, x)
    return torch.cat([held, values[..., 1:]], -1).gather(-1, rank)


def extend(x: Tensor, before: int, after: int) -> Tensor:
    """Repeat the first and last sample of [B, C, T]."""
    return nn.functional.pad(x, (before, after), mode="replicate")


def continuous(x: Tensor, before: int, after: int) -> Tensor:
    """A whole series with its gaps filled and its ends extended. Before any value it is at the training centre."""
    return extend(hold_last(x, torch.zeros_like(x[..., :1])), before, after)
