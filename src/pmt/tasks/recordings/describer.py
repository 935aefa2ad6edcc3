"""Excerpts to short vectors, whose distances say how unlike two excerpts are.

Each excerpt is encoded alone, so its vector does not depend on where it lies or on what is encoded with it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from pmt.nn import PMT
from pmt.nn.signal import HUGE
from pmt.tasks.features.pooling import pool_outputs
from pmt.tasks.products import product
from pmt.tasks.recordings.excerpts import batches, centred, resampled
from pmt.training.calibration import centre_and_spread
from pmt.training.devices import full_precision

_QUIET = 0.05  # of a channel's usual movement: an excerpt that moves less is not magnified to full size
# Added to a part's variance, so that one that hardly varies in fitting is not magnified without limit.
_LEAST_VARIANCE = {"level": 0.05, "amplitude": 0.05}


@dataclass(frozen=True)
class View:
    """Some of the parts, each with its share of the squared distance, reduced to their leading directions."""

    shares: dict[str, float]
    size: int
    whitening: float = 0.0  # at 1, every direction that is kept counts equally


def signal_points(channels: int) -> int:
    """How many values of each channel stand for an excerpt's signal."""
    return int(np.clip(256 // channels, 4, 32))


class Describer:
    """A network, and what `fit` learned from a sample of excerpts: `state`, which holds only arrays.

    Without a network, it has only the parts of the plain signal.
    """

    def __init__(self, network: PMT | None, state: dict[str, Any]) -> None:
        self.network, self.state = network, state

    @classmethod
    def fit(cls, network: PMT | None, sample: list[np.ndarray], views: Iterable[View]) -> Self:
        """`sample` holds batches of excerpts (excerpts, channels, time)."""
        if network is not None:
            network.geometry.require_memory("Describing a recording")
        centre, spread = _statistics(sample)
        movement = _statistics(map(centred, sample))[1] if network is None else network.scaler.spread.cpu().numpy()
        self = cls(network, {"centre": centre, "spread": spread, "movement": movement, "views": []})
        found = [self.parts(batch) for batch in sample]
        for view in views:
            parts = {name: np.concatenate([one[name] for one in found]).astype(np.float64) for name in view.shares}
            variances = {name: part.var(0).sum() + _LEAST_VARIANCE.get(name, 0.01) for name, part in parts.items()}
            weights = np.concatenate(
                [np.full(part.shape[1], np.sqrt(view.shares[name] / variances[name])) for name, part in parts.items()]
            )
            joined = np.concatenate(list(parts.values()), 1)
            mean = joined.mean(0)
            axes = weights[:, None] * _leading_axes((joined - mean) * weights, view)
            self.state["views"].append({"parts": list(parts), "mean": mean.astype("f4"), "axes": axes.astype("f4")})
        return self

    def standardised(self, excerpts: np.ndarray) -> np.ndarray:
        return ((excerpts - self.state["centre"]) / self.state["spread"]).clip(-HUGE, HUGE)

    def parts(self, excerpts: np.ndarray) -> dict[str, np.ndarray]:
        """The network's pooled outputs, and the signal itself: each (excerpts, features)."""
        (count, channels, _), moved = excerpts.shape, centred(excerpts)
        found = {} if self.network is None else _learned(self.network, moved)
        moved = (moved / self.state["movement"]).clip(-HUGE, HUGE)
        amplitude = np.hypot(moved.std(-1, keepdims=True), _QUIET)
        wave = resampled(moved, signal_points(channels))
        found |= {
            "wave": _compressed(wave),
            "shape": wave / amplitude,
            "amplitude": np.log(amplitude),
            "level": _compressed(np.nan_to_num(resampled(self.standardised(excerpts), 1))),
        }
        return {name: part.reshape(count, -1).astype(np.float32) for name, part in found.items()}

    def __call__(self, excerpts: np.ndarray) -> np.ndarray:
        """(excerpts, features): the views side by side."""
        parts = self.parts(excerpts)
        joined = ((np.concatenate([parts[name] for name in view["parts"]], 1), view) for view in self.state["views"])
        return np.concatenate([product(x - view["mean"], view["axes"]) for x, view in joined], 1)

    def describe(self, values: np.ndarray, starts: np.ndarray, sizes: np.ndarray | int) -> np.ndarray:
        """The vectors of some excerpts of (channels, time)."""
        vectors = np.empty((len(starts), sum(view["axes"].shape[1] for view in self.state["views"])), np.float32)
        for rows, excerpts in batches(values, starts, sizes):
            vectors[rows] = self(excerpts)
        return vectors


def _statistics(sample: Iterable[np.ndarray]) -> np.ndarray:
    """Each channel's centre and spread: (2, channels, 1)."""
    values = np.concatenate([batch.swapaxes(0, 1).reshape(batch.shape[1], -1) for batch in sample], 1)
    return np.array([centre_and_spread(row[~np.isnan(row)]) for row in values]).T[..., None]


@torch.inference_mode()
def _learned(network: PMT, moved: np.ndarray) -> dict[str, np.ndarray]:
    x = network.scaler(torch.from_numpy(moved).to(network.cls.device) + network.scaler.centre)
    with full_precision(x.device):
        pooled = pool_outputs(network(x), network.geometry, [moved.shape[-1]] * len(moved))
    tokens = torch.cat([pooled["token mean"], pooled["token trend"]], 1)
    return {"tokens": tokens.cpu().numpy(), "memory": pooled["memory"].cpu().numpy()}


def _compressed(x: np.ndarray) -> np.ndarray:
    return 4 * np.arcsinh(x / 4)


def _leading_axes(x: np.ndarray, view: View) -> np.ndarray:
    """(features, view.size), with zeros past the number of features."""
    found = torch.linalg.eigh(torch.from_numpy(product(x.T, x) / len(x)))
    variances, axes = (part.numpy()[..., ::-1][..., : view.size] for part in found)
    variances = variances.clip(0) + 0.01 * variances.mean() + 1e-6
    gains = variances ** (-view.whitening / 2)
    gains *= np.sqrt(variances.sum() / (variances * gains**2).sum())
    return np.pad(axes * gains, ((0, 0), (0, view.size - len(gains))))
