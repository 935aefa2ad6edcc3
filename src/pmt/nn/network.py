"""The Progressive Memory Transformer."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from pmt.nn.block import Flow, MemoryBlock, ShiftedBlock
from pmt.nn.geometry import Geometry
from pmt.nn.layers import State, rms_norm
from pmt.nn.readout import ReadoutLayer
from pmt.nn.signal import Scaler
from pmt.nn.tokenizer import TOKENIZERS


class Output(NamedTuple):
    tokens: Tensor  # [B, K, D]
    memory: Tensor  # [B, N, M, D]
    summary: Tensor | None  # [B, D]; None in a stream
    state: list[State]


class PMT(nn.Module):
    """Standardised series to tokens, memory and a summary. `scaler` standardises raw ones."""

    def __init__(self, geometry: Geometry) -> None:
        super().__init__()
        self.geometry = geometry
        self.scaler = Scaler(geometry.channels)
        self.tokenizer = TOKENIZERS[geometry.tokenizer](geometry)
        self.blocks = nn.ModuleList(
            ShiftedBlock(geometry) if geometry.shifted and i % 2 else MemoryBlock(geometry, first=i == 0)
            for i in range(geometry.blocks)
        )
        self.cls = nn.Parameter(0.02 * torch.randn(1, geometry.width))
        self.readout = nn.ModuleList(ReadoutLayer(geometry) for _ in range(geometry.readout_layers))

    @property
    def hop(self) -> int:
        """Samples from one window to the next."""
        return self.geometry.stride * self.geometry.patch

    @property
    def lag(self) -> int:
        """Samples past a hop's end that must arrive before its tokens are final."""
        return self.geometry.blocks * (self.geometry.copies - 1) * self.hop + self.tokenizer.context[1]

    def forward(
        self, x: Tensor, lengths: Tensor | None = None, state: list[State] | None = None, final: bool = True
    ) -> Output:
        """Encode `x` [B, C, T], in which NaN is a missing value.

        In a batch of unequal `lengths` [B], pad the series with NaN; rows past a series' end mean nothing.
        To stream, pass `final=False` with `lag` samples and a whole number of hops, then whole hops with the
        last call's `state`, then the rest with `final=True`.
        """
        states = iter(state or [{}] * (1 + len(self.blocks) + len(self.readout)))
        tokens, kept = self.tokenizer(x, next(states), final)
        new_state = [kept]
        if not tokens.shape[1] and self.geometry.copies == 1:  # a stream that ended with its last window
            return Output(tokens, tokens[:, :, None].expand(-1, -1, self.geometry.slots, -1), None, new_state)
        valid = None
        if lengths is not None:
            valid = torch.arange(tokens.shape[1], device=x.device) * self.geometry.patch < lengths[:, None]

        flow = Flow(tokens, tokens, None, valid)
        for block in self.blocks:
            flow, kept = block(flow, next(states), final)
            new_state.append(kept)

        tokens = flow.tokens
        summary = self.cls.to(tokens.dtype).expand(x.shape[0], 1, -1) if final and state is None else None
        for layer in self.readout:
            tokens, summary, kept = layer(tokens, summary, valid, next(states))
            new_state.append(kept)
        assert flow.memory is not None
        return Output(rms_norm(tokens), flow.memory, None if summary is None else rms_norm(summary[:, 0]), new_state)
