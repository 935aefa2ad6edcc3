"""The readout encoder: tokens read their last few neighbours, and one summary row reads them all."""

import torch
from torch import Tensor, nn

from pmt.nn.geometry import Geometry
from pmt.nn.layers import (
    State,
    TransformerLayer,
    attend,
    by_head,
    extent,
    frame,
    key_bias,
    pad_rows,
    rms_norm,
    score,
    take,
)

_ROWS = 32  # queries in one block of the local attention


class ReadoutLayer(TransformerLayer):
    distance: Tensor
    outside: Tensor

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        self.distance_bias = nn.Parameter(torch.zeros(geometry.heads, geometry.neighbours + 1))
        places = torch.arange(geometry.neighbours + _ROWS)
        distance = places[geometry.neighbours :, None] - places
        self.register_buffer("distance", distance.clamp(0, geometry.neighbours), persistent=False)
        self.register_buffer("outside", key_bias(self.distance == distance), persistent=False)

    def forward(self, tokens: Tensor, normed: Tensor, state: State) -> tuple[Tensor, State]:
        """Map tokens [B, K, D], given also after `rms_norm`, to this layer's."""
        back, count = self.geometry.neighbours, extent(tokens, 1)
        projected = self.qkv(normed).unflatten(-1, (3, self.geometry.heads, -1))
        known = torch.ones_like(tokens[..., 0], dtype=torch.bool)
        if state:
            projected, known = torch.cat([state["projected"], projected], 1), torch.cat([state["known"], known], 1)
        else:
            projected, known = pad_rows(projected, back, 0), pad_rows(known, back, 0)
        new_state = {"projected": projected[:, count:], "known": known[:, count:]}

        blocks = -(-count // _ROWS)
        rows = -(-count // blocks)
        spare = blocks * rows - count
        query, keys, values = by_head(frame(pad_rows(projected, 0, spare), back + rows, rows))
        unknown = key_bias(frame(pad_rows(known, 0, spare), back + rows, rows))[:, :, None, None]
        scores = torch.add(self.band(rows) + unknown, score(query[..., back:, :], keys), alpha=self.scale)
        attended = attend(scores, values)  # [B, blocks, H, rows, d]
        return self.finish(tokens, attended.transpose(1, 2).flatten(2, 3)[:, :, :count]), new_state

    def band(self, rows: int) -> Tensor:
        """The bias [H, rows, neighbours + rows] of a block's queries to the keys from `neighbours` before it on."""
        keys = self.geometry.neighbours + rows
        bias = take(self.distance_bias.T, self.distance[:rows, :keys].flatten()).T
        return bias.contiguous().view(-1, rows, keys) + self.outside[:rows, :keys]

    def summarise(self, summary: Tensor, normed: Tensor, valid: Tensor | None) -> Tensor:
        """Let the summary [B, 1, D] read itself and the tokens. There is one query, so it is cheaper to carry that
        back through the keys' weights, and its mix of rows on through the values', than to project every row."""
        own = rms_norm(summary)
        to_query, to_keys, to_values = self.qkv.weight.unflatten(0, (3, self.geometry.heads, -1)).unbind()
        probe = (own.transpose(0, 1) @ to_query.mT @ to_keys * self.scale).transpose(0, 1)  # [B, H, D]
        scores = score(probe, normed)
        scores = scores if valid is None else scores + key_bias(valid)[:, None]
        weights = torch.cat([(probe * own).sum(-1, keepdim=True), scores], -1).softmax(-1).to(probe.dtype)
        mixed = torch.addcmul(weights[..., 1:] @ normed, weights[..., :1], own)
        return self.finish(summary, (mixed.transpose(0, 1) @ to_values.mT).transpose(0, 1)[:, :, None])
