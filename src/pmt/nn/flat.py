"""The network with only tensors in and out, as tracers and exporters want it. Both take raw samples."""

from torch import Tensor, nn

from pmt.nn.layers import State
from pmt.nn.network import PMT


class Whole(nn.Module):
    def __init__(self, network: PMT) -> None:
        super().__init__()
        self.network = network

    def forward(self, samples: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network(self.network.scaler(samples))[:3])


class Step(Whole):
    """A stream's step, with a state laid out like `example` as a flat list. Without any, it starts a stream."""

    def __init__(self, network: PMT, example: list[State]) -> None:
        super().__init__(network)
        self.layout = [list(stage) for stage in example]

    def forward(self, samples: Tensor, *flat: Tensor) -> tuple[Tensor, ...]:
        output = self.network(self.network.scaler(samples), state=self.nested(flat) if flat else None, final=False)
        return output.tokens, output.memory, *(x.clone() for x in self.flattened(output.state))

    def flattened(self, state: list[State]) -> list[Tensor]:
        return [stage[name] for stage, names in zip(state, self.layout, strict=True) for name in names]

    def nested(self, flat: tuple[Tensor, ...]) -> list[State]:
        values = iter(flat)
        return [{name: next(values) for name in names} for names in self.layout]
