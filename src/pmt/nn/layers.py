"""Small parts that the blocks and the readout share."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pmt.nn.geometry import Geometry

State = dict[str, Tensor]
_LARGE = 1 << 15
_EPSILON = torch.tensor(1e-6, dtype=torch.float32)  # a plain number would be converted anew at each use
_AVX512 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
MASKED = -3e4  # finite, also twice over in float16, so that a row of padding gives numbers to ignore, not NaN


def extent(x: Tensor, axis: int) -> int:
    """A size as a plain number. A trace would record, and replay, all arithmetic on `x.shape`."""
    return int(x.shape[axis])


def exporting() -> bool:
    """Whether a graph is being recorded, which must hold no shortcut of one processor or one input."""
    return torch.compiler.is_exporting() or torch.jit.is_tracing()


def key_bias(allowed: Tensor) -> Tensor:
    return torch.where(allowed, 0.0, MASKED)


def pad_rows(x: Tensor, before: int, after: int) -> Tensor:
    """Pad axis 1 with zeros."""
    return F.pad(x, (0, 0) * (x.ndim - 2) + (before, after)) if before or after else x


def take(x: Tensor, rows: Tensor) -> Tensor:
    """`x[rows]`. The other way to say it is faster on a CPU, but on a GPU adds up its gradient in a random order."""
    return x[rows] if x.is_cuda else x.index_select(0, rows)


def frame(x: Tensor, size: int, step: int) -> Tensor:
    """Cut [B, L, ...] into windows [B, N, size, ...]. The last window must end at row L."""
    if size in (step, x.shape[1]):
        return x.unflatten(1, (-1, size))
    if x.is_cuda:  # on a CPU its gradient is several times slower
        return x.unfold(1, size, step).movedim(-1, 2)
    rows = torch.arange(0, x.shape[1] - size + 1, step, device=x.device)[:, None] + torch.arange(size, device=x.device)
    return x.index_select(1, rows.flatten()).unflatten(1, (-1, size))


def rms_norm(x: Tensor) -> Tensor:
    """RMSNorm without a gain, which the linear layer after it would absorb. It stays in the precision of `x`."""
    if x.is_cuda:  # one kernel there
        with torch.autocast("cuda", enabled=False):
            return F.rms_norm(x, x.shape[-1:], eps=1e-6)
    return x * torch.add(_EPSILON, (x * x).sum(-1, keepdim=True), alpha=1 / extent(x, -1)).rsqrt()


def softmax(scores: Tensor) -> Tensor:
    """Over the last axis. A CPU is several times as fast along the first, if the last does not fill a register.

    Only training goes that way, since a row's rounding then depends on its place in the batch.
    """
    if scores.is_cpu and scores.requires_grad and scores.shape[-1] * scores.element_size() < 64:
        return scores.movedim(-1, 0).softmax(0).movedim(0, -1).contiguous()
    return scores.softmax(-1, None if scores.is_cpu else scores.dtype)  # or a GPU's autocast would widen it


def add_with_dropout(x: Tensor, update: Tensor, rate: float) -> Tensor:
    """On a CPU, drawing is most of dropout's cost, so each random number there decides four values."""
    if not (rate and update.is_cpu):
        return x + (F.dropout(update, rate) if rate else update)
    draws = torch.empty(-(-update.numel() // 4), dtype=torch.int64).random_(-(1 << 63), None).view(torch.int16)
    kept = draws[: update.numel()].view_as(update).ge_(int(rate * (1 << 16)) - (1 << 15))
    return torch.addcmul(x, update, kept.to(update.dtype), value=1 / (1 - rate))


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        """Large float32 products go through oneDNN, which uses AVX-512 on AMD processors too, where MKL does not."""
        plain = not (_AVX512 and x.is_cpu) or exporting() or torch.is_autocast_enabled("cpu")
        if plain or x.numel() < _LARGE:
            return F.linear(x, self.weight, self.bias)
        image = x.reshape(1, 1, -1, x.shape[-1]).permute(0, 3, 1, 2)
        # The dilation changes nothing, but keeps a single thread on oneDNN too.
        product = F.conv2d(image, self.weight[:, :, None, None], self.bias, dilation=2)
        return product.permute(0, 2, 3, 1).reshape(*x.shape[:-1], -1)


class FeedForward(nn.Module):
    """A pre-norm MLP with its residual."""

    def __init__(self, geometry: Geometry) -> None:
        super().__init__()
        self.up = Linear(geometry.width, geometry.mlp_ratio * geometry.width)
        self.down = Linear(geometry.mlp_ratio * geometry.width, geometry.width)
        self.dropout = geometry.dropout

    def forward(self, x: Tensor) -> Tensor:
        return add_with_dropout(x, self.down(F.gelu(self.up(rms_norm(x)))), self.dropout * self.training)


class TransformerLayer(nn.Module):
    """The weights of a pre-norm transformer layer. Subclasses say which rows attend to which."""

    def __init__(self, geometry: Geometry) -> None:
        super().__init__()
        self.geometry = geometry
        self.qkv = Linear(geometry.width, 3 * geometry.width, bias=False)
        self.out = Linear(geometry.width, geometry.width)
        self.mlp = FeedForward(geometry)
        self.scale = (geometry.width // geometry.heads) ** -0.5

    def project(self, rows: Tensor) -> Tensor:
        """Map [..., D] to queries, keys and values [..., 3, H, D / H]."""
        return self.qkv(rms_norm(rows)).unflatten(-1, (3, self.geometry.heads, -1))

    def finish(self, rows: Tensor, attended: Tensor) -> Tensor:
        """Add what `rows` [..., L, D] attended to [..., H, L, D / H], and apply the MLP."""
        update = self.out(attended.transpose(-2, -3).flatten(-2))
        return self.mlp(add_with_dropout(rows, update, self.geometry.dropout * self.training))


def by_head(projected: Tensor) -> tuple[Tensor, ...]:
    """Map [..., L, 3, H, d] to queries, keys and values [..., H, L, d]."""
    return tuple(x.transpose(-2, -3).contiguous() for x in projected.unbind(-3))


class _Scores(torch.autograd.Function):
    """Autograd would give the keys a transposed gradient, which slows every operation that it then meets."""

    generate_vmap_rule = True

    @staticmethod
    def forward(query: Tensor, keys: Tensor) -> Tensor:
        return query @ keys.mT

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        context.save_for_backward(*inputs)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        query, keys = (x.to(gradient.dtype) for x in context.saved_tensors)
        return gradient @ keys, gradient.mT @ query


def score(query: Tensor, keys: Tensor) -> Tensor:
    """The products [..., L, K] of queries [..., L, d] and keys [..., K, d]."""
    return _Scores.apply(query, keys) if keys.requires_grad and keys.is_cpu else query @ keys.mT


def attend(scores: Tensor, values: Tensor) -> Tensor:
    return softmax(scores.to(values.dtype)) @ values


def rotary(rows: int, size: int, base: float, device: torch.device | None = None) -> Tensor:
    """The cosines and signed sines [2, rows, size] that `rotate` takes."""
    half = torch.arange(size // 2, device=device)
    angles = torch.outer(torch.arange(rows, device=device), base ** (-half / len(half)))
    return torch.stack([torch.cat([angles.cos(), angles.cos()], -1), torch.cat([-angles.sin(), angles.sin()], -1)])


def rotate(x: Tensor, turns: Tensor) -> Tensor:
    cos, sin = turns.to(x.dtype).unbind()
    return torch.addcmul(x * cos, x.roll(x.shape[-1] // 2, -1), sin)


class Gate(nn.Module):
    """Blend `kept` with `other`, per feature, by a sigmoid of what `kept` holds."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(width, 1))
        self.bias = nn.Parameter(torch.full((width,), 1.5))

    def forward(self, kept: Tensor, other: Tensor) -> Tensor:
        return torch.lerp(other.to(kept.dtype), kept, torch.sigmoid(kept @ self.weight + self.bias.to(kept.dtype)))
