"""The work of `pmt embed`: DATA in parts of bounded size, and each part's vectors."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pmt.cli.options import Reading
from pmt.cli.output import say
from pmt.cli.running import encoder_of, read_data
from pmt.data.dataset import Dataset
from pmt.data.listing import Listing
from pmt.data.reading import as_cases
from pmt.data.shards import are_shards, like, read_shard, require_distinct, shard_paths
from pmt.data.windows import locate
from pmt.tasks.saving import fingerprint
from pmt.training.ranks import Ranks

PART_CELLS = 1 << 24  # of a part's values, and of its vectors
Parts = Iterator[tuple[int, Dataset]]


class Embedding:
    def __init__(self, model: Any, path: Path, reading: Reading, scale: str) -> None:
        self.model, self.encoder, self.path, self.scale = model, encoder_of(model), path, scale
        self.reading = reading
        self.listing = Listing.of(path, reading) if path.is_dir() else None
        self.shards = shard_paths(self.listing) if self.listing and are_shards(self.listing, reading) else []
        self._first: Dataset | None = None  # shard, which the others must be like

    def fingerprint(self) -> str:
        """Equal for runs whose parts are the same."""
        paths = self.listing.paths if self.listing else [self.path]
        files = [[str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns] for path in paths if path.exists()]
        return fingerprint([self.encoder._state(), files, asdict(self.reading), self.scale, PART_CELLS])[:16]

    def work(self, ranks: Ranks) -> Iterator[tuple[int, Parts]]:
        """This rank's shards, each with its numbered parts. A shard is read only when its parts are asked for."""
        if not self.shards:
            yield ranks.rank, self._parts(None, slice(ranks.rank, None, ranks.count))
        for number in range(ranks.rank, len(self.shards), ranks.count):
            yield number, self._parts(self.shards[number], slice(None))

    def tables(self) -> Iterator[pd.DataFrame]:
        ids = []
        for _, parts in self.work(Ranks()):
            for _, part in parts:
                ids.append(part.ids)
                yield self.table(part)
        if self.shards:
            require_distinct(np.concatenate(ids), self.path)

    def _parts(self, shard: Path | None, own: slice) -> Parts:
        if self.listing and shard:
            data = read_shard(self.listing, shard, self.reading)
            if self._first is None:
                first = data if shard == self.shards[0] else read_shard(self.listing, self.shards[0], self.reading)
                self._first = replace(first, X=None)
            data = as_cases(like(self._first, data), self.reading, self.model.schema_)
            say(*data.notes)
        else:
            data = read_data(self.path, self.reading, self.model)
        g, longest = self.encoder.geometry_, int(data.lengths.max())
        tokens = g.token_count(longest) * g.width * max(1, g.slots // g.stride)
        size = max(1, PART_CELLS // max(g.channels * longest, tokens, self._features))
        for number in range(-(-len(data) // size))[own]:
            yield number, data.take(np.arange(number * size, min(len(data), (number + 1) * size)))

    @property
    def _features(self) -> int:
        return self.encoder.feature_groups_["profile"].stop if self.scale == "features" else 0

    def vectors(self, part: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """The vectors, padded with NaN, and how many tokens or windows each series has."""
        ones = np.ones(len(part), int)
        if self.scale == "features":
            return self.encoder.transform(part.X), ones
        encoded = self.encoder.encode(part.X)
        return getattr(encoded, self.scale), {"tokens": encoded.n_tokens, "memory": encoded.n_windows}.get(
            self.scale, ones
        )

    def table(self, part: Dataset) -> pd.DataFrame:
        """One row for each vector, with its series, its position and the first sample that it covers."""
        (vectors, counts), g = self.vectors(part), self.encoder.geometry_
        present = np.ones(vectors.shape[:-1], bool)
        if vectors.ndim > 2:
            present[np.arange(vectors.shape[1]) >= counts[:, None]] = False
        case, *position = np.nonzero(present)
        table = locate(part).iloc[case].reset_index(drop=True)
        if len(position) == 1:
            table = table.assign(token=position[0], sample=position[0] * g.patch)
        elif position:
            table = table.assign(window=position[0], slot=position[1], sample=position[0] * g.stride * g.patch)
        return pd.concat([table, pd.DataFrame(vectors[present]).add_prefix("e")], axis=1)
