"""Arrays that stay on disk, where the system reads and forgets their pages as it needs."""

import mmap
import tempfile
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pmt.data.chain import Chain
from pmt.data.dataset import stacked

_MAPPED_BYTES = 1 << 20  # a process may hold only so many maps
_LOADED_BYTES = 1 << 28
_ALIGNMENT = 64


def load_npy(path: Path) -> np.ndarray:
    """A large file is mapped, read-only. Arrow's map, unlike NumPy's, keeps no file open."""
    if path.stat().st_size < _MAPPED_BYTES:
        return np.load(path)
    header = np.load(path, mmap_mode="r")
    with pa.memory_map(str(path)) as file:
        array = np.ndarray(header.shape, header.dtype, file.read_buffer(), header.offset, header.strides)
    array.flags.writeable = False
    return array


def loaded(array: Any) -> Any:
    """In memory, unless it is very large: a map is read-only, and breaks if its file is overwritten."""
    return np.array(array) if is_mapped(array) and array.nbytes < _LOADED_BYTES else array


def converted(series: Any, change: Callable[[np.ndarray], np.ndarray]) -> Any:
    """Each series changed, and on disk if it was before."""
    if not is_mapped(series):
        return stacked([change(one) for one in series])
    scratch, rest = Scratch(), iter(series)
    while part := [np.array(change(one)) for one in islice(rest, 256)]:
        scratch.add(stacked(part))
    return Chain(scratch.mapped())


def is_mapped(array: Any) -> bool:
    """Whether an array lies on disk. A data set's chain always does."""
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, pa.Buffer | mmap.mmap | Chain)


class Scratch:
    """Moves series to a temporary file, which the system deletes when the last of them goes."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 (`mapped` closes it)
        self.places: list[Any] = []

    def add(self, series: Any) -> None:
        """`series` is an array, a list of arrays or a chain. One that is on disk already stays where it is."""
        self.places.append([self._written(x) for x in series] if isinstance(series, list) else self._written(series))

    def mapped(self) -> list[Any]:
        """All that was added, in order."""
        with self.file:
            self.file.write(b"\0")  # an empty file cannot be mapped
            self.file.flush()
            pages = mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ)

        def view(place: Any) -> Any:
            if isinstance(place, list):
                return list(map(view, place))
            return np.ndarray(place[0], place[1], pages, place[2]) if isinstance(place, tuple) else place

        return view(self.places)

    def _written(self, array: np.ndarray) -> Any:
        if is_mapped(array):
            return array
        offset = self.file.tell()
        self.file.write(np.ascontiguousarray(array).data)
        self.file.write(bytes(-array.nbytes % _ALIGNMENT))
        return array.shape, array.dtype, offset
