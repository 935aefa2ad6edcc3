"""The series that search looks through, laid end to end, each with its id and its times."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from pmt.data.cells import quoted
from pmt.data.collection import as_collection
from pmt.data.dataset import Dataset, numbered
from pmt.data.typed_times import typed_time
from pmt.errors import InputError
from pmt.tasks.recordings.clock import span_table
from pmt.tasks.recordings.excerpts import usable_starts
from pmt.tasks.recordings.recording import Recording, as_recording


@dataclass(frozen=True)
class Corpus:
    recording: Recording  # all series as one; its index is their times, or plain numbers if they have none
    offsets: np.ndarray  # where each series starts, and where the last ends
    ids: list[str]
    timed: bool

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def owner(self, samples: np.ndarray) -> np.ndarray:
        return self.offsets.searchsorted(samples, "right") - 1

    def excerpts(self, size: int | None, step: int) -> tuple[np.ndarray, np.ndarray | int]:
        """The starts and sizes of excerpts that each lie within one series. Without `size`, of the whole series."""
        if size is None:
            return self.offsets[:-1], self.lengths
        pieces = zip(self.offsets, np.split(self.recording.values, self.offsets[1:-1], 1), strict=False)
        return np.concatenate([first + usable_starts(values, size, step) for first, values in pieces]), size

    def index(self, position: int) -> pd.Index:
        first, last = self.offsets[position : position + 2]
        return self.recording.index[first:last] if self.timed else pd.RangeIndex(last - first)

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.recording.values.T, self.recording.index, self.recording.channels, copy=False)

    def position(self, series: Any) -> int:
        if series is None and len(self.ids) == 1:
            return 0
        if str(series) not in self.ids:
            raise InputError(f"The series is {series!r}; expected one of {quoted(self.ids, 4)}. Name the one to use.")
        return self.ids.index(str(series))

    def locate(self, series: Any, start: Any, end: Any) -> tuple[int, int]:
        """The first sample of a span of one series, and the one after its last."""
        position = self.position(series)
        index = self.index(position)
        first = 0 if start is None else (index < typed_time(start, index)).sum()
        last = len(index) if end is None else (index < typed_time(end, index)).sum()
        if first >= last:
            raise InputError(
                f"No samples lie from {start} up to {end}; the series runs from {index[0]} to {index[-1]}. "
                "Pass times within it, the earlier one first."
            )
        return int(self.offsets[position] + first), int(self.offsets[position] + last)

    def table(self, starts: np.ndarray, ends: np.ndarray) -> pd.DataFrame:
        """Spans, each in the times and samples of its own series."""
        owners = self.owner(starts)
        first = self.offsets[owners]
        if len(self.ids) == 1:
            return span_table(self.index(0), starts, ends)
        table = span_table(pd.RangeIndex(len(self.recording)), starts - first, ends - first)
        if self.timed and len(owners):
            rows = zip(owners, starts - first, ends - first, strict=True)
            table = pd.concat(
                [span_table(self.index(at), [start], [end]) for at, start, end in rows], ignore_index=True
            )
        table.insert(0, "series", [self.ids[at] for at in owners])
        return table

    def to_state(self) -> dict[str, Any]:
        index, state = self.recording.index, {"offsets": self.offsets, "ids": self.ids, "timed": self.timed}
        times: dict[str, Any] = {"dtype": str(index.dtype), "freq": getattr(index, "freqstr", None)}
        if isinstance(index, pd.DatetimeIndex) and index.tz:
            times |= {"dtype": f"datetime64[{index.unit}]", "zone": str(index.tz)}
        times["values"] = (index.asi8 if index.dtype.kind in "mM" else index.to_numpy()) if self.timed else None
        return state | {"values": self.recording.values, "names": self.recording.names, "times": times}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        times, index = state["times"], pd.RangeIndex(state["offsets"][-1])
        if state["timed"]:
            index = pd.Index(times["values"].view(times["dtype"]))
            index = index.tz_localize("UTC").tz_convert(times["zone"]) if "zone" in times else index
            index = type(index)(index, freq=times["freq"]) if times["freq"] else index
        return cls(Recording(state["values"], state["names"], index), state["offsets"], state["ids"], state["timed"])


def gather(X: Any, checked: Callable[[Any], Recording]) -> Corpus:
    """Lay the series of `X` end to end. `checked` validates one of them."""
    if isinstance(X, Dataset):
        X = _frames(X)
    elif isinstance(X, list | tuple) and len(X) and np.ndim(X[0]) and not hasattr(X[0], "iloc"):
        X = _trimmed(X)
    elif isinstance(X, list | tuple) and len(X) and hasattr(X[0], "iloc"):
        X = dict(zip(numbered(len(X)), X, strict=True))
    elif isinstance(X, np.ndarray) and X.ndim == 3:
        X = _trimmed(X)
    elif isinstance(X, np.ndarray) and X.ndim == 2 and len(X) > 1:
        raise InputError(
            f"X has shape {X.shape}, which could be channels or series. Pass X[None] for one recording of "
            "(channels, time), or X[:, None] for a collection of (series, time)."
        )
    named = X if isinstance(X, dict) else {"0": X}
    if not named:
        raise InputError("X is empty; expected at least one series.")
    first, *others = named.values()
    series = [checked(first)]
    schema = series[0].schema(0)
    series += [as_recording(x, "A later series", len(series[0].values), schema) for x in others]
    plain = all(one.index.equals(pd.RangeIndex(len(one))) for one in series)
    index, zone = series[0].index, getattr(series[0].index, "tz", None)
    if others and not plain:
        later = (one.index for one in series[1:])
        index = index.append([one.tz_convert(zone) if zone and getattr(one, "tz", None) else one for one in later])
    timed = not plain and index.dtype.kind in "iufmM"
    values = np.concatenate([one.values for one in series], 1)
    recording = Recording(values, series[0].names, index if timed else pd.RangeIndex(values.shape[1]))
    return Corpus(recording, np.cumsum([0, *map(len, series)]), [str(name) for name in named], timed)


def _trimmed(X: Any) -> dict[str, np.ndarray]:
    if len(X) == 1:  # one recording, of any length
        return {"0": X[0]}
    cases = as_collection(X)
    return {str(case): cases.series[case][:, :length] for case, length in enumerate(cases.lengths)}


def _frames(data: Dataset) -> dict[str, pd.DataFrame]:
    data = data.windows.source if data.windows else data
    frames = {}
    for case, values in enumerate(_trimmed(data.X).values()):
        index = data.timeline.index(case, values.shape[1]) if data.timeline else None
        frames[data.ids[case]] = pd.DataFrame(values.T, index, data.channels)
    return frames
