"""Where, and in what precision, the work runs."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from pmt.errors import InputError
from pmt.training.ranks import current_ranks


def pick_device(name: str) -> torch.device:
    if (dtype := torch.get_default_dtype()) != torch.float32:
        raise InputError(f"PyTorch's default dtype is {dtype}. Call torch.set_default_dtype(torch.float32) for pmt.")
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and (ranks := current_ranks()).count > 1:
        name = f"cuda:{ranks.local}"
    kind, _, index = str(name).partition(":")
    if kind not in ("cpu", "cuda") or not (index or "0").isdecimal():
        raise InputError(f"device is {name!r}; expected 'auto', 'cpu', 'cuda' or 'cuda:N'.")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InputError(f"device is {name!r}, but PyTorch sees {torch.cuda.device_count()} GPUs. Use device='cpu'.")
    return torch.device(name)


def training_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively. Encoding is always float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """cuDNN rounds a float32 convolution's inputs to 10 bits unless it is told not to."""
    if device.type != "cuda":
        yield
        return
    convolutions = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    before, convolutions.fp32_precision = convolutions.fp32_precision, "ieee"
    try:
        yield
    finally:
        convolutions.fp32_precision = before
