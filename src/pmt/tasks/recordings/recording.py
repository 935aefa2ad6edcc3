"""One long series, validated, with the names of its channels and the times of its samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pmt.data.collection import MAX_CHANNELS, as_numbers, refuse_infinity
from pmt.data.conforming import match_channels
from pmt.data.dataset import Dataset, numbered
from pmt.errors import InputError
from pmt.tasks.recordings.clock import pace, require_pace, with_clock, workday_of
from pmt.tasks.recordings.excerpts import observed

_SHAPES = "expected (time,), (channels, time), or a pandas object with time down the rows"


@dataclass(frozen=True)
class Recording:
    values: np.ndarray  # (channels, time)
    names: list[str] | None  # where it was a table
    index: pd.Index

    def __len__(self) -> int:
        return self.values.shape[1]

    @property
    def observed(self) -> int:
        return observed(self.values)

    @property
    def channels(self) -> list[str]:
        return self.names or numbered(len(self.values))

    def schema(self, scale: int) -> dict[str, Any]:
        """What later input must match, in the form of `Dataset.schema`."""
        timing = pace(self.index) | {"workday": workday_of(self.index)}
        return {"channels": self.channels, **timing, "window": None, "length": scale, "longest": scale}


def as_recording(
    x: Any, name: str = "x", channels: int | None = None, schema: dict[str, Any] | None = None
) -> Recording:
    """Validate `x`. It must have the `channels` and the rate of fitting, if given; columns are picked by name."""
    if isinstance(x, Dataset):
        raise InputError(f"{name} is a collection from pmt.read; {_SHAPES}. Use pmt.data.reading.read_frame.")
    if is_pandas := isinstance(x, pd.DataFrame | pd.Series):
        x = with_clock(x, name, schema["channels"] if schema else [])
    if isinstance(x, pd.DataFrame) and schema:
        picks = match_channels(name, [str(column) for column in x.columns], schema["channels"])
        x = x if picks == list(range(x.shape[1])) else x.iloc[:, picks]
    values = as_numbers(x, name)
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(f"{name} has shape {values.shape}; {_SHAPES}. Pass one series.")
    values = np.atleast_2d(values.T if is_pandas else values)
    count, length = values.shape
    if count != channels if channels else count > min(MAX_CHANNELS, 16 * length):
        expected = f"{channels}, as in fitting" if channels else f"fewer, and at most {MAX_CHANNELS:,}"
        advice = "Pass other columns." if is_pandas else f"If {name} is (time, channels), pass {name}.T."
        raise InputError(f"{name} has {count:,} channels of length {length:,}; expected {expected}. {advice}")
    refuse_infinity(values, name, ("channel", "sample"))
    index = x.index if is_pandas else pd.RangeIndex(length)
    if schema and is_pandas:
        require_pace(index, name, schema)
    return Recording(values, [str(column) for column in x.columns] if isinstance(x, pd.DataFrame) else None, index)
