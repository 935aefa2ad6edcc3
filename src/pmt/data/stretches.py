"""Labelled stretches of a recording, from the rows of a label file."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pmt.data import cells
from pmt.data.dataset import Dataset
from pmt.data.names import plain
from pmt.data.table import Table
from pmt.data.times import is_clock, read_times
from pmt.data.typed_times import typed_time
from pmt.data.windows import edges
from pmt.errors import InputError

SETTLE = "Correct one of them, or pass --label none to use the label file alone."


def sample_edges(data: Dataset, table: Table, columns: list[str], series: np.ndarray) -> list[np.ndarray]:
    """The samples that each row starts and ends at, from its times in these two columns."""
    return _restored(data, table, columns, series) or [_samples_at(data, table, name, series) for name in columns]


def _samples_at(data: Dataset, table: Table, column: str, series: np.ndarray) -> np.ndarray:
    """The first sample at or after each row's time."""
    times, timeline = read_times(table, [column])[0], data.timeline
    dated, lengths = bool(timeline and timeline.dated), data.lengths
    if timeline and dated and is_clock(table.frame[column]):
        indexes = {one: timeline.index(one, lengths[one]) for one in set(series)}
        typed = zip(cells.as_text(table.frame[column]), series, strict=True)
        times = pd.DatetimeIndex([typed_time(cell, indexes[one]) for cell, one in typed])
    if isinstance(times, pd.DatetimeIndex) != dated:
        kind, cell = "dates" if dated else "numbers", table.frame[column].iloc[0]
        raise InputError(f"{table.where(0)}: {column!r} is {cell}; expected {kind}, as in {data.source}.")
    if timeline is None:
        return np.ceil(times.to_numpy()).astype(int)
    if dated and (times.tz is None) != (timeline.starts.tz is None):
        times = times.tz_localize(timeline.starts.tz)
    samples = np.zeros(len(series), int)
    for one, rows in pd.Series(series).groupby(series).indices.items():
        index = timeline.index(one, lengths[one] + 1)
        slack = (index[1] - index[0]) / 4  # times lose digits in a spreadsheet
        early = times[rows] - slack
        samples[rows] = index.searchsorted(early.as_unit(index.unit) if dated else early)
    return samples


def _restored(data: Dataset, table: Table, columns: list[str], series: np.ndarray) -> list[np.ndarray] | None:
    """The sample numbers beside the times, if a spreadsheet has cut those down to minutes, or to mm:ss.0."""
    names = {plain(name): name for name in table.names}
    besides = [names.get(f"{plain(column)}_sample") for column in columns]
    if not (data.timeline and data.timeline.dated and all(besides)):
        return None
    found, fits, cut = list[np.ndarray](), np.ones(len(series), bool), False
    for column, beside in zip(columns, besides, strict=True):
        times = read_times(table, [column])[0]
        samples = np.nan_to_num(table.numbers(str(beside)), nan=-1).clip(-1, data.lengths[series]).astype(int)
        exact = pd.DatetimeIndex(list(edges(data, series, samples.clip(0)))).tz_localize(None)
        if not isinstance(times, pd.DatetimeIndex):
            agree = np.abs((times - (exact - exact.floor("h")).total_seconds() + 1) % 3600 - 1) < 0.1
        elif times.second.any() or times.microsecond.any():
            return None
        else:  # what is shown is rounded to seconds first
            agree = np.any([whole.floor("min") == times.tz_localize(None) for whole in (exact, exact.round("s"))], 0)
        agree &= samples >= 0
        found, fits, cut = [*found, samples], fits & agree, cut or (exact != exact.floor("min"))[agree].any()
    if cut and not fits.all():
        raise InputError(
            f"The times of {table.source} seem to have lost their seconds, and those in {table.where(fits.argmin())} "
            f"do not fit its {cells.quoted(besides)}. Save the times in full, put that row in a label file of its own, "
            "or delete those two columns if the times are as you mean them."
        )
    return found if fits.all() else None


def with_stretches(data: Dataset, table: Table, added: pd.DataFrame, y: np.ndarray) -> Dataset:
    """`data` with the stretches `added` from the rows of `table`. Its labels of whole series, `y`, become stretches."""
    lengths = data.lengths
    added = added.assign(start=added.start.clip(lower=0), end=np.minimum(added.end, lengths[added.series]))
    if (empty := added.start >= added.end).any():
        raise InputError(
            f"{table.where(empty.argmax())} covers no sample of {data.source}; expected a start before its end, both "
            "within the recording. Correct or delete the row."
        )
    whole = np.flatnonzero(data.labelled)
    known = pd.DataFrame({"series": whole, "start": 0, "end": lengths[whole], "label": y[whole]})
    parts = [part.assign(row=-1) for part in (known, data.stretches) if part is not None and len(part)]
    merged: list[list] = []
    everything = pd.concat([*parts, added.assign(row=added.index)]).sort_values(["series", "start"])
    for series, start, end, label, row in everything.itertuples(index=False):
        last = merged[-1] if merged and merged[-1][0] == series else None
        if last and start <= last[2] and label == last[3]:
            last[2], last[4] = max(end, last[2]), max(row, last[4])
        elif last and start < last[2]:
            raise InputError(
                f"{table.where(max(row, last[4]))} overlaps a stretch with another label: "
                f"{cells.quoted([last[3], label])}. {SETTLE}"
            )
        else:
            merged.append([series, start, end, label, row])
    stretches = pd.DataFrame(merged, columns=everything.columns).drop(columns="row")
    return replace(data, y=np.full(len(data), None), stretches=stretches)
