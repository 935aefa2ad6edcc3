"""Embeddings on disk as they come, in OUT.partial, and then joined into OUT.

A piece is written whole or not at all, under its run's fingerprint, so a run can use all that it finds of its own.
"""

import io
import re
from contextlib import suppress
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.lib.format import open_memmap
from pyarrow.parquet import read_schema

from pmt.cli.embedding import Embedding
from pmt.cli.output import say, staged, write_tables
from pmt.data.dataset import Dataset
from pmt.data.shards import require_distinct
from pmt.data.windows import locate
from pmt.errors import InputError
from pmt.storage import write_atomically
from pmt.training.ranks import Ranks

_OURS = re.compile(r"\.?[0-9a-f]{16}-\d+(-\d+)?\.(npz|parquet|done)(\.partial)?")


class Pieces:
    def __init__(self, out: Path, fingerprint: str, job: Embedding) -> None:
        self.out, self.run, self.job = out, fingerprint, job
        self.folder, self.arrays = out.with_name(f"{out.name}.partial"), out.suffix.lower() in (".npy", ".npz")

    def fill(self, ranks: Ranks) -> None:
        """Write this rank's pieces that are not there yet, and wait for the other ranks'."""
        if ranks.rank == 0 and (found := len(self._written())):
            say(f"Going on from {found:,} finished pieces in {self.folder}.")
        for shard, parts in self.job.work(ranks):
            stem = f"{self.run}-{shard if self.job.shards else 0:08}"
            if (self.folder / f"{stem}.done").exists():
                continue
            for number, part in parts:
                if not (path := self.folder / f"{stem}-{number:08}.npz").exists():
                    self._write(part, path)
            if self.job.shards:
                write_atomically(self.folder / f"{stem}.done", b"")
        seen = ranks.collected({path.name for path in self._written()})
        if ranks.rank == 0 and set().union(*seen) - {path.name for path in self._written()}:
            raise InputError(f"{self.folder} lacks other processes' work. Put --out in a folder that all share.")

    def join(self) -> tuple[int, ...]:
        """Write OUT, delete the pieces, and return the array's shape or the table's length."""
        paths = self._written()
        ids, counts = (np.concatenate([_read(path, name) for path in paths]) for name in ("ids", "counts"))
        if self.job.shards:
            require_distinct(ids, self.job.path)
        tables = (pd.read_parquet(path.with_suffix(".parquet")) for path in paths)
        with staged(self.out.parent) as scratch:
            if not self.arrays:
                schemas = (read_schema(path.with_suffix(".parquet")).remove_metadata() for path in paths)
                schema = reduce(lambda *two: pa.unify_schemas(two, promote_options="permissive"), schemas)
                shape: tuple[int, ...] = (write_tables(tables, scratch / self.out.name, schema),)
            elif self.out.suffix.lower() == ".npy":
                shape = _joined(paths, counts, scratch / self.out.name).shape
                write_tables(tables, scratch / self.out.with_suffix(".ids.csv").name)
            else:
                with (scratch / self.out.name).open("wb") as file:
                    vectors = _joined(paths, counts, self.folder / f"{self.run}-0.done.partial")
                    np.savez(file, ids=ids, counts=counts, embeddings=vectors)
                shape = vectors.shape
                del vectors
        for path in self.folder.iterdir():
            if _OURS.fullmatch(path.name):
                path.unlink()
        with suppress(OSError):
            self.folder.rmdir()
        return shape

    def _written(self) -> list[Path]:
        return sorted(self.folder.glob(f"{self.run}-*.npz"))

    def _write(self, part: Dataset, path: Path) -> None:
        """The table first, since the arrays' file is what marks a piece as finished."""
        vectors, counts = self.job.vectors(part) if self.arrays else (np.empty(0), np.empty(0, int))
        table, content = locate(part) if self.arrays else self.job.table(part), io.BytesIO()
        write_atomically(path.with_suffix(".parquet"), table.to_parquet(index=False, use_dictionary=False))
        np.savez(content, ids=part.ids.astype(str), counts=counts, vectors=vectors)
        write_atomically(path, content.getvalue())


def _read(path: Path, name: str) -> np.ndarray:
    with np.load(path) as piece:
        return piece[name]


def _joined(paths: list[Path], counts: np.ndarray, target: Path) -> np.ndarray:
    """The pieces' vectors in one .npy file, padded with NaN."""
    shape = _read(paths[0], "vectors").shape[1:]
    shape = (int(counts.max()), *shape[1:]) if len(shape) > 1 else shape
    whole, start = open_memmap(target, "w+", np.float32, (len(counts), *shape)), 0
    for path in paths:
        vectors = _read(path, "vectors")
        rows = whole[start : start + len(vectors)]
        rows[:, : vectors.shape[1]], rows[:, vectors.shape[1] :] = vectors, np.nan
        start += len(vectors)
    whole.flush()
    return whole
