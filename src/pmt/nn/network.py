"""The Progressive Memory Transformer."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from pmt.errors import InputError
from pmt.nn.backbones import BACKBONES
from pmt.nn.block import Flow
from pmt.nn.geometry import Geometry
from pmt.nn.layers import State, rms_norm
from pmt.nn.readout import ReadoutLayer
from pmt.nn.signal import Scaler
from pmt.nn.tokenizer import TOKENIZERS


class Output(NamedTuple):
    tokens: Tensor  # [B, K, D]
    memory: Tensor  # [B, N, M, D]; N is 0 if the backbone has no memory
    summary: Tensor | None  # [B, D]; None in a stream
    state: list[State]


class PMT(nn.Module):
    """Standardised series to tokens, memory and a summary. `scaler` standardises raw ones."""

    def __init__(self, geometry: Geometry) -> None:
        super().__init__()
        if geometry.backbone not in BACKBONES:
            raise InputError(
                f"backbone is {geometry.backbone!r}; expected one of {', '.join(map(repr, BACKBONES))}. Add your own "
                "to pmt.nn.BACKBONES before fitting or loading."
            )
        self.geometry = geometry
        self.scaler = Scaler(geometry.channels)
        self.tokenizer = TOKENIZERS[geometry.tokenizer](geometry)
        self.backbone = BACKBONES[geometry.backbone](geometry)
        self.cls = nn.Parameter(0.02 * torch.randn(1, geometry.width))
        self.readout: Any = nn.ModuleList(ReadoutLayer(geometry) for _ in range(geometry.readout_layers))

    @property
    def hop(self) -> int:
        """Samples from one window to the next."""
        return self.geometry.stride * self.geometry.patch

    @property
    def lag(self) -> int:
        """Samples past a hop's end that must arrive before its tokens are final."""
        self.geometry.require_memory("A stream")
        return self.geometry.blocks * (self.geometry.copies - 1) * self.hop + self.tokenizer.context[1]

    def forward(
        self, x: Tensor, lengths: Tensor | None = None, state: list[State] | None = None, final: bool = True
    ) -> Output:
        """Encode `x` [B, C, T], in which NaN is a missing value.

        In a batch of unequal `lengths` [B], pad the series with NaN; rows past a series' end mean nothing.
        To stream, pass `final=False` with `lag` samples and a whole number of hops, then whole hops with the
        last call's `state`, then the rest with `final=True`.
        """
        tokens, memory, valid, new_state = self._below_readout(x, lengths, state, final)
        if not tokens.shape[1]:
            return Output(tokens, memory, None, new_state)
        summary = self._first_summary(tokens) if final and state is None else None
        for layer in self.readout:
            normed = rms_norm(tokens)
            if summary is not None:
                summary = layer.summarise(summary, normed, valid)
            tokens, kept = layer(tokens, normed, state[len(new_state)] if state else {})
            new_state.append(kept)
        return Output(rms_norm(tokens), memory, None if summary is None else rms_norm(summary[:, 0]), new_state)

    @torch.no_grad()
    def in_pieces(self, x: Tensor, samples: int) -> Output:
        """`forward` for series of one length, about `samples` at a time, in little more memory than its result."""
        size = max(1, -(-samples // self.hop)) * self.hop
        if not self.geometry.has_memory or x.shape[-1] <= self.lag + size:
            return self(x)
        starts = [0, *range(self.lag + size, x.shape[-1], size)]
        pieces, memories, state = [], [], None
        for start, end in zip(starts, [*starts[1:], None], strict=True):
            tokens, memory, _, state = self._below_readout(x[..., start:end], None, state, end is None)
            pieces.append(tokens)
            memories.append(memory)
        # The summary needs all of one layer's tokens before it can go on, so the readout goes layer by layer.
        summary = self._first_summary(pieces[0])
        for layer in self.readout:
            normed = pieces[0].new_empty(len(x), sum(piece.shape[1] for piece in pieces), self.geometry.width)
            kept: State = {}
            for i, rows in enumerate(normed.split([piece.shape[1] for piece in pieces], 1)):
                pieces[i], kept = layer(pieces[i], rows.copy_(rms_norm(pieces[i])), kept)
            summary = layer.summarise(summary, normed, None)
        tokens = torch.cat(pieces, 1, out=normed)
        for rows in tokens.split(pieces[0].shape[1], 1):
            rows.copy_(rms_norm(rows))
        return Output(tokens, torch.cat(memories, 1), rms_norm(summary[:, 0]), [])

    def _first_summary(self, tokens: Tensor) -> Tensor:
        return self.cls.to(tokens.dtype).expand(tokens.shape[0], 1, -1)

    def _below_readout(
        self, x: Tensor, lengths: Tensor | None, state: list[State] | None, final: bool
    ) -> tuple[Tensor, Tensor, Tensor | None, list[State]]:
        """The backbone's tokens and memory, which tokens are not padding, and the state so far."""
        g = self.geometry
        state = state or [{}] * (1 + g.blocks)
        tokens, kept = self.tokenizer(x, state[0], final, lengths)
        flow, new_state = Flow(tokens, tokens, None, None), [kept]
        if lengths is not None:
            flow = flow._replace(valid=torch.arange(tokens.shape[1], device=x.device) * g.patch < lengths[:, None])
        if tokens.shape[1] or g.copies > 1:  # or else a stream ended with its last window
            flow, blocks = self.backbone.advance(flow, state[1 : 1 + g.blocks], final)
            new_state += blocks
        memory = tokens.new_zeros(x.shape[0], 0, g.slots, g.width) if flow.memory is None else flow.memory
        return flow.tokens, memory, flow.valid, new_state
