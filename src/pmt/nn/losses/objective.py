"""The three losses together, with their projection heads."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pmt.errors import require
from pmt.nn.geometry import Geometry
from pmt.nn.losses.hgcl import any_in_window, hgcl
from pmt.nn.losses.icl import icl
from pmt.nn.losses.negatives import pick_negatives
from pmt.nn.losses.pairing import Pairing
from pmt.nn.losses.pcl import pcl
from pmt.nn.network import Output


@dataclass(frozen=True)
class LossSettings:
    """The defaults are the paper's."""

    icl_weight: float = 1.0
    hgcl_weight: float = 1.0
    pcl_weight: float = 1.0
    window_weight: float = 1.0  # of the window term inside HGCL
    icl_temperature: float = 0.6
    pcl_temperature: float = 0.8
    token_temperature: float = 0.07
    window_temperature: float = 0.14
    hgcl_negatives: int = 128
    pcl_negatives: int = 512

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            may_be_zero = name.endswith("weight")
            require(value >= 0 if may_be_zero else value > 0, name, value, "a positive number")


class Objective(nn.Module):
    def __init__(self, geometry: Geometry, settings: LossSettings) -> None:
        super().__init__()
        self.geometry, self.settings = geometry, settings
        used = settings.icl_weight or settings.hgcl_weight or (settings.pcl_weight and geometry.has_memory)
        require(bool(used), "icl_weight", settings.icl_weight, "above 0, since no other loss is in use")
        width = geometry.width
        self.summary_head, self.token_head = (
            nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, min(width, 128))) for _ in range(2)
        )

    def draw(self, generator: torch.Generator | None = None) -> Tensor:
        """The random numbers that choose one step's negatives."""
        count = 2 * self.settings.hgcl_negatives + self.settings.pcl_negatives
        return torch.rand(count, generator=generator, dtype=torch.float64)

    def forward(
        self, output: Output, places: Tensor, lengths: Tensor, draws: Tensor | None = None
    ) -> dict[str, Tensor]:
        """Score the encoding of 2B views, where rows b and B + b show one series.

        `places` [2B, T] says which sample of its series each sample of a view shows, and `lengths` [2B] where a
        view ends. Returns "loss", its three parts (0 where not in use), and "spread": 1 for summaries that fill the
        sphere, 0 if they have collapsed to a point.
        """
        assert output.summary is not None
        s, (tokens, windows) = self.settings, self.pair(output, places, lengths)
        precise = places.dtype
        draws = self.draw().to(places.device) if draws is None else draws
        for_tokens, for_windows, for_slots = draws.split([s.hgcl_negatives, s.hgcl_negatives, s.pcl_negatives])
        parts = dict.fromkeys(("icl", "hgcl", "pcl"), places.new_zeros(()))
        if s.icl_weight:
            parts["icl"] = icl(self.summary_head(output.summary).to(precise), s.icl_temperature)
        if s.hgcl_weight:
            token_term, window_term = hgcl(
                self.token_head(output.tokens).to(precise),
                tokens,
                (pick_negatives(tokens.valid, for_tokens), pick_negatives(any_in_window(tokens.valid), for_windows)),
                (s.token_temperature, s.window_temperature),
            )
            parts["hgcl"] = token_term + s.window_weight * window_term
        if s.pcl_weight and self.geometry.has_memory:
            negatives = pick_negatives(windows.valid.repeat_interleave(self.geometry.slots, 1), for_slots)
            parts["pcl"] = pcl(output.memory.to(precise), windows, negatives, s.pcl_temperature)
        loss = s.icl_weight * parts["icl"] + s.hgcl_weight * parts["hgcl"] + s.pcl_weight * parts["pcl"]
        spread = F.normalize(output.summary.detach().to(precise), dim=-1).var(0).sum().sqrt()
        return {"loss": loss, **parts, "spread": spread}

    def pair(self, output: Output, places: Tensor, lengths: Tensor) -> tuple[Pairing, Pairing]:
        """Pair the tokens, and the windows, of the two views by where their middles lie in the series."""
        g, last = self.geometry, places.shape[1] - 1
        token_starts = torch.arange(output.tokens.shape[1], device=places.device) * g.patch
        window_starts = torch.arange(max(1, output.memory.shape[1]), device=places.device) * g.stride * g.patch
        news = window_starts + (window_starts > 0) * (g.window - g.stride) * g.patch
        token_places = places[:, (token_starts + g.patch // 2).clamp(max=last)]
        window_places = places[:, (window_starts + g.window * g.patch // 2).clamp(max=last)]
        return (
            Pairing.nearest(token_places, token_starts < lengths[:, None], 0.75 * g.patch),
            Pairing.nearest(window_places, news < lengths[:, None], 0.75 * g.stride * g.patch),
        )
