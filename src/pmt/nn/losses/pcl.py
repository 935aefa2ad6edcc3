"""Progressive contrast, on the memory."""

import torch
import torch.nn.functional as F
from torch import Tensor

from pmt.nn.losses.negatives import masked_mean, negative_term
from pmt.nn.losses.pairing import Pairing


def pcl(memory: Tensor, windows: Pairing, negatives: Tensor, temperature: float) -> Tensor:
    """InfoNCE over memory [2B, N, M, D]: −pos + log(e^pos + Σ e^neg).

    The positive is the same window and slot in the other view. `negatives` index the flat [2B·N·M] slots; an
    anchor skips those of its own series. Keys carry no gradient.
    """
    anchors = F.normalize(memory, dim=-1)
    keys = anchors.detach()
    positive = (anchors * windows.partners(keys)).sum(-1) / temperature
    negative = negative_term(anchors.flatten(1, 2), keys.flatten(1, 2), negatives, temperature).view_as(positive)
    return masked_mean(torch.logaddexp(positive, negative) - positive, windows.paired[..., None])
