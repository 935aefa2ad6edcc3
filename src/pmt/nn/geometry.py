"""The sizes of a network."""

from dataclasses import dataclass
from typing import Literal

from pmt.errors import InputError, require, require_whole

_LEAST = {"neighbours": 0}
_PARTS = ("carry", "memory_gate", "token_gate", "carry_gate", "aggregator", "aggregator_gate")


@dataclass(frozen=True)
class Geometry:
    """`patch` and `kernel` count samples; `window`, `stride` and `neighbours` count tokens."""

    channels: int
    patch: int  # samples a token: the tokenizer's stride
    kernel: int  # samples that one filter of the tokenizer spans
    tokenizer: Literal["bank", "conv"] = "bank"
    filters: int = 128  # of the bank, or the channels of the convolution
    causal: bool = False  # filters end at their sample, where they are otherwise centred on it
    width: int = 96
    heads: int = 4
    mlp_ratio: int = 2
    dropout: float = 0.0
    backbone: str = "pma"  # a name in BACKBONES
    blocks: int = 2
    window: int = 6
    stride: int = 6
    slots: int = 2
    trace: bool = False  # with the bank: a quarter of the memory is a slow average of what its frozen filters saw
    without: str | None = None  # for ablations: one of _PARTS to leave out
    readout_layers: int = 1
    neighbours: int = 4

    def __post_init__(self) -> None:
        for name, kind in self.__annotations__.items():
            if kind is int:
                require_whole(name, getattr(self, name), _LEAST.get(name, 1))
        require(self.tokenizer in ("bank", "conv"), "tokenizer", self.tokenizer, "'bank' or 'conv'")
        require(0 <= self.dropout < 1, "dropout", self.dropout, "at least 0 and less than 1")
        require(self.stride <= self.window, "stride", self.stride, f"at most the window, which is {self.window}")
        require(not self.width % (2 * self.heads), "width", self.width, f"a multiple of 2 × {self.heads} heads")
        require(self.without in (None, *_PARTS), "without", self.without, f"one of {', '.join(map(repr, _PARTS))}")
        if self.shifted:
            require(self.stride == self.window > 1, "stride", self.stride, "the window, of 2 or more, for 'spma'")

    def token_count(self, samples: int) -> int:
        return -(-samples // self.patch)

    def window_count(self, tokens: int) -> int:
        return 1 + -(-max(tokens - self.window, 0) // self.stride) if self.has_memory else 0

    def require_memory(self, user: str) -> None:
        if not self.has_memory:
            raise InputError(f"{user} needs a memory, and backbone={self.backbone!r} has none. Use 'pma' or 'spma'.")

    @property
    def has_memory(self) -> bool:
        return self.backbone in ("pma", "spma")

    @property
    def shifted(self) -> bool:
        """Streaming PMA: every second block is shifted, and the carry is gated."""
        return self.backbone == "spma"

    @property
    def traced(self) -> int:
        """How many of the last features, of the tokenizer's output and of the memory, belong to the trace."""
        return self.width // 4 if self.trace and self.tokenizer == "bank" else 0

    @property
    def copies(self) -> int:
        """The most windows that hold one token."""
        return -(-self.window // self.stride)
