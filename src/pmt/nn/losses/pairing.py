"""Which row of the other view shows the same place in the series."""

from typing import NamedTuple

import torch
from torch import Tensor

from pmt.nn.layers import take


class Pairing(NamedTuple):
    """For tokens or windows [2B, L]; rows b and B + b are the two views of one series."""

    valid: Tensor  # not padding
    partner: Tensor  # the nearest row of the other view
    paired: Tensor  # valid, and the other view shows this place

    @classmethod
    def nearest(cls, places: Tensor, valid: Tensor, reach: float) -> "Pairing":
        """Pair rows whose `places` [2B, L] in the series lie within `reach` of each other."""
        distance = (places[:, :, None] - other_view(places)[:, None]).abs()
        gap, partner = distance.masked_fill(~other_view(valid)[:, None], torch.inf).min(-1)
        return cls(valid, partner, valid & (gap <= reach))

    def partners(self, rows: Tensor) -> Tensor:
        """Map [2B, L, ...] to the partner of each row."""
        batch, length = self.partner.shape
        first = other_view(torch.arange(batch, device=rows.device))[:, None] * length
        return take(rows.flatten(0, 1), (first + self.partner).flatten()).view_as(rows)


def other_view(x: Tensor) -> Tensor:
    return x.roll(len(x) // 2, 0)
