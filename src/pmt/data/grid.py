"""Put rows on a regular time grid, so that a gap in time becomes missing values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pmt.data.calendars import count_by_calendar
from pmt.data.options import ReadOptions
from pmt.data.timeline import Timeline, describe_rate
from pmt.data.times import parse_duration
from pmt.errors import InputError

_DRIFT = 3  # steps that a row of a jittery clock may lie from its place on the grid


@dataclass(frozen=True)
class Grid:
    slots: np.ndarray | None  # each row's sample in its series; None if the rows are the samples
    timeline: Timeline


class _Uneven(Exception):
    """A series whose rows do not follow the others' step. Its arguments are the series, its step and theirs."""


def ticks_of(times: pd.Index) -> tuple[np.ndarray, float]:
    """Times as plain numbers, and the size of 1 in the unit of `Timeline.steps`."""
    if isinstance(times, pd.DatetimeIndex):
        return times.asi8, pd.Timedelta(1, times.unit) / pd.Timedelta("1s")
    return times.to_numpy(), 1.0


def lay_out(
    times: pd.Index, unit: float | None, first: np.ndarray, options: ReadOptions, name: Callable[[int], str]
) -> Grid:
    """The grid for rows sorted by series and time. Series `i` begins at row `first[i]` and is called `name(i)`."""
    ticks, scale = ticks_of(times)
    freq = None
    if options.step is not None:
        step, in_seconds = parse_duration(options.step, "step")
        if in_seconds and unit is None:
            raise InputError(f"--step is {options.step!r}, but the time column states no unit. Pass a plain number.")
        step = step / (unit if in_seconds and unit else 1) / scale
        slots, steps = _binned(ticks, first, step), np.full(len(first), step)
    else:
        if isinstance(times, pd.DatetimeIndex) and (calendar := count_by_calendar(times, _moves(ticks, first) * scale)):
            ticks, scale, freq = calendar
        try:
            slots, steps = _placed(ticks, first)
        except _Uneven as uneven:
            series, own, usual = uneven.args[0], uneven.args[1] * scale, uneven.args[2] * scale
            rates = [describe_rate(unit and 1 / (step * unit), step) for step in (own, usual)]
            found = f"{rates[0]}, while most rows have {rates[1]}" if own != usual else "unevenly spaced times"
            size = f"{max(own, usual) * (unit or 1):.4g}{'s' if unit else ''}"
            raise InputError(
                f"{name(series)} has {found}; expected one regular step. Pass --step {size} to average the rows into "
                "steps of that size, or --time none to take each row as the next sample."
            ) from None
    timeline = Timeline(times[first], steps * scale, unit, freq and freq(round(steps[0])))
    return Grid(slots, with_rate(timeline, options.rate))


def with_rate(timeline: Timeline, rate: float | None) -> Timeline:
    """The timeline with the user's --rate, which must not contradict it."""
    if rate is None:
        # Fractional steps without a unit are seconds, unless the times could be a spreadsheet's day count.
        seconds = timeline.unit is None and timeline.step < 1 and not 2e4 < timeline.starts.min() < 8e4
        return Timeline(timeline.starts, timeline.steps, 1.0) if seconds else timeline
    if timeline.rate is None:
        return Timeline(timeline.starts, timeline.steps, 1 / (rate * timeline.step))
    if abs(timeline.rate / rate - 1) > 0.02:
        raise InputError(
            f"--rate is {rate:g}, but the file gives {describe_rate(timeline.rate, None)}. Leave --rate out, "
            "pass --step to change the rate, or pass --time none to ignore the column."
        )
    return timeline


def _moves(ticks: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Time since the row before; 0 at the start of a series."""
    moves = np.empty_like(ticks)
    np.subtract(ticks[1:], ticks[:-1], out=moves[1:])
    moves[first] = 0
    return moves


def _since_start(values: np.ndarray, first: np.ndarray) -> np.ndarray:
    return values - np.repeat(values[first], np.diff(first, append=len(values)))


def _binned(ticks: np.ndarray, first: np.ndarray, step: float) -> np.ndarray:
    moves = _moves(ticks, first)
    slack = min(step, np.median(moves[moves > 0])) / 2 if moves.any() else 0
    return np.floor((_since_start(ticks, first) + slack) / step)


def _placed(ticks: np.ndarray, first: np.ndarray) -> tuple[Any, np.ndarray]:
    """Each row's slot (as floats, which cannot overflow), and each series' step."""
    moves = _moves(ticks, first)
    moving = moves > 0
    if not moving.any():
        return np.zeros(len(ticks)), np.ones(len(first))
    largest, count = moves.max(), moving.sum()
    if count == len(ticks) - len(first) and moves.min(where=moving, initial=largest) > 0.999 * largest:
        return None, np.full(len(first), float(f"{moves.sum(dtype=float) / count:.10g}"))

    sample = moves[moving][:: count // 100_003 + 1]
    step = float(np.quantile(sample, 0.1, method="lower"))
    counts = np.rint(moves / step)
    if np.abs(moves / step - counts).max() < 1e-3 and counts[moving].min() > 0:
        smallest = np.minimum.reduceat(np.where(moving, counts, np.inf), first)
        slower = (smallest > 1) & (np.add.reduceat(moving, first, dtype=int) >= 4)
        if slower.any():
            raise _Uneven(slower.argmax(), smallest[slower.argmax()] * step, step)
        step = float(f"{moves.sum(dtype=float) / counts.sum():.10g}")
        return _since_start(counts.cumsum(), first), np.full(len(first), step)

    usual = float(np.median(sample))
    steps = np.empty(len(first))
    for series, (start, end) in enumerate(zip(first, [*first[1:], len(ticks)], strict=True)):
        distinct, rows = np.unique(ticks[start:end] - ticks[start], return_inverse=True)
        own = float(np.median(np.diff(distinct))) if len(distinct) > 8 else usual
        if abs(own / usual - 1) > (0.1 if len(distinct) > 200 else 0.3):
            raise _Uneven(series, own, usual)
        if (fitted := _jittered(distinct, own if len(distinct) > 200 else usual)) is None:
            raise _Uneven(series, usual, usual)
        counts[start:end], steps[series] = fitted[0][rows], fitted[1]
    return counts, steps


def _jittered(times: np.ndarray, usual: float) -> tuple[np.ndarray, float] | None:
    """Slots and step for one series' distinct times, which start at 0 and are only about `usual` apart."""
    moves, step = np.diff(times), float(f"{usual:.3g}")
    nearest = np.floor(times / step + 0.5)
    jumps = np.diff(nearest)
    if ((jumps > 0) & ((jumps == 1) | (moves > 1.5 * step))).all():
        return nearest, step
    off = np.abs(moves / step - np.rint(moves / step))
    if (off < 1e-3).mean() > 0.8 and off.max() > 0.1 and (jumps == 0).mean() < 0.02:
        return nearest, step  # an exact clock with a few stray rows, which must not shift the others

    # The clock runs a little fast or slow. A late row is a gap only if all later rows stay late.
    counts = np.rint(moves / usual)
    close = counts <= 3
    gapless = float(times[-1] / len(moves))
    for step in (gapless, float(moves[close].sum() / max(1, counts[close].sum())) or usual):
        late = times / step - np.arange(len(times))
        floor = np.minimum.accumulate(late[::-1])[::-1]
        slots = np.arange(len(times)) + (0 if step == gapless else np.rint(floor - floor[0]))
        if np.abs(times / step - slots).max() <= _DRIFT and (step != gapless or moves.max() < 1.8 * step):
            return slots, step
    return None
