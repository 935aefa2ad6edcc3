"""A frozen bank of random dilated filters, read at every sample, so that nothing falls between strides."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pmt.nn.layers import exporting, extent
from pmt.nn.signal import continuous, observed

TAPS = 9
_LANES = 32  # a maximum over time is several times as fast for a multiple of this many filters
_SHORT = 4096
_MIXES = 12  # more channels than this are mixed down, differently at each dilation


class FilterBank(nn.Module):
    """Each filter reads nine taps of one or a few channels, or of their first difference, against a threshold.

    Responses are in units of the threshold's softness: `response.clamp(0, 1)` says whether it is exceeded, yet
    stays continuous, so that rounding cannot flip it.
    """

    mix: Tensor
    weight: Tensor

    def __init__(self, channels: int, filters: int, span: int, causal: bool, dilations: int) -> None:
        super().__init__()
        widest = max(1, (span - 2) // (TAPS - 1))
        self.dilations = sorted({round(widest ** (i / (dilations - 1))) for i in range(dilations)})
        self.ahead = 0 if causal else TAPS // 2  # taps
        self.context = ((TAPS - 1 - self.ahead) * widest + 1, self.ahead * widest)  # samples before and after
        groups, inputs = len(self.dilations), min(channels, _MIXES)
        count = -(-filters // groups)
        if count > _LANES:
            count = _LANES * round(count / _LANES)
        self.filters = groups * count
        self.register_buffer("mix", _draw_mixes(groups, inputs, channels))
        self.register_buffer("weight", _draw_filters(groups, inputs, count))  # [groups, taps + 1, count]

    @property
    def reads(self) -> Tensor:
        """[filters, channels]: each channel's share of each filter's weight."""
        energy = self.weight[:, :-1].unflatten(1, (-1, TAPS)).square().sum(2).mT
        energy = energy @ self.mix.square() if self.mix.shape[1] < self.mix.shape[2] else energy
        return (energy / energy.sum(-1, keepdim=True)).flatten(0, 1)

    def sources(self, x: Tensor, spare: int = 0) -> Iterator[Tensor]:
        """Yield what each dilation reads of `x` [B, C, before + T + after]: [B, reach + T, inputs + `spare` zeros]."""
        mixed, length = self.mix.shape[1] < self.mix.shape[2], extent(x, -1) - sum(self.context)
        rows = F.pad(x.mT, (0, spare)).contiguous()
        kinds = (rows[:, 1:], rows[:, 1:] - rows[:, :-1])
        for group, dilation in enumerate(self.dilations):
            first = self.context[0] - (TAPS - 1 - self.ahead) * dilation - 1
            source = kinds[group % 2][:, first : first + (TAPS - 1) * dilation + length]
            yield source @ self.mix[group].T if mixed else source

    def responses(self, x: Tensor) -> Iterator[Tensor]:
        """Yield the responses [B, T, count] of each dilation to `x`."""
        # A convolution is fastest, but has a cost for each call that a short input does not repay.
        short = not exporting() and x.shape[0] * x.shape[1] * (x.shape[-1] - sum(self.context)) < _SHORT
        # With a lone channel it would put time last, which is slow to pool, so it gets an empty second one.
        spare = 0 if short or x.shape[1] > 1 else 1
        weights, thresholds = F.pad(self.weight[:, :-1], (0, 0, 0, spare * TAPS)).mT, self.weight[:, -1]
        groups = zip(self.sources(x, spare), self.dilations, weights, thresholds, strict=True)
        for source, dilation, weight, bias in groups:
            if short:
                taps = source.unfold(1, (TAPS - 1) * dilation + 1, 1)[..., ::dilation]
                yield F.linear(taps.flatten(2).contiguous(), weight, bias)
                continue
            image, filters = source.contiguous()[:, None].permute(0, 3, 1, 2), weight.unflatten(-1, (-1, 1, TAPS))
            # Dilating the single row changes nothing, but rules out the FFT methods, which round more coarsely.
            yield F.conv2d(image, filters, bias, dilation=(2, dilation))[:, :, 0].mT

    @torch.no_grad()
    def calibrate(self, x: Tensor) -> None:
        """Put each threshold at a random quantile of its filter's responses to the series `x` [B, C, T]."""
        places = observed(x).flatten().nonzero()[:, 0]
        places = places[torch.randperm(len(places))[:4096]]
        for weight, response in zip(self.weight, self.responses(continuous(x, *self.context)), strict=True):
            ordered = response.flatten(0, 1)[places].T.sort(-1).values
            level = torch.rand(len(ordered), 1) * 0.96 + 0.02
            low, high = ordered.gather(1, ((level + torch.tensor([-0.02, 0.02])) * (len(places) - 1)).long()).T
            spread = ordered.std(-1, correction=0).clamp(min=1e-2)
            weight[-1] -= low
            weight /= torch.maximum(high - low, 0.01 * spread)


def _draw_mixes(groups: int, inputs: int, channels: int) -> Tensor:
    """Deal all channels out to the inputs of each dilation, with random signs."""
    hands = torch.stack([torch.randperm(channels) % inputs for _ in range(groups)])
    mix = (hands[:, None] == torch.arange(inputs)[:, None]) * torch.randn(groups, 1, channels).sign()
    return mix / mix.norm(dim=-1, keepdim=True)


def _draw_filters(groups: int, inputs: int, count: int) -> Tensor:
    taps = torch.randn(groups, inputs, TAPS, count)
    level_blind = torch.rand(groups, 1, 1, count) < 0.7
    taps = taps - level_blind * taps.mean(2, keepdim=True)
    used = (2 ** (torch.rand(groups, 1, count) * 3)).floor()  # 1 to 7 inputs a filter, mostly few
    taps = taps * (torch.rand(groups, inputs, count).argsort(1) < used)[:, :, None]
    taps = taps.flatten(1, 2)
    return torch.cat([taps / taps.norm(dim=1, keepdim=True), torch.zeros(groups, 1, count)], 1)
