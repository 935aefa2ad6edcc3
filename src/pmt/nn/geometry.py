"""The sizes of a network."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal

from pmt.errors import InputError

_LEAST = {"neighbours": 0}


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
    blocks: int = 2
    window: int = 6
    stride: int = 6
    slots: int = 2
    shifted: bool = False  # streaming PMA: every second block is shifted, and the carry is gated
    readout_layers: int = 1
    neighbours: int = 4

    def __post_init__(self) -> None:
        for name, kind in self.__annotations__.items():
            value, least = getattr(self, name), _LEAST.get(name, 1)
            if kind is int:
                if not isinstance(value, Integral) or value < least:
                    raise InputError(f"{name} is {value!r}; expected a whole number of at least {least}.")
                object.__setattr__(self, name, int(value))
        if self.tokenizer not in ("bank", "conv"):
            raise InputError(f"tokenizer is {self.tokenizer!r}; expected 'bank' or 'conv'.")
        if not 0 <= self.dropout < 1:
            raise InputError(f"dropout is {self.dropout}; expected at least 0 and less than 1.")
        if self.stride > self.window:
            raise InputError(f"stride is {self.stride}, which would skip tokens; use at most window={self.window}.")
        if self.shifted and (self.stride != self.window or self.window < 2):
            raise InputError(
                f"window is {self.window} and stride {self.stride}; shifted=True needs them equal and at least 2."
            )
        if self.width % (2 * self.heads):
            raise InputError(f"width is {self.width}; with {self.heads} heads use a multiple of {2 * self.heads}.")

    def token_count(self, samples: int) -> int:
        return -(-samples // self.patch)

    def window_count(self, tokens: int) -> int:
        return 1 + -(-max(tokens - self.window, 0) // self.stride)

    @property
    def copies(self) -> int:
        """The most windows that hold one token."""
        return -(-self.window // self.stride)
