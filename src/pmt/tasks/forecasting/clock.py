"""The time of a series' last row, and how the next rows are timed."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pmt.data.calendars import LOOSE_DAYS
from pmt.data.cells import as_text
from pmt.data.parts_of_years import spelled_out
from pmt.data.times import from_numbers
from pmt.errors import InputError

MAX_GAP = 1_000_000  # rows that an update may skip


@dataclass(frozen=True)
class Clock:
    last: Any  # a Timestamp or a number
    step: Any  # a pandas offset or a number
    name: Any

    @classmethod
    def of(cls, index: pd.Index) -> "Clock":
        """The clock at the end of a regular index."""
        if isinstance(index, pd.DatetimeIndex):
            return cls(index[-1], index.freq, index.name)
        first, last = index[[0, -1]].tolist()
        step = index.step if isinstance(index, pd.RangeIndex) else (last - first) / max(1, len(index) - 1)
        return cls(last, step or 1, index.name)

    @property
    def dated(self) -> bool:
        return isinstance(self.last, pd.Timestamp)

    @property
    def seconds(self) -> float | None:
        """The mean time between dated rows. Business hours take many weeks to even out."""
        rows = 840 if isinstance(self.step, pd.offsets.BusinessHour) else 20
        return (self.last + rows * self.step - self.last).total_seconds() / rows if self.dated else None

    def ahead(self, rows: int) -> pd.Index:
        if self.dated:
            return pd.date_range(self.last, periods=rows + 1, freq=self.step, name=self.name)[1:]
        return pd.Index(np.round(self.last + self.step * np.arange(1, rows + 1), 12), name=self.name)

    def place(self, frame: pd.DataFrame, what: str) -> pd.DataFrame:
        """Put rows that follow `last` on the clock's grid, with NaN rows in the gaps. Rows that state no time simply
        follow; a numeric index states one if it has the clock's name."""
        if self.name is not None and self.name in frame.columns:
            frame = frame.set_index(self.name)
        plain = isinstance(frame.index, pd.RangeIndex) and all(kind.kind in "biuf" for kind in frame.dtypes)
        if plain if self.dated else self.name is None or frame.index.name != self.name:
            return frame.set_axis(self.ahead(len(frame)))
        times = self._times(frame.index, what)
        span = (
            (times.max() - self.last).total_seconds() / self.seconds
            if self.dated
            else (times.max() - self.last) / self.step
        )
        grid = self.ahead(int(np.clip(1.5 * span, 0, MAX_GAP + len(frame))) + 20)
        loose = "day" in getattr(self.step, "kwds", ())  # about that day of the month
        slack = pd.Timedelta(days=LOOSE_DAYS * loose) if self.dated else self.step / 4
        at = grid.get_indexer(times, "nearest", tolerance=slack)
        if at.min() < 0 or times.has_duplicates:
            raise InputError(
                f"{what} has a row at {times[at.argmin() if at.min() < 0 else times.duplicated().argmax()]}; expected "
                f"one row each at {grid[0]}, {grid[1]} and so on, after the last row at {self.last}."
            )
        return frame.set_axis(grid[at]).reindex(grid[: at.max() + 1])

    def _times(self, index: pd.Index, what: str) -> pd.Index:
        if not self.dated:
            return index
        index = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
        try:
            times = from_numbers(index.to_numpy(), str(self.name))[0] if index.dtype.kind in "iu" else index
            if not isinstance(times, pd.DatetimeIndex):
                times = pd.DatetimeIndex(pd.to_datetime(spelled_out(as_text(pd.Series(index))), format="ISO8601"))
            return times if times.tz is self.last.tz is None else times.tz_convert(self.last.tz or "no zone")
        except (ValueError, TypeError, KeyError):
            raise InputError(
                f"{what} starts at {index[0]!r}; expected dates like {self.last}, with a zone if that has one."
            ) from None

    def after(self, frame: pd.DataFrame) -> "Clock":
        return replace(self, last=frame.index[-1] if self.dated else frame.index[-1:].tolist()[0])

    def to_state(self) -> dict[str, Any]:
        if not self.dated:
            return vars(self)
        options = {name: _plain(value) for name, value in self.step.kwds.items() if name not in ("calendar", "offset")}
        zone = self.last.tz
        named = zone and (getattr(zone, "key", None) or getattr(zone, "zone", None))
        return {
            "last": self.last.isoformat(),
            "unit": self.last.unit,
            "zone": named,
            "step": [type(self.step).__name__, self.step.n, options],
            "name": self.name,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Clock":
        if "zone" not in state:
            return cls(**state)
        last, (kind, n, options) = pd.Timestamp(state["last"]).as_unit(state["unit"]), state["step"]
        last = last.tz_convert(state["zone"]) if state["zone"] else last
        return cls(last, getattr(pd.offsets, kind)(n, **options), state["name"])


def _plain(option: Any) -> Any:
    """An offset's option as JSON. Business hours and holidays become text, which pandas reads back."""
    if isinstance(option, tuple):
        return [item.strftime("%H:%M") if hasattr(item, "hour") else str(item) for item in option]
    return option
