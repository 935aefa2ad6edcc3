"""The two views of each series that the losses compare."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from pmt.errors import require
from pmt.nn.signal import continuous

_KNOTS = 5  # of the smooth random curves


@dataclass(frozen=True)
class ViewSettings:
    noise: float  # on both views, in standardised units
    time_warp: float  # standard deviation of the smooth warp, in samples
    magnitude_warp: float
    crop: float = 1.0  # each view shows its own random stretch of this share of the series
    speed: float = 0.0  # each view plays up to e^speed times as fast or as slowly
    mask: float = 0.0  # the share of samples that are set to the training centre
    weak: bool = True  # the first view is not warped

    def __post_init__(self) -> None:
        require(0 < self.crop <= 1, "crop", self.crop, "a share above 0 and at most 1")


class Views(NamedTuple):
    """Rows b and B + b show series b."""

    x: Tensor  # [2B, C, V], NaN past a view's length
    places: Tensor  # [2B, V], the sample of the series that each sample shows
    lengths: Tensor  # [2B]


def draw_views(x: Tensor, lengths: Tensor, settings: ViewSettings, generator: torch.Generator) -> Views:
    """Make two views of each standardised series in `x` [B, C, T]."""
    series, channels, total = x.shape
    rows, size = 2 * series, max(1, round(settings.crop * total))

    def uniform() -> Tensor:
        return torch.rand(rows, 1, generator=generator).to(x.device)

    def curves(count: int, deviation: float) -> Tensor:
        knots = deviation * torch.randn(rows, count, _KNOTS, generator=generator)
        if settings.weak:
            knots[:series] = 0
        return F.interpolate(knots.to(x.device), size, mode="linear", align_corners=True)

    ends = lengths.repeat(2)[:, None]
    shown = (ends * settings.crop).round().clamp(1, size)
    speed = torch.exp((2 * uniform() - 1) * settings.speed)
    start = uniform() * (ends - 1 - (shown - 1) * speed)
    steps = torch.arange(size, device=x.device)
    places = start + steps * speed + curves(1, settings.time_warp)[:, 0] * (ends / total)
    places = torch.minimum(places.clamp(min=0), ends - 1)

    source = continuous(x, 0, 1).repeat(2, 1, 1)
    below = places.long()[:, None].expand(-1, channels, -1)
    views = torch.lerp(source.gather(-1, below), source.gather(-1, below + 1), places.frac()[:, None])
    noise = settings.noise * torch.randn(views.shape, generator=generator).to(x.device)
    views = views * (1 + curves(channels, settings.magnitude_warp)) + noise
    if settings.mask:
        views = views * (torch.rand(rows, 1, size, generator=generator).to(x.device) >= settings.mask)
    return Views(views.masked_fill((steps >= shown)[:, None], torch.nan), places, shown[:, 0].long())
