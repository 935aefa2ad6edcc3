"""Samples to tokens. Token k describes samples k·patch to (k + 1)·patch, and the context that its filters span."""

import torch
from torch import Tensor, nn

from pmt.nn.bank import FilterBank
from pmt.nn.geometry import Geometry
from pmt.nn.layers import Linear, State, extent, rms_norm
from pmt.nn.signal import continuous, extend, hold_last


class Tokenizer(nn.Module):
    context: tuple[int, int]  # samples read before and after a token's own; at least one before

    def __init__(self, geometry: Geometry, features: int) -> None:
        super().__init__()
        self.geometry = geometry
        self.project = Linear(features, geometry.width - geometry.traced)

    def tokens(self, x: Tensor, real: Tensor | None) -> Tensor:
        """Map [B, C, before + K·patch + after] to [B, K, D]. `real` [B, 1, K·patch] is False past a series' end."""
        raise NotImplementedError

    def finish(self, features: Tensor) -> Tensor:
        return self.project(nn.functional.gelu(rms_norm(features)))

    def calibrate(self, x: Tensor) -> None:
        """Fit what is not trained to a sample [B, C, T] of the standardised training series."""

    def forward(self, x: Tensor, state: State, final: bool, lengths: Tensor | None = None) -> tuple[Tensor, State]:
        """Map standardised samples [B, C, T] to the tokens [B, K, D] whose context is complete, or all if `final`."""
        (before, after), patch = self.context, self.geometry.patch
        if state:
            x = torch.cat([state["samples"], hold_last(x, state["samples"][..., -1:])], -1)
        else:
            x = continuous(x, before, 0)
        real, count = None, extent(x, -1) - before
        if final:
            x, places = extend(x, 0, after + -count % patch), torch.arange(count + -count % patch, device=x.device)
            real = places[None, None] < (count if lengths is None else lengths[:, None, None])
        used = (extent(x, -1) - before - after) // patch * patch
        if not used:
            return x.new_zeros(x.shape[0], 0, self.geometry.width), {"samples": x}
        return self.tokens(x[..., : before + used + after], real), {"samples": x[..., used:]}


class ConvTokenizer(Tokenizer):
    """The paper's strided convolution."""

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry, geometry.filters)
        overhang = max(geometry.kernel - geometry.patch, 0)
        after = 0 if geometry.causal else overhang // 2
        self.context = (overhang - after + 1, after)
        self.conv = nn.Conv1d(geometry.channels, geometry.filters, geometry.kernel, geometry.patch)

    def tokens(self, x: Tensor, real: Tensor | None) -> Tensor:
        return self.finish(self.conv(x[..., 1 + max(self.geometry.patch - self.geometry.kernel, 0) :]).mT)


class BankTokenizer(Tokenizer):
    """A learned mix of a frozen filter bank, pooled over each patch, and of the patch's own samples.

    The features that feed the memory's trace bypass all that is learned: some channels' levels, and the mean responses
    of some filters. Training drops whatever did not tell its series apart, and a new kind of event is just that.
    """

    picks: Tensor

    def __init__(self, geometry: Geometry) -> None:
        hidden = 2 * geometry.width
        super().__init__(geometry, hidden)
        self.bank = FilterBank(geometry.channels, geometry.filters, geometry.kernel, geometry.causal, dilations=4)
        self.context = self.bank.context
        self.from_bank = Linear(2 * self.bank.filters, hidden)
        self.from_samples = Linear(geometry.channels * geometry.patch, hidden, bias=False)
        levels = min(geometry.channels, -(-geometry.traced // 3))
        channels = torch.linspace(0, geometry.channels - 1, levels).long()
        filters = torch.linspace(0, self.bank.filters - 1, geometry.traced - levels).long()
        self.register_buffer("picks", torch.cat([channels, geometry.channels + filters]), persistent=False)

    def calibrate(self, x: Tensor) -> None:
        self.bank.calibrate(x)

    def tokens(self, x: Tensor, real: Tensor | None) -> Tensor:
        (before, after), patch = self.context, self.geometry.patch
        samples = x[..., before : extent(x, -1) - after]
        with torch.autocast(x.device.type, enabled=False):
            spans = (response.relu_().unflatten(1, (-1, patch)) for response in self.bank.responses(x))
            means, peaks = zip(*((r.mean(2), r.amax(2)) for r in spans), strict=True)
            pooled = torch.cat(means + peaks, -1).add_(1).log_().sub_(1)
        patches = samples.unflatten(-1, (-1, patch)).transpose(1, 2)
        learned = self.finish(self.from_bank(pooled) + self.from_samples(patches.flatten(2)))
        if not self.geometry.traced:
            return learned
        if real is not None:  # the last sample's repeats would blur the level
            patches = (samples * real).unflatten(-1, (-1, patch)).transpose(1, 2)
        frozen = torch.cat([patches.mean(-1), pooled], -1).index_select(-1, self.picks)
        return torch.cat([learned, frozen.to(learned.dtype)], -1)


TOKENIZERS = {"conv": ConvTokenizer, "bank": BankTokenizer}
