"""Tables with one sample a row: many series told apart by an id, or continuous recordings."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pmt.data.dataset import Dataset, numbered
from pmt.data.grid import lay_out, ticks_of
from pmt.data.keys import one_label_each, series_keys, stretches_of
from pmt.data.limits import check_size
from pmt.data.names import plain
from pmt.data.roles import Roles
from pmt.data.table import Table
from pmt.data.timeline import Timeline
from pmt.data.times import read_times
from pmt.errors import InputError


def read_long(table: Table, roles: Roles, continuous: bool = False) -> Dataset:
    """Whole series on a regular grid. The table's columns are used up, to keep the peak memory low."""
    keys = series_keys(table, roles)
    variables, prefixes = table.keys(roles.variable) if roles.variable else (None, np.array([""]))
    times, unit = read_times(table, roles.time) if roles.time else (None, None)
    if times is None and variables is not None:
        times = pd.Index(pd.Series(variables).groupby([keys.codes, variables]).cumcount().to_numpy())
    order = _order(keys.codes, times)
    rows = np.bincount(keys.codes)
    first = np.cumsum(rows) - rows
    if order is not None:
        variables = None if variables is None else variables[order]
        times = None if times is None else times[order]

    def name(series: int) -> str:
        return f"Series {keys.ids[series]!r} of {table.source}" if roles.keys else table.source

    slots, timeline = None, Timeline.at_rate(table.options.rate, len(rows)) if table.options.rate else None
    if times is not None:
        times = _settle_repeats(table, times, first, variables, order)
        grid = lay_out(times, unit, first, table.options, name)
        slots = grid.slots
        if roles.time:
            title = "date" if roles.time[1:] and "year" in map(plain, roles.time) else table.original[roles.time[0]]
            timeline = replace(grid.timeline, starts=grid.timeline.starts.rename(title or None))
    lengths = rows if slots is None else slots[first + rows - 1] + 1
    channels = _channel_names(table, roles, prefixes)
    advice = ""
    if slots is not None and len(slots) > 1:
        after = np.diff(slots).argmax() + 1
        advice = (
            f"The longest gap ends at {table.where(after if order is None else order[after])}. Correct that time, "
            "give separate recordings separate ids (--id), or pass a larger --step."
        )
    check_size(table.source, len(channels), lengths.sum() * len(channels), rows.sum() * len(roles.values), advice)
    lengths = lengths.astype(int)
    offsets = np.cumsum(lengths) - lengths
    places = None if slots is None else slots.astype(int) + np.repeat(offsets, rows)

    stretches = stretches_of(table, roles.label, order, first)
    recording = continuous or _is_recording(table, roles, stretches, rows)
    y = np.full(len(rows), None) if recording else one_label_each(table, stretches, keys.ids)
    if places is not None:
        stretches = stretches.assign(start=places[stretches.start], end=places[stretches.end - 1] + 1)
    stretches[["start", "end"]] -= offsets[stretches.series][:, None]

    del times, slots
    table.frame = table.frame[roles.values]
    values = _fill(table, roles.values, order, places, variables, lengths.sum())
    if (lengths == lengths[0]).all():
        X = values.reshape(len(channels), len(lengths), -1).transpose(1, 0, 2)
    else:
        X = np.split(values, offsets[1:], axis=1)  # type: ignore[assignment]
    data = keys.dataset(table, roles, X, y, channels, timeline)
    return replace(data, layout="recording", stretches=stretches.drop(columns="row")) if recording else data


def _channel_names(table: Table, roles: Roles, prefixes: np.ndarray) -> list[str]:
    if not roles.variable:
        return roles.values if table.has_header else numbered(len(roles.values))
    if len(roles.values) == 1:
        return list(prefixes)
    return [f"{prefix}_{value}" for value in roles.values for prefix in prefixes]


def _order(series: np.ndarray, times: pd.Index | None) -> np.ndarray | None:
    """The rows by series and then time, with ties in file order; None if they are in that order already."""
    order = None if (series[1:] >= series[:-1]).all() else np.argsort(series, kind="stable")
    if times is None:
        return order
    ticks = ticks_of(times)[0]
    by_series, grouped = (ticks, series) if order is None else (ticks[order], series[order])
    if ((by_series[1:] >= by_series[:-1]) | (grouped[1:] != grouped[:-1])).all():
        return order
    return np.lexsort((ticks, series))


