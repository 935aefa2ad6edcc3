"""The readout encoder: tokens read their last few neighbours, and one summary row reads them all."""

import torch
from torch import Tensor, nn

from pmt.nn.geometry import Geometry
from pmt.nn.layers import State, TransformerLayer, attend, by_head, frame, key_bias, pad_rows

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

    def forward(
        self, tokens: Tensor, summary: Tensor | None, valid: Tensor | None, state: State
    ) -> tuple[Tensor, Tensor | None, State]:
        """Map tokens [B, K, D] and the summary [B, 1, D], which a stream does not have, to this layer's."""
        back, count = self.geometry.neighbours, tokens.shape[1]
        projected = self.project(tokens)
        if summary is not None:
            summary = self.summarise(summary, projected, valid)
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
        scores = torch.add(self.band(rows) + unknown, query[..., back:, :] @ keys.mT, alpha=self.scale)
        attended = attend(scores, values)  # [B, blocks, H, rows, d]
        return self.finish(tokens, attended.transpose(1, 2).flatten(2, 3)[:, :, :count]), summary, new_state

    def band(self, rows: int) -> Tensor:
        """The bias [H, rows, neighbours + rows] of a block's queries to the keys from `neighbours` before it on."""
        keys = self.geometry.neighbours + rows
        bias = self.distance_bias.index_select(1, self.distance[:rows, :keys].flatten())
        return bias.view(-1, rows, keys) + self.outside[:rows, :keys]

    def summarise(self, summary: Tensor, projected: Tensor, valid: Tensor | None) -> Tensor:
        own = self.project(summary)
        _, keys, values = (x.transpose(1, 2) for x in torch.cat([own, projected], 1).unbind(2))
        scores = own[:, :, 0].transpose(1, 2) @ keys.mT * self.scale
        if valid is not None:
            scores = scores + pad_rows(key_bias(valid), 1, 0)[:, None, None]
        return self.finish(summary, attend(scores, values))
