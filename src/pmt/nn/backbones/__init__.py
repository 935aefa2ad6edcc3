"""What stands between the tokenizer and the readout. Add a `Backbone` to `BACKBONES` to make its name a choice."""

from pmt.nn.backbones.attention import FullAttention
from pmt.nn.backbones.base import Backbone
from pmt.nn.backbones.memory import MemoryStack
from pmt.nn.backbones.transformer_xl import TransformerXL
from pmt.nn.backbones.xlstm import XLSTM

BACKBONES: dict[str, type[Backbone]] = {
    "pma": MemoryStack,
    "spma": MemoryStack,
    "transformer-xl": TransformerXL,
    "xlstm": XLSTM,
    "attention": FullAttention,
}
__all__ = ["BACKBONES", "Backbone"]
