"""One bank of negatives for all anchors, scored with one matrix product."""

import torch
from torch import Tensor

from pmt.nn.layers import key_bias, take


def pick_negatives(valid: Tensor, draws: Tensor) -> Tensor:
    """Turn uniform `draws` from [0, 1) into flat indices of the True entries of `valid` [2B, L]."""
    seen = valid.flatten().cumsum(0)
    return torch.searchsorted(seen, (draws * seen[-1]).long(), right=True)


def negative_term(anchors: Tensor, keys: Tensor, negatives: Tensor, temperature: float) -> Tensor:
    """log Σ exp(anchor · negative / τ) over the negatives of other series: [2B, L].

    Anchors and keys are unit vectors [2B, L, D]; rows b and B + b are the two views of one series.
    """
    rows, length = keys.shape[:2]
    bank = take(keys.flatten(0, 1), negatives) / temperature
    series = torch.arange(rows, device=keys.device) % (rows // 2)
    others = key_bias(series[:, None, None] != series[negatives // length])
    return (anchors @ bank.T + others).logsumexp(-1)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.expand_as(values).sum().clamp(min=1)
