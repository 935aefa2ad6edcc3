"""The times of a recording's samples."""

from typing import Any

import numpy as np
import pandas as pd

from pmt.data.calendars import count_by_calendar, workday
from pmt.data.frames import holds_times
from pmt.data.names import role_of, time_unit
from pmt.data.timeline import describe_rate
from pmt.errors import InputError


def with_clock(x: pd.DataFrame | pd.Series, name: str, channels: list[str]) -> Any:
    """`x` with an index of dates, durations or numbers in order. A column of times becomes that index, unless it is
    one of the known `channels`."""
    index = x.index
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    elif index.inferred_type in ("date", "datetime"):
        index = pd.DatetimeIndex(index)
    if index.dtype.kind not in "iufmM":
        index = pd.RangeIndex(len(x))
    columns = x.items() if isinstance(x, pd.DataFrame) else ()
    if clocks := [column for column, cells in columns if str(column) not in channels and holds_times(cells)]:
        only_counts = index.dtype.kind in "iu" and index.name is None
        index, x = pd.Index(x[clocks[0]]) if only_counts else index, x.drop(columns=clocks)
    if not index.is_monotonic_increasing:
        is_time = role_of(str(index.name)) in ("time", "date") or (index.name is None and index.dtype.kind == "f")
        if index.dtype.kind in "mM" or (is_time and (np.diff(index) < 0).mean() > 0.1):
            raise InputError(f"The times of {name} are not in order; expected the earliest first. Sort it by them.")
        index = pd.RangeIndex(len(x))  # some other numbers, or runs laid end to end
    return x if index is x.index else x.set_axis(index)


def pace(index: pd.Index) -> dict[str, float | None]:
    """The usual "step" between samples, in seconds for dates, and the "rate" a second. None where unknown."""
    moves, dated = pd.Series(index[:1024]).diff().dropna(), index.dtype.kind in "mM"
    step = (moves.dt.total_seconds() if dated else moves).median()
    if not step > 0 or (index.name is None and index.dtype.kind in "iu"):
        return {"rate": None, "step": None}
    unit = 1.0 if dated else time_unit(str(index.name)) or (1.0 if step < 1 else None)
    return {"rate": unit and 1 / (float(step) * unit), "step": float(step)}


def workday_of(index: pd.Index) -> float | None:
    if not isinstance(index, pd.DatetimeIndex) or len(index := index[:1024]) < 2:
        return None
    count = count_by_calendar(index, np.append(0, (index[1:] - index[:-1]).total_seconds()))
    return workday(count.frequency(1)) if count else None


def require_pace(index: pd.Index, name: str, schema: dict[str, Any]) -> None:
    own = pace(index)
    key = "rate" if own["rate"] or schema["rate"] else "step"
    if own[key] and schema[key] and not 0.9 < own[key] / schema[key] < 1.11:  # months differ in length
        raise InputError(
            f"{name} has {describe_rate(**own)}; expected {describe_rate(schema['rate'], schema['step'])}, as in "
            "fitting. Resample it (--step), or fit again."
        )


def times_of(index: pd.Index, samples: Any) -> pd.Index:
    """The times of some samples. The one after the last lies one step past it."""
    samples = np.asarray(samples, int)
    times = index[np.minimum(samples, len(index) - 1)].rename(None)
    if (samples < len(index)).all():
        return times
    step = getattr(index, "freq", None) or (_last_step(*index[-2:]) if len(index) > 1 else None)
    return times if step is None else times.where(samples < len(index), index[-1] + step)


def _last_step(before: Any, last: Any) -> Any:
    """In months, where dates lie whole months apart."""
    if isinstance(last, pd.Timestamp) and (months := 12 * (last.year - before.year) + last.month - before.month):
        if before.is_month_end and last.is_month_end:
            return pd.offsets.MonthEnd(months)
        if before.day == last.day:
            return pd.DateOffset(months=months)
    return last - before


def span_table(index: pd.Index, start: Any, end: Any) -> pd.DataFrame:
    """Spans in the recording's own times and in samples. An end is the first sample after the span."""
    start, end = np.asarray(start, int), np.asarray(end, int)
    times = {"start": times_of(index, start), "end": times_of(index, end)}
    return pd.DataFrame(times | {"start_sample": start, "end_sample": end})
