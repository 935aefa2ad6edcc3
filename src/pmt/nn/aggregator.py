"""The overlap aggregator: one output a position from the copies that overlapping windows made of it."""

from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pmt.nn.geometry import Geometry
from pmt.nn.layers import Linear, key_bias, pad_rows, rms_norm


class OverlapAggregator(nn.Module):
    of_head: Tensor

    def __init__(self, geometry: Geometry) -> None:
        super().__init__()
        width, narrow = geometry.width, max(1, geometry.width // 4)
        self.geometry = geometry
        self.query = nn.Sequential(Linear(width, narrow), nn.GELU(), Linear(narrow, width))
        self.key_value = Linear(width, 2 * width, bias=False)
        self.rank_bias = nn.Parameter(torch.zeros(geometry.copies, geometry.heads))
        self.out = Linear(width, width)
        self.gate = nn.Parameter(torch.full((width,), -2.0))
        of_head = torch.eye(geometry.heads).repeat_interleave(width // geometry.heads, 1)
        self.register_buffer("of_head", of_head, persistent=False)

    def forward(self, windows: Tensor, active: Tensor, start: int, count: int) -> Tensor:
        """Merge the active [B, N] of the windows [B, N, W, D] into `count` positions from `start` on: [B, count, D].

        A softmax needs only how the other copies differ from the first, and only a stride's first places have any.
        """
        g, shared = self.geometry, min(self.geometry.stride, self.geometry.window - self.geometry.stride)
        present = active[:, :, None, None].to(windows.dtype)
        first, others = self.by_rank(windows * present)
        has_first, has_others = self.by_rank(present.expand(-1, -1, g.window, 1))

        def in_line(x: Tensor) -> Tensor:
            return _padded(x, 0, 0, g.stride).flatten(1, 2)[:, start : start + count]

        changes = others - first[None, :, :, :shared]
        copies = (has_first + _padded(reduce(torch.add, has_others), 0, 0, g.stride)).clamp(min=1)
        to_mean = reduce(torch.add, changes * (has_others / copies[:, :, :shared]))
        line = in_line(first).contiguous()
        mean = line + in_line(to_mean)
        if g.without == "aggregator":
            return mean

        # Sums over a head's features, and the way back, are much faster as products than on an axis of their own.
        of_head = self.of_head.to(windows.dtype)
        keys, values = self.key_value(changes).chunk(2, -1)
        scores = (self.query(first[:, :, :shared] + to_mean)[None] * keys) @ of_head.T * (g.width // g.heads) ** -0.5
        bias = self.rank_bias[:, None, None, None] + key_bias(
            torch.cat([has_first[None, :, :, :shared], has_others]) > 0
        )
        weights = (torch.cat([torch.zeros_like(scores[:1]), scores]) + bias).softmax(0)[1:].to(windows.dtype)
        attended = in_line(reduce(torch.add, weights @ of_head * values))
        attended = attended + F.linear(line, self.key_value.weight[g.width :])
        update = rms_norm(self.out(attended) * in_line(copies).rsqrt().to(windows.dtype))
        return (
            mean + update
            if g.without == "aggregator_gate"
            else torch.addcmul(mean, update, self.gate.sigmoid().to(mean.dtype))
        )

    def by_rank(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Line the copies up by stride. Rank r holds rows r·S to (r + 1)·S of each window, and zeros elsewhere.

        Returns rank 0 [B, N + R − 1, S, D], and the others [R − 1, B, N + R − 1, at most S, D].
        """
        first, *parts = windows.split(self.geometry.stride, 2)
        others = [_padded(part, rank, len(parts) - rank, parts[0].shape[2]) for rank, part in enumerate(parts, 1)]
        return pad_rows(first, 0, len(parts)), torch.stack(others)


def _padded(x: Tensor, before: int, after: int, places: int) -> Tensor:
    """Pad [B, strides, places, D] with zeros."""
    return F.pad(x, (0, 0, 0, places - x.shape[2], before, after)) if before or after or places > x.shape[2] else x
