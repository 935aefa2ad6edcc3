"""Rows that follow the calendar or the local clock, so that their steps differ in seconds."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

_HOUR, _DAY = 3600.0, 86_400.0
_MONTH = 365.25 * _DAY / 12
LOOSE_DAYS = 10  # over which the readings of "about the same day each month" may spread


class Count(NamedTuple):
    numbers: np.ndarray  # each row's, in days, business days, months or the like
    seconds: float  # in one of those
    frequency: Callable[[int], Any]  # for a step of so many


def count_by_calendar(times: pd.DatetimeIndex, moves: np.ndarray) -> Count | None:
    """`moves` are the seconds since the row before, and 0 at the start of a series."""
    shortest = moves.min(where=moves > 0, initial=moves.max())
    if times.freq is not None and not isinstance(times.freq, pd.offsets.Tick) and times.freq.n > 0 and len(times) > 1:
        return Count(np.arange(len(times)), np.median(moves[1:]), lambda _: times.freq)
    if shortest <= _HOUR:
        return _inferred(times, moves, shortest) if shortest == _HOUR and len(np.unique(moves)) > 2 else None
    wall = times.tz_localize(None)
    if shortest < 0.9 * _DAY:
        return _local_hours(wall, moves) if times.tz else None
    if (wall - wall.normalize()).nunique() > 1:
        return None
    days = wall.to_numpy().astype("datetime64[D]")
    months, kinds = days.astype("datetime64[M]").astype(int), len(np.unique(np.rint(moves / _DAY)))
    monthly = Count(months, _MONTH, lambda step: _months(step, wall))
    one_day = (wall.day == np.minimum(wall.day.max(), wall.days_in_month)).all()  # or the last, where there is none
    if shortest >= 27 * _DAY and (one_day or wall.is_month_end.all()):
        return monthly
    if (wall.day_of_week < 5).all() and shortest < 2 * _DAY and moves.max() > 2.5 * _DAY and len(times) > 5:
        return Count(np.busday_count(days[0], days), _DAY, pd.offsets.BusinessDay)
    if kinds > 2 and (rare := _half_months(wall, months) or _inferred(times, moves, shortest)):
        return rare
    exact = not (np.rint(moves / _DAY) % round(shortest / _DAY)).any()  # such as every 28 days, with gaps
    if shortest >= 20 * _DAY and np.ptp(wall.day) <= LOOSE_DAYS and not exact:
        return monthly
    weekday = wall[0].day_of_week if wall.day_of_week.nunique() == 1 else None
    return Count(
        days.astype(int), _DAY, lambda n: pd.offsets.Day(n) if n % 7 else pd.offsets.Week(n // 7, weekday=weekday)
    )


def workday(freq: Any) -> float | None:
    """The seconds that count in each weekday, if `freq` skips weekends."""
    return {pd.offsets.BusinessDay: _DAY, pd.offsets.BusinessHour: 8 * _HOUR}.get(type(freq))


def _inferred(times: pd.DatetimeIndex, moves: np.ndarray, seconds: float) -> Count | None:
    """A rarer frequency that pandas knows, such as business hours or business month ends."""
    with warnings.catch_warnings(action="ignore"):  # its result is changing from a name to an offset; both will do
        freq = pd.infer_freq(times) if moves[1:].all() and len(times) > 5 else None
    # It takes any eight hours a day for nine to five on weekdays.
    if not freq or (pd.date_range(times[0], periods=len(times), freq=freq) != times).any():
        return None
    return Count(np.arange(len(times)), seconds, lambda _: pd.tseries.frequencies.to_offset(freq))


def _local_hours(wall: pd.DatetimeIndex, moves: np.ndarray) -> Count | None:
    """Every few hours by the local clock, across a change of daylight saving."""
    hours = (wall - wall[0]) / pd.Timedelta("1h")
    step = int(np.median(moves[moves > 0]) / _HOUR + 0.5)
    # Between one and three o'clock, a later day may lack the time or have it twice.
    if 24 % step or (hours % step).any() or not (moves % (step * _HOUR)).any() or wall.hour.isin([1, 2]).any():
        return None
    return Count(np.array(hours, int), _HOUR, lambda n: pd.DateOffset(days=0, hours=n))  # `days` makes it local


def _half_months(wall: pd.DatetimeIndex, months: np.ndarray) -> Count | None:
    """One day in the middle of each month, and its first or its last."""
    middle = (wall.day >= 14) & (wall.day <= 16)
    if wall[middle].day.nunique() != 1 or len(wall) < 4:
        return None
    day, edges = int(wall[middle][0].day), wall[~middle]
    if len(edges) > 1 and edges.is_month_start.all():
        return Count(2 * months + middle, _MONTH / 2, lambda n: pd.offsets.SemiMonthBegin(n, day_of_month=day))
    if len(edges) > 1 and edges.is_month_end.all():
        return Count(2 * months - middle, _MONTH / 2, lambda n: pd.offsets.SemiMonthEnd(n, day_of_month=day))
    return None


def _months(step: int, dates: pd.DatetimeIndex) -> Any:
    if not ((dates.day == 1).all() or dates.is_month_end.all()):
        return pd.DateOffset(months=step, day=int(np.quantile(dates.day, 0.5, method="higher")))
    edge, month = "S" if dates[0].day == 1 else "E", dates[0].month
    anchor = (month - 1) % 3 + (1 if edge == "S" else 10) if step % 12 else month
    suffix = "-" + pd.Timestamp(2000, anchor, 1).month_name()[:3].upper()
    if step % 3 or dates[0].month % 3 != dates[-1].month % 3 or (step % 12 == 0 and dates.month.nunique() > 1):
        return pd.tseries.frequencies.to_offset(f"{step}M{edge}")
    name = f"{step // 3}Q" if step % 12 else f"{step // 12}Y"
    return pd.tseries.frequencies.to_offset(name + edge + suffix)
