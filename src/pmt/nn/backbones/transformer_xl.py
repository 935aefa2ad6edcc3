"""Transformer-XL (Dai et al.): a segment also reads the cached one before it, with relative positions.

    score(i, j) = (q_i + u) · k_j + (q_i + v) · W sinusoid(i − j)

A segment is a window. A layer's cache is its own input at the segment before, without gradient, so all segments of
one layer run at once.
"""

import torch
from torch import Tensor, nn

from pmt.nn.backbones.base import Backbone
from pmt.nn.geometry import Geometry
from pmt.nn.layers import TransformerLayer, attend, by_head, key_bias, pad_rows


class TransformerXL(Backbone):
    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        self.layers = nn.ModuleList(_Layer(geometry) for _ in range(geometry.blocks))

    def forward(self, tokens: Tensor, valid: Tensor | None) -> Tensor:
        count, size = tokens.shape[1], self.geometry.window
        segments = pad_rows(tokens, 0, -count % size).unflatten(1, (-1, size))
        for layer in self.layers:
            segments = layer(segments)
        return segments.flatten(1, 2)[:, :count]


class _Layer(TransformerLayer):
    distance: Tensor
    sinusoids: Tensor

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        size, width = geometry.window, geometry.width
        self.relative = nn.Linear(width, width, bias=False)
        self.content_bias, self.place_bias = (nn.Parameter(torch.zeros(width)) for _ in range(2))
        places = torch.arange(2 * size)
        angles = torch.outer(places, 10_000.0 ** (-torch.arange(0, width, 2) / width))
        self.register_buffer("sinusoids", torch.cat([angles.sin(), angles.cos()], -1), persistent=False)
        self.register_buffer("distance", places[size:, None] - places, persistent=False)

    def forward(self, segments: Tensor) -> Tensor:
        """Map [B, N, W, D] to as many."""
        size, heads = self.geometry.window, self.geometry.heads
        cache = pad_rows(segments.detach(), 1, 0)[:, :-1]
        query, keys, values = by_head(self.project(torch.cat([cache, segments], 2)))
        content, place = (query[..., size:, :] + b.view(heads, 1, -1) for b in (self.content_bias, self.place_bias))
        by_distance = place @ self.relative(self.sinusoids).unflatten(-1, (heads, -1)).permute(1, 2, 0)
        scores = content @ keys.mT + by_distance.gather(-1, self.distance.clamp(min=0).expand_as(by_distance))
        starts = size * torch.arange(segments.shape[1], device=segments.device)[:, None, None, None]
        exists = torch.arange(-size, size, device=segments.device) + starts >= 0
        return self.finish(segments, attend(scores * self.scale + key_bias(exists & (self.distance >= 0)), values))
