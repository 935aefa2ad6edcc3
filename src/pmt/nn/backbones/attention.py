"""A plain transformer: every token reads all tokens, with rotary positions, on fused attention."""

import torch.nn.functional as F
from torch import Tensor, nn

from pmt.nn.backbones.base import Backbone
from pmt.nn.geometry import Geometry
from pmt.nn.layers import TransformerLayer, by_head, rotary, rotate


class FullAttention(Backbone):
    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        self.layers = nn.ModuleList(_Layer(geometry) for _ in range(geometry.blocks))

    def forward(self, tokens: Tensor, valid: Tensor | None) -> Tensor:
        turns = rotary(tokens.shape[1], self.geometry.width // self.geometry.heads, 10_000.0, tokens.device)
        for layer in self.layers:
            tokens = layer(tokens, turns, None if valid is None else valid[:, None, None])
        return tokens


class _Layer(TransformerLayer):
    def forward(self, tokens: Tensor, turns: Tensor, allowed: Tensor | None) -> Tensor:
        query, keys, values = by_head(self.project(tokens))
        attended = F.scaled_dot_product_attention(rotate(query, turns), rotate(keys, turns), values, allowed)
        return self.finish(tokens, attended)
