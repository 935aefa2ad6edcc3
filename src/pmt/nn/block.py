"""Progressive memory attention blocks. Each takes a state and returns one; a batch is a stream of one chunk."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from pmt.nn.aggregator import OverlapAggregator
from pmt.nn.geometry import Geometry
from pmt.nn.layers import FeedForward, Gate, State, extent, frame, pad_rows
from pmt.nn.scan import WindowScan


class Flow(NamedTuple):
    """What one block hands to the next."""

    tokens: Tensor  # [B, K, D]
    origin: Tensor  # [B, K, D], the tokenizer's output at the same positions
    memory: Tensor | None  # [B, N, M, D]; None below the first block
    valid: Tensor | None  # [B, K], False on padding; None where there is none, as in a stream


class Block(nn.Module):
    def __init__(self, geometry: Geometry, depth: int) -> None:
        super().__init__()
        self.geometry = geometry
        self.traced = geometry.traced if depth == geometry.blocks - 1 else 0
        start = torch.randn(geometry.slots, geometry.width - self.traced)
        self.start = nn.Parameter(nn.functional.pad(start, (0, self.traced)))
        # Small, or it would outweigh what the slots read, and the memory would start out the same for every series.
        self.reset = nn.Parameter(0.05 * torch.randn(geometry.slots, geometry.width))
        self.memory_gate = Gate(geometry.width) if depth and geometry.without != "memory_gate" else None
        self.token_gate = Gate(geometry.width) if depth and geometry.without != "token_gate" else None
        self.scan = WindowScan(geometry)
        self.mlp = FeedForward(geometry)

    def gated_tokens(self, flow: Flow) -> Tensor:
        return flow.tokens if self.token_gate is None else self.token_gate(flow.tokens, flow.origin)

    def first_carry(self, flow: Flow, state: State) -> Tensor:
        if state and self.geometry.without != "carry":
            return state["carry"]
        return self.start.to(flow.tokens.dtype).expand(flow.tokens.shape[0], -1, -1)

    def gated_slots(self, below: Tensor) -> Tensor:
        return below if self.memory_gate is None else self.memory_gate(below, self.reset)

    def inflow(self, flow: Flow, windows: int) -> Tensor | None:
        """What each window adds to the trace: its mean of the tokenizer's frozen features."""
        if not self.traced:
            return None
        frozen = flow.origin[..., -self.traced :]
        frozen = frozen if flow.valid is None else frozen * flow.valid[..., None]
        return frame(self.padded(frozen, None, windows)[0], self.geometry.window, self.geometry.stride).mean(2)

    def padded(self, tokens: Tensor, valid: Tensor | None, windows: int) -> tuple[Tensor, Tensor | None]:
        """Cut or pad the tokens to whole windows."""
        rows = (windows - 1) * self.geometry.stride + self.geometry.window
        missing = rows - tokens.shape[1]
        if missing <= 0:
            return tokens[:, :rows], valid
        return pad_rows(tokens, 0, missing), pad_rows(_or_all(valid, tokens), 0, missing)


class MemoryBlock(Block):
    """Windows of W tokens at stride S from the series' first token."""

    def __init__(self, geometry: Geometry, depth: int) -> None:
        super().__init__(geometry, depth)
        self.aggregator = OverlapAggregator(geometry) if geometry.copies > 1 else None

    def forward(self, flow: Flow, state: State, final: bool) -> tuple[Flow, State]:
        """Unless `final`, emit the positions that no later window holds, and keep the rest for the next call."""
        g = self.geometry
        waiting = {name: x for name, x in zip(Flow._fields[:3], flow, strict=False) if x is not None}
        if state and self.aggregator is not None:
            waiting = {name: torch.cat([state[name], x], 1) for name, x in waiting.items()}
            flow = flow._replace(**waiting)
        batch, count = flow.tokens.shape[0], extent(flow.tokens, 1)
        n = g.window_count(count) if final else (count - g.window) // g.stride + 1
        done = count if final else n * g.stride

        if flow.memory is None:
            slots = self.reset.to(flow.tokens.dtype).expand(batch, n, -1, -1)
        else:
            slots = self.gated_slots(flow.memory[:, :n])
        tokens, valid = self.padded(self.gated_tokens(flow), flow.valid, n)
        windows, memory = self.scan(tokens, slots, self.first_carry(flow, state), valid, self.inflow(flow, n))
        new_state = {"carry": memory[:, -1]}

        if self.aggregator is None:
            merged = windows.flatten(1, 2)[:, :done]
        else:
            # A window exists if it holds a token that the one before it did not; the first always does.
            active = frame(_or_all(valid, tokens), g.window, g.stride)[:, :, g.window - g.stride]
            earlier = g.copies - 1
            if state:
                windows, active = torch.cat([state["windows"], windows], 1), torch.cat([state["active"], active], 1)
            else:
                active = torch.cat([torch.ones_like(active[:, :1]), active[:, 1:]], 1)
            merged = self.aggregator(windows, active, earlier * g.stride if state else 0, done)
            if state and count == g.window - g.stride:  # the stream ended with the window before
                memory = memory[:, :0]
            if not final:
                new_state |= {name: x[:, n if name == "memory" else done :] for name, x in waiting.items()}
                new_state["windows"] = pad_rows(windows, earlier, 0)[:, -earlier:]
                new_state["active"] = pad_rows(active, earlier, 0)[:, -earlier:]
        return Flow(self.mlp(flow.tokens[:, :done] + merged), flow.origin[:, :done], memory, flow.valid), new_state


class ShiftedBlock(Block):
    """Disjoint windows that start half a window early. Window w straddles windows w − 1 and w of the block below.

    Its memory has seen all that window w below has, and no more, so it is this block's memory of window w.
    The tokens past it are causal rows of window w + 1, and are final at once: the shift adds no delay to a stream.
    """

    def __init__(self, geometry: Geometry, depth: int) -> None:
        super().__init__(geometry, depth)
        self.blend = nn.Parameter(torch.zeros(geometry.width))

    def forward(self, flow: Flow, state: State, final: bool) -> tuple[Flow, State]:
        assert flow.memory is not None
        shift, (batch, count) = self.geometry.window // 2, flow.tokens.shape[:2]
        n = flow.memory.shape[1]
        before = state["below"] if state else self.reset.to(flow.tokens.dtype).expand(batch, 1, -1, -1)
        below = torch.cat([before, flow.memory, flow.memory[:, -1:]], 1)  # the last one only fills window N's slots
        straddled = torch.lerp(below[:, :-1], below[:, 1:], torch.sigmoid(self.blend).to(below.dtype))
        slots = self.gated_slots(straddled)

        tokens, valid = self.gated_tokens(flow), flow.valid
        if state:
            tokens = torch.cat([state["tokens"], tokens], 1)
        else:
            tokens, valid = pad_rows(tokens, shift, 0), pad_rows(_or_all(valid, tokens), shift, 0)
        padded, valid = self.padded(tokens, valid, n + 1)
        windows, memory = self.scan(padded, slots, self.first_carry(flow, state), valid, self.inflow(flow, n + 1))
        merged = windows.flatten(1, 2)[:, shift : shift + count]
        new_state = {"carry": memory[:, n - 1], "tokens": tokens[:, -shift:], "below": flow.memory[:, -1:]}
        return Flow(self.mlp(flow.tokens + merged), flow.origin, memory[:, :n], flow.valid), new_state


def _or_all(valid: Tensor | None, tokens: Tensor) -> Tensor:
    return torch.ones_like(tokens[..., 0], dtype=torch.bool) if valid is None else valid
