"""Statistics of two wide, frozen filter banks over a whole series.

One reads the series as the network does, so level and scale count. The other reads each series standardised by
itself, so that shapes can be told apart among series whose amplitudes differ by orders of magnitude.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from pmt.nn.bank import FilterBank
from pmt.nn.signal import HUGE, Scaler, continuous, observed
from pmt.tasks.features.pooling import TRENDS, waves
from pmt.tasks.gaps import bridged, cleaned, filled

_LANES = 8  # samples that the processor takes at once
_WORTH_THREADS = 1 << 12  # samples
_COLUMNS = {"peak": 1, "excess": 1, "share": 1, "trend": TRENDS - 1}  # of a filter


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

    @property
    def sizes(self) -> dict[str, int]:
        banks = {"level": self.level, "shape": self.shape}.items()
        return {f"{name} {part}": bank.filters * count for name, bank in banks for part, count in _COLUMNS.items()}

    def forward(self, raw: Tensor, standardised: Tensor, lengths: Tensor, scaler: Scaler) -> dict[str, Tensor]:
        """What is still missing in `raw` does not count, whatever `standardised` holds there."""
        spare = -raw.shape[-1] % _LANES
        counted = nn.functional.pad(observed(raw), (0, spare)).float().cpu()
        trends = waves(-(-counted.shape[1] // self.chunk), lengths.cpu() / self.chunk)[:, 1:]
        trends = trends.repeat_interleave(self.chunk, -1)[..., : counted.shape[1]].contiguous()
        features: list[Tensor] = []
        for bank, x in ((self.level, standardised), (self.shape, filled(_own_scale(raw, scaler), bridged))):
            pooled = _pooled(bank, continuous(x, bank.context[0], bank.context[1] + spare), counted, trends)
            means = pooled[:, 1:] / counted.sum(1)[:, None, None].clamp(min=1)
            features += [pooled[:, 0].log1p(), means[:, 0].log1p(), means[:, 1], means[:, 2:].flatten(1)]
        return {name: part.to(raw.device) for name, part in zip(self.sizes, features, strict=True)}


def _pooled(bank: FilterBank, x: Tensor, counted: Tensor, trends: Tensor) -> Tensor:
    from pmt.tasks.features.sweep import sweep  # Numba takes half a second to start, and `encode` does not need it

    pool = partial(sweep, counted=counted.numpy(), trends=trends.numpy())
    sources = (source.mT.contiguous().cpu().numpy() for source in bank.sources(x))
    groups = (sources, bank.dilations, bank.weight.cpu().numpy())
    if (threads := torch.get_num_threads()) == 1 or counted.numel() < _WORTH_THREADS:
        return torch.from_numpy(np.concatenate(list(map(pool, *groups)), -1))
    with ThreadPoolExecutor(threads) as workers:
        return torch.from_numpy(np.concatenate(list(workers.map(pool, *groups)), -1))


def _own_scale(raw: Tensor, scaler: Scaler) -> Tensor:
    """Centre each channel, and scale all together so that their proportions stay."""
    x = ((raw - scaler.centre) / scaler.spread).clamp(-HUGE, HUGE)
    x = x - x.nanmean(-1, keepdim=True)
    return (x / (x.square().nanmean((1, 2), keepdim=True).sqrt() + 1e-9)).float()
