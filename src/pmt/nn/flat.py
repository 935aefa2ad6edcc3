"""The network with only tensors in and out, as tracers and exporters want it. Both take raw samples."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from pmt.nn.layers import State
from pmt.nn.network import PMT
from pmt.nn.signal import observed


class Whole(nn.Module):
    def __init__(self, network: PMT) -> None:
        super().__init__()
        self.network = network

    def forward(self, samples: Tensor) -> tuple[Tensor, ...]:
        x = self.network.scaler(samples)
        lengths = (observed(x).long() * torch.arange(1, x.shape[-1] + 1, device=x.device)).amax(1)
        return tuple(self.network(x, lengths.clamp(min=1))[:3])


class Step(Whole):
    """A stream's step, with a state laid out like `example` as a flat list. Without any, it starts a stream."""

    def __init__(self, network: PMT, example: list[State]) -> None:
        super().__init__(network)
        self.layout = [list(stage) for stage in example]

    def forward(self, samples: Tensor, *flat: Tensor) -> tuple[Tensor, ...]:
        state = nested(flat, self.layout) if flat else None
        output = self.network(self.network.scaler(samples), state=state, final=False)
        return output.tokens, output.memory, *(x.clone() for x in flattened(output.state))


def flattened(state: list[State]) -> list[Tensor]:
    return [x for stage in state for x in stage.values()]


def nested(flat: Iterable[Tensor], layout: Iterable[Iterable[str]]) -> list[State]:
    values = iter(flat)
    return [{name: next(values) for name in names} for names in layout]
