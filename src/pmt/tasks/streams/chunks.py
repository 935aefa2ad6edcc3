"""What every stream shares: checking a chunk, a buffer of fixed size, and saving."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pmt.data.collection import as_numbers, refuse_infinity
from pmt.data.conforming import match_channels
from pmt.errors import InputError
from pmt.tasks.saving import save


class ChunkStream:
    """Takes one series, or a batch of independent ones; the first chunk says which.

    A chunk is (channels, time), or (series, channels, time). With one channel it may be (time,) or a number, and with
    several, (channels,) is one sample. A pandas object has time down the rows. NaN is a missing value.
    """

    _feeder: dict[str, Any] | None = None  # what `pmt stream` knows of its rows, which is saved in the same step

    def __init__(self, encoder: Any, capacity: int) -> None:
        self.channels, self.capacity = encoder.geometry_.channels, capacity
        self._names = encoder.schema_["channels"] if encoder.schema_ else None
        self._restart()

    def save(self, path: str | Path) -> None:
        """Write the stream, with its model, to a folder. `pmt.load` goes on from the same sample."""
        save(self, Path(path))

    def _restart(self) -> None:
        self.samples = 0  # pushed so far
        self._single = True
        self._buffer = np.zeros((1, self.channels, self.capacity))
        self.held = 0  # of them in the buffer

    def _with_held(self, chunk: Any) -> tuple[np.ndarray, int]:
        """The buffered samples and the chunk, as float64 (series, channels, time), and the chunk's length."""
        chunk = self._by_name(chunk)
        x = as_numbers(chunk, "The chunk")
        found, x = x.shape, x.T if hasattr(chunk, "iloc") else x
        if x.ndim < 2:
            x = x.reshape((1, -1) if self.channels == 1 else (-1, 1))
        single, x = x.ndim == 2, x[None] if x.ndim == 2 else x
        same = not self.samples or (single, len(x)) == (self._single, len(self._buffer))
        if x.ndim != 3 or x.shape[1] != self.channels or not len(x) or not same:
            many = f"{len(self._buffer)}, " if self.samples and not self._single else ""
            raise InputError(
                f"The chunk has shape {found}; this stream takes ({many}{self.channels}, time), channels before time. "
                "The stream is unchanged."
            )
        refuse_infinity(x, "The chunk", ("series", "channel", "sample"))
        if not self.samples:
            self._single, self._buffer = single, np.zeros((len(x), self.channels, self.capacity))
        return np.concatenate([self._buffer[..., : self.held], x], -1), x.shape[-1]

    def _by_name(self, chunk: Any) -> Any:
        """A frame, a dict or one named row, such as `iterrows` gives, with the model's channels in their order."""
        if isinstance(chunk, dict):
            chunk = pd.DataFrame(chunk if any(map(np.ndim, chunk.values())) else [chunk])
        if not self._names or not hasattr(chunk, "iloc"):
            return chunk
        if chunk.ndim == 1:
            if chunk.index.inferred_type != "string" or (self.channels == 1 and not self._is_named(chunk.index)):
                return chunk
            chunk = chunk.to_frame().T.infer_objects()
        if self._names[0].isdecimal():
            return chunk[self._names] if set(self._names) <= set(chunk.columns) else chunk
        if not self._is_named(chunk.columns):
            raise InputError(f"The chunk has the columns {list(chunk.columns)}; expected {self._names}, as in fitting.")
        return chunk.iloc[:, match_channels("The chunk", list(map(str, chunk.columns)), self._names)]

    def _is_named(self, names: pd.Index) -> bool:
        return {name.casefold() for name in self._names or []} <= {str(name).casefold() for name in names}

    def _hold(self, rest: np.ndarray, pushed: int) -> None:
        self._buffer = np.zeros_like(self._buffer)  # a new one, so that a shallow copy of a stream is independent
        self._buffer[..., : rest.shape[-1]] = rest
        self.held, self.samples = rest.shape[-1], self.samples + pushed

    def _cases(self, result: np.ndarray) -> np.ndarray:
        return result[0] if self._single else result

    def _state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("samples", "_single", "_buffer", "held", "_feeder")}

    def _restore(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
