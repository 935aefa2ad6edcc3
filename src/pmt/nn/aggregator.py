"""The overlap aggregator: one output a position from the copies that overlapping windows made of it."""

import torch
from torch import Tensor, nn

from pmt.nn.geometry import Geometry
from pmt.nn.layers import Linear, key_bias, pad_rows, rms_norm


class OverlapAggregator(nn.Module):
    def __init__(self, geometry: Geometry) -> None:
        super().__init__()
        width, narrow = geometry.width, max(1, geometry.width // 4)
        self.geometry = geometry
        self.query = nn.Sequential(Linear(width, narrow), nn.GELU(), Linear(narrow, width))
        self.key_value = Linear(width, 2 * width, bias=False)
        self.rank_bias = nn.Parameter(torch.zeros(geometry.copies, geometry.heads))
        self.out = Linear(width, width)
        self.gate = nn.Parameter(torch.full((width,), -2.0))

    def forward(self, windows: Tensor, active: Tensor, start: int, count: int) -> Tensor:
        """Merge the active [B, N] of the windows [B, N, W, D] into `count` positions from `start` on: [B, count, D]."""
        heads = (self.geometry.heads, -1)
        present = active[:, :, None, None].expand(-1, -1, windows.shape[2], 1).to(windows.dtype)
        weights = self.by_rank(present, start, count)
        copies = torch.stack(weights).sum(0).clamp(min=1)
        mean = torch.stack(self.by_rank(windows * present, start, count)).sum(0) / copies
        if self.geometry.without == "aggregator":
            return mean
        query = self.query(mean).unflatten(-1, heads)
        keys, values = torch.stack(self.by_rank(self.key_value(windows), start, count)).chunk(2, -1)
        scores = (query * keys.unflatten(-1, heads)).sum(-1) * query.shape[-1] ** -0.5  # [R, B, count, H]
        scores = scores + self.rank_bias[:, None, None] + key_bias(torch.stack(weights) > 0)
        attended = (scores.softmax(0)[..., None] * values.unflatten(-1, heads)).sum(0).flatten(-2)
        update = rms_norm(self.out(attended) * copies.rsqrt())
        return mean + (
            update if self.geometry.without == "aggregator_gate" else self.gate.sigmoid().to(mean.dtype) * update
        )

    def by_rank(self, windows: Tensor, start: int, count: int) -> list[Tensor]:
        """Line the copies up by position. Rank r holds rows r·S to (r + 1)·S of each window, and zeros elsewhere."""
        step = self.geometry.stride
        lines = []
        for rank, part in enumerate(windows.split(step, 2)):
            line = nn.functional.pad(part, (0, 0, 0, step - part.shape[2])).flatten(1, 2)
            line = pad_rows(line, rank * step, (self.geometry.copies - 1 - rank) * step)
            lines.append(line[:, start : start + count])
        return lines
