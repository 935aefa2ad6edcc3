"""Hierarchical Gaussian contrast, on tokens and on short windows of them.

For anchor a, its partner p in the other view, and Gaussian weights q over p's neighbours j:

    pos    = sim(a, p) / τ
    bucket = Σ_{j ≠ p} q_j · sim(a, j) / τ
    loss   = −pos + log(e^pos + e^bucket + Σ_n e^(sim(a, n) / τ))
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from pmt.nn.layers import frame, pad_rows
from pmt.nn.losses.negatives import masked_mean, negative_term
from pmt.nn.losses.pairing import Pairing

WIDTH, STEP = 4, 2  # the loss's own windows, in tokens


def loss_windows(x: Tensor) -> Tensor:
    """Cut [2B, K, ...] into [2B, n, WIDTH, ...], the last window padded with zeros."""
    count = x.shape[1]
    return frame(pad_rows(x, 0, max(WIDTH - count, (WIDTH - count) % STEP)), WIDTH, STEP)


def any_in_window(mask: Tensor) -> Tensor:
    """Which loss windows [2B, n] hold a True of `mask` [2B, K] that is not in the window before."""
    windows = loss_windows(mask)
    return torch.cat([windows[:, :1].any(-1), windows[:, 1:, -STEP:].any(-1)], 1)


def hgcl(
    tokens: Tensor, pairing: Pairing, negatives: tuple[Tensor, Tensor], temperatures: tuple[float, float]
) -> tuple[Tensor, Tensor]:
    """The token term and the window term for tokens [2B, K, D].

    `negatives` index the flat [2B·K] tokens and [2B·n] loss windows; an anchor skips those of its own series.
    """
    unit = F.normalize(tokens, dim=-1)
    paired, active = loss_windows(pairing.paired), any_in_window(pairing.paired)
    anchors = loss_windows(unit * pairing.paired[..., None])
    partners = loss_windows(pairing.partners(unit) * pairing.paired[..., None])

    negative = loss_windows(negative_term(unit, unit, negatives[0], temperatures[0]))
    token_term = _with_bucket(anchors @ partners.mT / temperatures[0], negative, 1, WIDTH / 5)

    keys = F.normalize(loss_windows(unit * pairing.valid[..., None]).sum(2), dim=-1)
    anchors, partners = (F.normalize(x.sum(2), dim=-1) * active[..., None] for x in (anchors, partners))
    negative = negative_term(anchors, keys, negatives[1], temperatures[1])
    window_term = _with_bucket(anchors @ partners.mT / temperatures[1], negative, STEP, (WIDTH - STEP) / 2.5)
    return masked_mean(token_term, paired & active[..., None]), masked_mean(window_term, active)


def _with_bucket(similarity: Tensor, negative: Tensor, spacing: int, sigma: float) -> Tensor:
    """The loss [..., L] from the similarities [..., L, L] of anchors to partners that lie `spacing` tokens apart."""
    places = torch.arange(similarity.shape[-1], device=negative.device, dtype=negative.dtype) * spacing
    weights = torch.exp(-((places[:, None] - places) ** 2) / (2 * sigma**2))
    positive = similarity.diagonal(dim1=-2, dim2=-1).to(negative.dtype)
    bucket = (similarity * weights).sum(-1) - positive
    return torch.stack([positive, bucket, negative]).logsumexp(0) - positive
