"""Pooling over time that ignores padding."""

import torch
from torch import Tensor

from pmt.nn import Geometry, Output

TRENDS = 4  # a mean, and three cosines over the series' length that say where in it something happens


def waves(rows: int, lengths: Tensor) -> Tensor:
    """The cosines [B, TRENDS, rows] over series that are `lengths` [B] rows long. The first is all ones."""
    places = (torch.arange(rows, device=lengths.device) + 0.5) / lengths[:, None]
    return torch.cos(torch.pi * torch.arange(TRENDS, device=lengths.device)[:, None] * places[:, None])


def row_counts(geometry: Geometry, lengths: list[int]) -> tuple[list[int], list[int]]:
    """The tokens and the windows of each series."""
    tokens = [geometry.token_count(length) for length in lengths]
    return tokens, [geometry.window_count(count) for count in tokens]


def pool_outputs(output: Output, geometry: Geometry, lengths: list[int]) -> dict[str, Tensor]:
    assert output.summary is not None
    device = output.tokens.device
    tokens, windows = (torch.tensor(counts, device=device) for counts in row_counts(geometry, lengths))
    real_tokens = torch.arange(output.tokens.shape[1], device=device) < tokens[:, None]
    real_windows = torch.arange(output.memory.shape[1], device=device) < windows[:, None]
    trends = (waves(output.tokens.shape[1], tokens) * (real_tokens / tokens[:, None])[:, None]) @ output.tokens
    return {
        "summary": output.summary,
        "token mean": trends[:, 0],
        "token trend": trends[:, 1:].flatten(1),
        "token peak": output.tokens.masked_fill(~real_tokens[..., None], -torch.inf).amax(1),
        "memory": (output.memory.flatten(2) * real_windows[..., None]).sum(1) / windows[:, None].clamp(min=1),
    }
