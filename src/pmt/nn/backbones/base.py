"""The interface of a backbone."""

from torch import Tensor, nn

from pmt.nn.block import Flow
from pmt.nn.geometry import Geometry
from pmt.nn.layers import State


class Backbone(nn.Module):
    """A subclass builds its layers from the geometry, and writes `forward`."""

    def __init__(self, geometry: Geometry) -> None:
        super().__init__()
        self.geometry = geometry

    def forward(self, tokens: Tensor, valid: Tensor | None) -> Tensor:
        """Map tokens [B, K, D] to as many. `valid` [B, K] is False on the padding at a series' end, if there is any;
        a causal backbone can ignore it."""
        raise NotImplementedError

    def advance(self, flow: Flow, state: list[State], final: bool) -> tuple[Flow, list[State]]:
        """What the network calls. Only the memory blocks have a memory to add, and a state to stream with."""
        return flow._replace(tokens=self(flow.tokens, flow.valid)), []
