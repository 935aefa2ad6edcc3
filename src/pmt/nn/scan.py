"""The factored scan: one transformer layer over every window's carry, slots and tokens.

Only the carry depends on the previous window, and it enters only as M keys and values. So the slots' attention
over slots and tokens runs for all windows at once, a loop over M rows merges the carry in, and the token rows
then run for all windows at once.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pmt.nn.geometry import Geometry
from pmt.nn.layers import TransformerLayer, attend, by_head, frame, key_bias, rms_norm, rotary, rotate, score, softmax

RETAINED = 0.9  # of the trace, from one window to the next


class WindowScan(TransformerLayer):
    turns: Tensor
    causal: Tensor

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        window, gated = geometry.window, geometry.shifted and geometry.without != "carry_gate"
        self.write_place = nn.Parameter(torch.zeros(geometry.heads, 1, window))  # slot query, token key
        self.read_place = nn.Parameter(torch.zeros(geometry.heads, window, 1))  # token query, carry key
        self.carry_gate = nn.Linear(2 * geometry.width, 1) if gated else None
        # Positions count from the window's start, so a window behaves the same at any point of a stream.
        self.register_buffer("turns", rotary(window, geometry.width // geometry.heads, 100.0), persistent=False)
        self.register_buffer("causal", key_bias(torch.ones(window, window, dtype=torch.bool).tril()), persistent=False)

    def forward(
        self, tokens: Tensor, slots: Tensor, carry: Tensor, valid: Tensor | None, inflow: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Map tokens [B, (N − 1)·S + W, D], slots [B, N, M, D] and the first carry [B, M, D]
        to each window's tokens [B, N, W, D] and memory [B, N, M, D]. `inflow` [B, N, t] feeds the trace."""
        size, step = self.geometry.window, self.geometry.stride
        query, keys, values = by_head(frame(self.project(tokens), size, step))  # [B, N, H, W, d]
        padding = None if valid is None else key_bias(frame(valid, size, step))[:, :, None, None]
        memory, carry_keys, carry_values = self.write(slots, carry, keys, values, padding, inflow)

        mask = self.causal if padding is None else self.causal + padding
        to_carry = torch.add(self.read_place, score(query, carry_keys), alpha=self.scale)
        to_tokens = torch.add(mask, score(rotate(query, self.turns), rotate(keys, self.turns)), alpha=self.scale)
        attended = attend(torch.cat([to_carry, to_tokens], -1), torch.cat([carry_values, values], -2))
        return self.finish(frame(tokens, size, step), attended), memory

    def write(
        self,
        slots: Tensor,
        carry: Tensor,
        token_keys: Tensor,
        token_values: Tensor,
        padding: Tensor | None,
        inflow: Tensor | None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the memory, and the keys and values [B, N, H, M, d] of each window's carry."""
        query, keys, values = by_head(self.project(slots))
        query = query * self.scale
        place = self.write_place if padding is None else self.write_place + padding
        scores = score(query, torch.cat([keys, token_keys], -2)) + F.pad(place, (self.geometry.slots, 0))
        total = scores.logsumexp(-1, keepdim=True)
        partial = attend(scores, torch.cat([values, token_values], -2))

        to_keys_and_values = self.qkv.weight[self.geometry.width :].to(query.dtype)
        steps = []
        windows = zip(*(x.unbind(1) for x in (slots, query, partial, total)), strict=True)
        for w, (rows, q, known, weight) in enumerate(windows):
            projected = F.linear(rms_norm(carry), to_keys_and_values)
            keys, values = projected.unflatten(-1, (2, self.geometry.heads, -1)).permute(2, 0, 3, 1, 4)
            # The log-sum-exp stands for all the slots and tokens in one softmax with the carry.
            share = softmax(torch.cat([weight, score(q, keys)], -1)).to(q.dtype)
            attended = torch.addcmul(share[..., 1:] @ values, share[..., :1], known)
            memory = self.keep(carry, rms_norm(self.finish(rows, attended)))
            if inflow is not None:
                traced = self.geometry.traced
                trace = torch.lerp(inflow[:, w, None], carry[..., -traced:].to(inflow.dtype), RETAINED)
                memory = torch.cat([memory[..., :-traced], trace.to(memory.dtype)], -1)
            steps.append((memory, keys, values))
            carry = carry if self.geometry.without == "carry" else memory
        memory, keys, values = (torch.stack(column, 1) for column in zip(*steps, strict=True))
        return memory, keys, values

    def keep(self, old: Tensor, new: Tensor) -> Tensor:
        if self.carry_gate is None:
            return new
        return old + torch.sigmoid(self.carry_gate(torch.cat([old, new], -1).mean(1, keepdim=True))) * (new - old)
