"""When the samples of each series were taken."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pmt.data.calendars import workday


@dataclass(frozen=True, eq=False)
class Timeline:
    """Series `i` starts at `starts[i]` and advances by `steps[i]`, or by `freq` where it follows the calendar."""

    starts: pd.Index  # dates, or numbers in the time column's unit
    steps: np.ndarray  # in seconds for dates, and otherwise in the time column's unit
    unit: float | None  # seconds in one unit of `steps`, where known
    freq: Any = None

    @classmethod
    def at_rate(cls, rate: float, count: int) -> Timeline:
        """`count` series that each start at 0 seconds."""
        return cls(pd.Index(np.zeros(count)), np.full(count, 1 / rate), 1.0)

    @property
    def dated(self) -> bool:
        return isinstance(self.starts, pd.DatetimeIndex)

    @property
    def step(self) -> float:
        """The usual time between samples, in the unit of `steps`."""
        return float(np.median(self.steps))

    @property
    def rate(self) -> float | None:
        return None if self.unit is None else float(f"{1 / (self.step * self.unit):.9g}")

    @property
    def workday(self) -> float | None:
        return workday(self.freq)

    def take(self, series: np.ndarray) -> Timeline:
        return replace(self, starts=self.starts[series], steps=self.steps[series])

    def index(self, series: int, length: int) -> pd.Index:
        """The times of a series' first `length` samples."""
        start, step = self.starts[series], self.steps[series]
        if self.dated:
            freq = self.freq or pd.Timedelta(round(step * 1e9), "ns")
            fine = not self.freq and freq.value % 1000
            return pd.date_range(start, periods=length, freq=freq, unit="ns" if fine else None, name=self.starts.name)
        if step == round(step) and start == round(start):
            return pd.RangeIndex(int(start), int(start) + length * int(step), int(step), name=self.starts.name)
        return pd.Index((start + np.arange(length) * step).round(9 - int(np.log10(step))), name=self.starts.name)


def describe_rate(rate: float | None, step: float | None) -> str:
    """A sampling rate in words."""
    if rate is None:
        return "no stated rate" if step is None else f"a step of {step:g} in an unstated unit"
    if rate >= 1:
        return f"{rate:.5g} Hz"
    size, name = next(unit for unit in ((86400, "d"), (3600, "h"), (60, "min"), (1, "s")) if unit[0] * rate < 1.001)
    return f"one sample every {1 / rate / size:.4g} {name}"
