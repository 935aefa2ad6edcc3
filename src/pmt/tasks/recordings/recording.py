"""One long series, validated, with the names of its channels and the times of its samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pmt.data.collection import MAX_CHANNELS, as_numbers, refuse_infinity
from pmt.data.conforming import match_channels
from pmt.data.dataset import Dataset, numbered
from pmt.data.timeline import describe_rate
from pmt.errors import InputError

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
        """The samples that have a value in any channel."""
        return len(self) - int(np.isnan(self.values).all(0).sum())

    @property
    def channels(self) -> list[str]:
        return self.names or numbered(len(self.values))

    def schema(self, scale: int) -> dict[str, Any]:
        """What later input must match, in the form of `Dataset.schema`."""
        step = _step(self.index)
        rate = 1 / step if step and self.index.dtype.kind in "mM" else None
        return {"channels": self.channels, "rate": rate, "step": step, "window": None} | {
            "length": scale,
            "longest": scale,
        }


def as_recording(
    x: Any, name: str = "x", channels: int | None = None, schema: dict[str, Any] | None = None
) -> Recording:
    """Validate `x`. It must have the `channels` and the rate of fitting, if given; columns are picked by name."""
    if isinstance(x, Dataset):
        raise InputError(f"{name} is a collection from pmt.read; {_SHAPES}. Use pmt.data.reading.read_frame.")
    if isinstance(x, pd.DataFrame) and schema:
        picks = match_channels(name, [str(column) for column in x.columns], schema["channels"])
        x = x if picks == list(range(x.shape[1])) else x.iloc[:, picks]
    values, is_pandas = as_numbers(x, name), isinstance(x, pd.DataFrame | pd.Series)
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(f"{name} has shape {values.shape}; {_SHAPES}. Pass one series.")
    values = np.atleast_2d(values.T if is_pandas else values)
    count, length = values.shape
    if count != channels if channels else count > min(MAX_CHANNELS, 16 * length):
        expected = f"{channels}, as in fitting" if channels else f"fewer, and at most {MAX_CHANNELS:,}"
        advice = "Pass other columns." if is_pandas else f"If {name} is (time, channels), pass {name}.T."
        raise InputError(f"{name} has {count:,} channels of length {length:,}; expected {expected}. {advice}")
    refuse_infinity(values, name, ("channel", "sample"))
    index = x.index if is_pandas and x.index.dtype.kind in "iufmM" else pd.RangeIndex(length)
    if index.dtype.kind in "mM":
        _check_clock(index, name, schema and schema["rate"])
    return Recording(values, [str(column) for column in x.columns] if isinstance(x, pd.DataFrame) else None, index)


def _check_clock(index: pd.Index, name: str, rate: Any) -> None:
    if not index.is_monotonic_increasing:
        raise InputError(f"The times of {name} are not in order; expected the earliest first. Call sort_index().")
    if rate and (step := _step(index)) and not 0.9 < step * rate < 1.11:  # months differ in length
        raise InputError(
            f"{name} has {describe_rate(1 / step, step)}; expected {describe_rate(rate, None)}, as in fitting. "
            "Resample it (--step), or fit again."
        )


def _step(index: pd.Index) -> float | None:
    """The usual time between samples, in seconds for dates. None where the index only counts them."""
    moves = pd.Series(index[:1024]).diff().dropna()
    step = (moves.dt.total_seconds() if index.dtype.kind in "mM" else moves).median()
    return float(step) if step > 0 and not (step == 1 and index.name is None and index.dtype.kind in "iu") else None


def times_of(index: pd.Index, samples: Any) -> pd.Index:
    """The times of some samples. The one after the last lies one step past it."""
    samples = np.asarray(samples, int)
    times = index[np.minimum(samples, len(index) - 1)].rename(None)
    if (step := getattr(index, "freq", None)) is None:
        if len(index) < 2:
            return times
        step = index[-1] - index[-2]
    return times if (samples < len(index)).all() else times.where(samples < len(index), index[-1] + step)


def span_table(index: pd.Index, start: Any, end: Any) -> pd.DataFrame:
    """Spans in the recording's own times and in samples. An end is the first sample after the span."""
    start, end = np.asarray(start, int), np.asarray(end, int)
    times = {"start": times_of(index, start), "end": times_of(index, end)}
    return pd.DataFrame(times | {"start_sample": start, "end_sample": end})


def sample_at(index: pd.Index, time: Any) -> int:
    """The first sample at or after `time`, which may be text. A date without a zone is in the recording's."""
    try:
        if isinstance(index, pd.DatetimeIndex):
            moment = pd.Timestamp(str(time))  # as text, since a number would be read as nanoseconds
            time = moment.tz_localize(index.tz) if moment.tz is None else moment
            return int((index < time).sum())
        return int((index < (pd.Timedelta(time) if index.dtype.kind == "m" else float(time))).sum())
    except (ValueError, TypeError):
        raise InputError(f"{time!r} is not a time of this series; expected one such as {index[0]}.") from None
