"""Instance contrast, on summaries."""

import torch
import torch.nn.functional as F
from torch import Tensor

from pmt.nn.layers import key_bias


def icl(summaries: Tensor, temperature: float) -> Tensor:
    """InfoNCE over [2B, D]: the positive of row b is row B + b, and the other 2(B − 1) rows are negatives."""
    unit = F.normalize(summaries, dim=-1)
    rows = torch.arange(len(unit), device=unit.device)
    logits = unit @ unit.T / temperature + key_bias(rows[:, None] != rows)
    return F.cross_entropy(logits, rows.roll(len(unit) // 2))
