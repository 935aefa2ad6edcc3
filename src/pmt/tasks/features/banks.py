"""Statistics of two wide, frozen filter banks over a whole series.

One reads the series as the network does, so level and scale count. The other reads each series standardised by
itself, so that shapes can be told apart among series whose amplitudes differ by orders of magnitude.
"""

import torch
from torch import Tensor, nn

from pmt.nn.bank import FilterBank
from pmt.nn.layers import extent
from pmt.nn.signal import HUGE, Scaler, continuous, observed
from pmt.tasks.features.batches import ON_A_GPU
from pmt.tasks.features.pooling import waves
from pmt.tasks.gaps import bridged, cleaned, filled
from pmt.tasks.replay import recorded

_CACHE_CELLS = 1 << 20  # responses computed at a time
_SHORT = 2048  # samples of a lone series that is worth recording
_NAMES = [f"{bank} {statistic}" for bank in ("level", "shape") for statistic in ("peak", "excess", "share", "trend")]


class WideBanks(nn.Module):
    def __init__(self, channels: int, span: int) -> None:
        super().__init__()
        filters, reach = min(576, 12 * channels * span), max(10, round(0.7 * span))
        self.level = FilterBank(channels, filters, reach, causal=False, dilations=6)
        self.shape = FilterBank(channels, filters // 2, reach, causal=False, dilations=6)
        self.chunk = max(1, min(16, span // 24))  # samples that share one weight in a trend

    def calibrate(self, raw: Tensor, scaler: Scaler) -> None:
        raw = cleaned(raw, scaler)
        self.level.calibrate(scaler(raw))
        self.shape.calibrate(_own_scale(raw, scaler))

    def forward(self, raw: Tensor, standardised: Tensor, lengths: Tensor, scaler: Scaler) -> dict[str, Tensor]:
        """What is still missing in `raw` does not count, whatever `standardised` holds there."""
        inputs = (raw.float(), standardised, filled(_own_scale(raw, scaler), bridged), lengths)
        replay = recorded(self, self._statistics, *inputs) if len(raw) == 1 and raw.shape[-1] <= _SHORT else None
        return dict(zip(_NAMES, (replay or self._statistics)(*inputs), strict=True))

    def _statistics(self, raw: Tensor, standardised: Tensor, own_scale: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        spare = -extent(standardised, -1) % self.chunk
        counted = nn.functional.pad(observed(raw), (0, spare))
        weights = waves(counted.shape[1] // self.chunk, lengths / self.chunk)
        features: list[Tensor] = []
        for bank, x in ((self.level, standardised), (self.shape, own_scale)):
            x = continuous(x, bank.context[0], bank.context[1] + spare)
            pooled = self._pooled(bank, x, counted, weights)
            means = pooled[:, 1:] / counted.sum(1)[:, None, None].clamp(min=1)
            features += [pooled[:, 0].log1p(), means[:, 0].log1p(), means[:, 1], means[:, 2:].flatten(1)]
        return tuple(features)

    def _pooled(self, bank: FilterBank, x: Tensor, counted: Tensor, weights: Tensor) -> Tensor:
        """`_pool` in pieces that stay in the cache: a few series, or a stretch of a long one."""
        samples = _CACHE_CELLS * (ON_A_GPU if x.is_cuda else 1) // bank.weight.shape[-1]
        rows, chunks, pooled = max(1, samples // counted.shape[1]), max(1, samples // self.chunk), []
        if len(x) <= rows and weights.shape[-1] <= chunks:
            return _pool(bank, x, counted, weights)
        size, context = chunks * self.chunk, sum(bank.context)
        for series, seen, trends in zip(x.split(rows), counted.split(rows), weights.split(rows), strict=True):
            stretches = enumerate(zip(seen.split(size, 1), trends.split(chunks, 2), strict=True))
            parts = torch.stack([_pool(bank, series[..., i * size :][..., : size + context], *s) for i, s in stretches])
            pooled.append(torch.cat([parts[:, :, :1].amax(0), parts[:, :, 1:].sum(0)], 1))
        return torch.cat(pooled)


def _pool(bank: FilterBank, x: Tensor, counted: Tensor, weights: Tensor) -> Tensor:
    """Each filter's peak and total excess over its threshold, and the trends of the time spent above it."""
    whole, pooled = int(counted.amin(0).cumprod(0).sum()), []  # samples before the first gap or padding
    rest = counted[:, whole:, None]
    for response in bank.responses(x):
        response = response.relu_()
        (response[:, whole:] if whole else response).mul_(rest)  # a recording would lose a change made through a view
        peak, excess = response.amax(1, keepdim=True), response.sum(1, keepdim=True)
        above = response.clamp_(max=1).unflatten(1, (weights.shape[-1], -1)).sum(2)
        pooled.append(torch.cat([peak, excess, weights @ above], 1))
    return torch.cat(pooled, -1)


def _own_scale(raw: Tensor, scaler: Scaler) -> Tensor:
    """Centre each channel, and scale all together so that their proportions stay."""
    x = ((raw - scaler.centre) / scaler.spread).clamp(-HUGE, HUGE)
    x = x - x.nanmean(-1, keepdim=True)
    return (x / (x.square().nanmean((1, 2), keepdim=True).sqrt() + 1e-9)).float()
