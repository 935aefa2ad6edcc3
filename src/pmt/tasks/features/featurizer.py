"""The banks' statistics, the network's pooled outputs and the profile, each standardised on the unlabelled pool."""

from pathlib import Path

import numpy as np
import torch
from numpy.lib.format import open_memmap
from torch import Tensor, nn

from pmt.data.collection import Collection
from pmt.nn import PMT
from pmt.tasks.features.banks import WideBanks
from pmt.tasks.features.batches import encode_batch, for_batches
from pmt.tasks.features.pooling import pool_outputs
from pmt.tasks.features.profile import profile
from pmt.tasks.gaps import bridged, cleaned, filled

# Each part's share of the squared distance between two series, in the order of the columns.
SHARES = {
    "bank": {
        "level peak": 0.11, "level excess": 0.09, "level share": 0.10, "level trend": 0.12,
        "shape peak": 0.05, "shape excess": 0.04, "shape share": 0.05, "shape trend": 0.06,
    },
    "learned": {"summary": 0.06, "token mean": 0.09, "token trend": 0.04, "token peak": 0.07, "memory": 0.08},
    "profile": {"profile": 0.04},
}  # fmt: skip
_POOL_SAMPLE = 2048  # series that the statistics come from


class Featurizer(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(self, network: PMT, span: int) -> None:
        super().__init__()
        self.network, self.span = network, span
        self.banks = WideBanks(network.geometry.channels, span)
        with torch.no_grad():
            blank = self._other_parts(torch.zeros(1, network.geometry.channels, 1), torch.tensor([1]))
        self.sizes = self.banks.sizes | {name: x.shape[1] for name, x in blank.items()}
        self.register_buffer("mean", torch.zeros(sum(self.sizes.values())))
        self.register_buffer("scale", torch.ones(sum(self.sizes.values())))

    @property
    def groups(self) -> dict[str, slice]:
        ends = np.cumsum([0, *(sum(self.sizes[name] for name in parts) for parts in SHARES.values())]).tolist()
        return {group: slice(start, end) for group, start, end in zip(SHARES, ends, ends[1:], strict=False)}

    @property
    def kinds(self) -> np.ndarray:
        """For each column: 0 for a bank's statistic of the whole series, 1 for its trend, 2 learned, 3 profile."""
        kinds = [i + 1 if i else int("trend" in name) for i, names in enumerate(SHARES.values()) for name in names]
        return np.repeat(kinds, list(self.sizes.values())).astype(np.int8)

    @property
    def reads(self) -> np.ndarray:
        """(columns, channels): each channel's share in each column. The network reads all alike."""
        channels = self.network.geometry.channels
        banks = {"level": self.banks.level.reads.cpu().numpy(), "shape": self.banks.shape.reads.cpu().numpy()}
        of_banks = ((banks[name.split()[0]], self.sizes[name]) for name in SHARES["bank"])
        learned = sum(self.sizes[name] for name in SHARES["learned"])
        parts = [
            *(np.tile(reads, (size // len(reads), 1)) for reads, size in of_banks),
            np.full((learned, channels), 1 / channels),
            np.eye(channels).repeat(self.sizes["profile"] // channels, 0),
        ]
        return np.concatenate(parts, dtype=np.float32)

    def parts(self, raw: Tensor, lengths: Tensor) -> dict[str, Tensor]:
        scaler = self.network.scaler
        raw = cleaned(raw, scaler)
        x = filled(scaler(raw), bridged)
        return self.banks(raw, x, lengths, scaler) | self._other_parts(x, lengths)

    def _other_parts(self, x: Tensor, lengths: Tensor) -> dict[str, Tensor]:
        learned = pool_outputs(encode_batch(self.network, x, lengths), self.network.geometry, lengths.tolist())
        return learned | {"profile": profile(x, lengths, self.span)}

    def forward(self, series: Collection, path: str | Path | None = None) -> np.ndarray:
        """The features (cases, features), in memory or in a new .npy file."""
        shape = (len(series), len(self.mean))
        features = np.empty(shape, np.float32) if path is None else open_memmap(path, "w+", np.float32, shape)

        def fill(rows: np.ndarray, raw: Tensor, lengths: Tensor) -> None:
            joined = torch.cat(list(self.parts(raw, lengths).values()), 1)
            features[rows] = joined.sub_(self.mean).mul_(self.scale).cpu().numpy()

        for_batches(fill, series, self.network)
        return features

    def standardise(self, pool: Collection, rng: np.random.Generator) -> np.ndarray:
        """Centre every feature on the pool, and scale them so that they have a mean variance of about 1.

        Returns the features of the random sample of the pool that the statistics came from.
        """
        count = min(_POOL_SAMPLE, max(32, (1 << 22) // int(pool.lengths.mean())))
        features = torch.from_numpy(self(pool.take(rng.permutation(len(pool))[:count])))
        deviations = features.std(0, correction=0).split(list(self.sizes.values()))
        shares = {name: share for parts in SHARES.values() for name, share in parts.items()}
        # The floor keeps a feature that hardly varies in the pool from ruling the distance.
        scales = [
            (shares[name] * len(self.mean) / len(deviation)) ** 0.5 / (deviation + 0.02 * deviation.mean() + 1e-3)
            for name, deviation in zip(self.sizes, deviations, strict=True)
            if len(deviation)
        ]
        self.mean.copy_(features.mean(0))
        self.scale.copy_(torch.cat(scales))
        return features.sub_(self.mean.cpu()).mul_(self.scale.cpu()).numpy()


class LazyFeatures:
    """The features of a collection, computed as rows are asked for, so that they need not all fit in memory."""

    def __init__(self, featurizer: Featurizer, series: Collection) -> None:
        self.featurizer, self.series = featurizer, series

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return self.featurizer(self.series.take(rows))
