"""The stack of memory blocks: PMA, or streaming PMA."""

from torch import nn

from pmt.nn.backbones.base import Backbone
from pmt.nn.block import Flow, MemoryBlock, ShiftedBlock
from pmt.nn.geometry import Geometry
from pmt.nn.layers import State


class MemoryStack(Backbone):
    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        self.blocks = nn.ModuleList(
            (ShiftedBlock if geometry.shifted and depth % 2 else MemoryBlock)(geometry, depth)
            for depth in range(geometry.blocks)
        )

    def advance(self, flow: Flow, state: list[State], final: bool) -> tuple[Flow, list[State]]:
        new_state = []
        for block, own in zip(self.blocks, state, strict=True):
            flow, kept = block(flow, own, final)
            new_state.append(kept)
        return flow, new_state