def _settle_repeats(
    table: Table, times: pd.Index, first: np.ndarray, variables: np.ndarray | None, order: np.ndarray | None
) -> pd.Index:
    """Refuse rows of one channel with the same time, or spread them out. Other choices wait for `_fill`."""
    ticks, options = ticks_of(times)[0], table.options
    same = np.append(False, ticks[1:] == ticks[:-1])
    same[first] = False
    if not same.any() or options.repeats in ("first", "last", "mean") or options.step is not None:
        return times
    moment = np.cumsum(~same)
    key = pd.Series(moment if variables is None else moment * (int(variables.max()) + 1) + variables)
    if not (repeated := key.duplicated().to_numpy()).any():
        return times
    if options.repeats is None:
        at = repeated.argmax()
        one, other = (row if order is None else order[row] for row in ((key == key[at]).argmax(), at))
        raise InputError(
            f"{table.where(other)} repeats the time {times[at]} of {table.where(one).rpartition(', ')[2]}; "
            "expected one row for each time. Pass --repeats first, last or mean to keep one value, --repeats spread "
            "if the clock is coarser than the samples, or --id COLUMN if the rows belong to different series."
        )
    if variables is not None:
        raise InputError("--repeats spread needs one column for each channel. Pass --repeats first, last or mean.")
    moves = np.diff(ticks)
    tick = np.median(moves[moves > 0]) if (moves > 0).any() else 1
    rank, size = key.groupby(key).cumcount().to_numpy(), np.bincount(moment)[moment]
    usual = np.median(size)
    # A series may begin or end in the middle of a tick.
    opening, closing = np.isin(moment, moment[first]), np.isin(moment, moment[first - 1])
    rank = np.where(opening & (size < usual), rank + usual - size, rank)
    shift = tick * rank / np.where(opening | closing, np.maximum(size, usual), size)
    return times + (pd.to_timedelta(shift, unit=times.unit) if isinstance(times, pd.DatetimeIndex) else shift)


def _is_recording(table: Table, roles: Roles, stretches: pd.DataFrame, rows: np.ndarray) -> bool:
    """Whether labels belong to stretches of time, and not to whole series."""
    if table.options.layout or table.options.window is not None:
        return table.options.layout == "recording" or table.options.window is not None
    if not roles.keys:
        return True
    if stretches.empty:
        return bool(table.options.labels is None and not roles.ids and np.median(rows) > 2000)
    by_series = stretches.assign(size=stretches.end - stretches.start).groupby("series")
    covered = by_series["size"].sum()
    changing = (by_series.label.nunique() > 1) | ((covered > 1) & (covered < 0.9 * rows[covered.index]))
    return bool(changing.mean() > 0.5 and np.median(rows) >= 200)


def _fill(
    table: Table,
    names: list[str],
    order: np.ndarray | None,
    places: np.ndarray | None,
    variables: np.ndarray | None,
    length: int,
) -> np.ndarray:
    """All series end to end, (channels, length). Rows that share a place are merged as --repeats says."""
    count = 1 if variables is None else int(variables.max()) + 1
    if variables is not None:
        places = (np.arange(length) if places is None else places) + variables.astype(int) * length
    filled = 0 if places is None else np.count_nonzero(np.bincount(places))
    merged = 0 if places is None else len(places) - filled
    how = table.options.repeats if table.options.repeats in ("first", "last") else "mean"
    if merged:
        table.notes.append(f"{merged:,} rows share a time step with another; the {how} value is kept.")
    if places is not None and filled < count * length:
        table.notes.append(
            f"Gaps in time are missing values: {count * length - filled:,} of {count * length:,} samples."
        )

    values = np.empty((len(names), count * length))
    for channel, name in zip(values, names, strict=True):
        column = table.numbers(name)
        del table.frame[name]
        column = column if order is None else column[order]
        if places is None:
            channel[:] = column
            continue
        channel[:] = np.nan
        if merged:
            kept = pd.Series(column).groupby(places).agg(how)
            channel[kept.index] = kept
        else:
            channel[places] = column
    return values.reshape(-1, length)
