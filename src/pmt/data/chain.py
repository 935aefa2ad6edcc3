"""Series that lie in several arrays, perhaps on disk, as one sequence. It holds no Python object for each series."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Chain:
    """Each part is `(cases, channels, time)`, a list of `(channels, time)`, or a chain. `rows` picks some series."""

    parts: list[Any]
    rows: np.ndarray | None = None

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *map(len, self.parts)])

    def __len__(self) -> int:
        return int(self._starts[-1]) if self.rows is None else len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        """One series for a number, and a chain for a slice, a mask or several numbers."""
        if not isinstance(index, int | np.integer):
            if self.rows is None and isinstance(index, np.ndarray) and index.dtype.kind == "i":
                return Chain(self.parts, index)
            return Chain(self.parts, (np.arange(len(self)) if self.rows is None else self.rows)[index])
        row = range(self._starts[-1])[index if self.rows is None else self.rows[index]]
        part = self._starts.searchsorted(row, "right") - 1
        return self.parts[part][row - self._starts[part]]

    def __iter__(self) -> Iterator[np.ndarray]:
        if self.rows is None:
            return (series for part in self.parts for series in part)
        return map(self.__getitem__, range(len(self)))


def widths(series: Any) -> np.ndarray:
    """The samples that each series of an array, a list or a chain holds, with its padding."""
    if isinstance(series, np.ndarray):
        return np.full(len(series), series.shape[-1])
    if isinstance(series, Chain) and series.rows is None:
        return np.concatenate([widths(part) for part in series.parts])
    return np.array([one.shape[-1] for one in series])
