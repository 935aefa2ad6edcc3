"""The two views of each series that the losses compare."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from pmt.errors import require
from pmt.nn.signal import continuous

_KNOTS = 5  # of the smooth random curves
_MIXED = 16  # with more channels than this, each takes in only as many of the others


@dataclass(frozen=True)
class ViewSettings:
    noise: float  # on both views, in standardised units
    time_warp: float  # standard deviation of the smooth warp, in samples
    magnitude_warp: float
    crop: float = 1.0  # each view shows its own random stretch of this share of the series
    speed: float = 0.0  # each view plays up to e^speed times as fast or as slowly
    # The next three are standard deviations, and stand for a sensor that is mounted or calibrated differently.
    gain: float = 0.0  # of the log of each channel's amplitude
    offset: float = 0.0  # of each channel's level, in standardised units
    mix: float = 0.0  # of what each channel takes in of the others
    mask: float = 0.0  # the share of samples that are set to the training centre
    weak: bool = True  # the first view is not warped

    def __post_init__(self) -> None:
        require(0 < self.crop <= 1, "crop", self.crop, "a share above 0 and at most 1")


class Views(NamedTuple):
    """Rows b and B + b show series b."""

    x: Tensor  # [2B, C, V], NaN past a view's length
    places: Tensor  # [2B, V], the sample of the series that each sample shows
    lengths: Tensor  # [2B]


def draw_chance(shape: torch.Size, settings: ViewSettings, generator: torch.Generator) -> dict[str, Tensor]:
    """All that is random in the views of a batch [B, C, T]. It is drawn on the CPU, so that devices agree."""
    series, channels, total = shape
    size, mixed = max(1, round(settings.crop * total)), min(channels, _MIXED)
    uniform = {"speed": (1,), "start": (1,), "mask": (1, size if settings.mask else 0)}
    normal = {"warps": (1 + channels, _KNOTS), "noise": (channels, size), "sensor": (channels, 2 + mixed)}
    return {
        name: draw(2 * series, *sizes, generator=generator)
        for draw, parts in ((torch.rand, uniform), (torch.randn, normal))
        for name, sizes in parts.items()
    }


def make_views(x: Tensor, lengths: Tensor, settings: ViewSettings, chance: dict[str, Tensor]) -> Views:
    """Make two views of each standardised series in `x` [B, C, T]."""
    (series, channels, total), size = x.shape, chance["noise"].shape[-1]
    curves = F.interpolate(chance["warps"], size, mode="linear", align_corners=True)
    if settings.weak:
        curves[:series].zero_()

    ends = lengths.repeat(2)[:, None]
    shown = (ends * settings.crop).round().clamp(1, size)
    speed = torch.exp((2 * chance["speed"] - 1) * settings.speed)
    start = chance["start"] * (ends - 1 - (shown - 1) * speed)
    steps = torch.arange(size, device=x.device)
    places = start + steps * speed + settings.time_warp * curves[:, 0] * (ends / total)
    places = torch.minimum(places.clamp(min=0), ends - 1)

    source = continuous(x, 0, 1).repeat(2, 1, 1)
    below = places.long()[:, None].expand(-1, channels, -1)
    views = torch.lerp(source.gather(-1, below), source.gather(-1, below + 1), places.frac()[:, None])
    views = views * (1 + settings.magnitude_warp * curves[:, 1:]) + settings.noise * chance["noise"]
    padding = (steps >= shown)[:, None]
    if settings.gain or settings.offset or settings.mix:
        views = _remounted(views.masked_fill(padding, 0), shown[..., None], settings, chance["sensor"])
    if settings.mask:
        views = views * (chance["mask"] >= settings.mask)
    return Views(views.masked_fill(padding, torch.nan), places, shown[:, 0].long())


def _remounted(x: Tensor, shown: Tensor, settings: ViewSettings, chance: Tensor) -> Tensor:
    gain, offset, mix = chance[..., :1], chance[..., 1:2], chance[..., 2:]
    if x.shape[1] > 1:
        others = x[:, :: x.shape[1] // mix.shape[-1]][:, : mix.shape[-1]]
        x = torch.baddbmm(x, mix, others, alpha=settings.mix * mix.shape[-1] ** -0.5)
    level = x.sum(-1, keepdim=True) / shown
    return level + (x - level) * torch.exp(settings.gain * gain) + settings.offset * offset
