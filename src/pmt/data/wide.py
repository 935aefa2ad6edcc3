"""Tables with one series a row, or one channel of a series a row."""

import numpy as np
import pandas as pd

from pmt.data.dataset import Dataset
from pmt.data.grid import lay_out
from pmt.data.keys import one_label_each, series_keys, stretches_of
from pmt.data.layout import are_dates, sequences
from pmt.data.limits import check_size
from pmt.data.roles import Roles
from pmt.data.table import Table
from pmt.data.timeline import Timeline
from pmt.data.times import read_times
from pmt.errors import InputError


def read_wide(table: Table, roles: Roles) -> Dataset:
    """One array, in which shorter series end in NaN."""
    rows = len(table.frame)
    variables, names = table.keys(roles.variable) if roles.variable else (np.zeros(rows, int), np.array([""]))
    by_position = None if roles.ids else pd.Series(variables).groupby(variables).cumcount().to_numpy()
    keys = series_keys(table, roles, by_position)
    if (twice := pd.Index(keys.codes.astype(int) * len(names) + variables).duplicated()).any():
        raise InputError(
            f"{table.where(twice.argmax())} repeats the id {keys.ids[keys.codes[twice.argmax()]]!r}; expected one row "
            "for each series. Delete one of the rows, or name the columns that tell them apart with --id."
        )
    order = np.argsort(keys.codes, kind="stable")
    first = np.searchsorted(keys.codes[order], np.arange(len(keys.ids)))
    y = one_label_each(table, stretches_of(table, roles.label, order, first), keys.ids)

    blocks, timeline = _blocks(table, roles.values, len(keys.ids))
    prefixes = list(blocks) if len(blocks) > 1 else [""]
    channels = ["_".join(filter(None, [name, prefix])) or "0" for prefix in prefixes for name in names]
    length = max(max(block.values()) for block in blocks.values()) + 1
    check_size(table.source, len(channels), len(y) * len(channels) * length, rows * len(roles.values))
    X = np.full((len(y), len(channels), length), np.nan)
    for at, block in enumerate(blocks.values()):
        for column, sample in block.items():
            X[keys.codes, at * len(names) + variables.astype(int), sample] = table.numbers(column)
    return keys.dataset(table, roles, X, y, channels, timeline)


def _blocks(table: Table, columns: list[str], cases: int) -> tuple[dict[str, dict[str, int]], Timeline | None]:
    """For each channel, the sample that each of its columns holds."""
    options = table.options
    if are_dates(columns):
        header = Table(f"the header of {table.source}", pd.DataFrame({"time": columns}, range(len(columns))), options)
        times, unit = read_times(header, ["time"])
        order = times.argsort()
        grid = lay_out(times[order], unit, np.zeros(1, int), options, lambda _: header.source)
        slots = range(len(order)) if grid.slots is None else grid.slots.astype(int).tolist()
        return {"": dict(zip(np.array(columns)[order].tolist(), slots, strict=True))}, grid.timeline.take(
            np.zeros(cases, int)
        )
    timeline = Timeline.at_rate(options.rate, cases) if options.rate else None
    numbered = sequences(columns)
    if sum(map(len, numbered.values())) < len(columns) or not table.has_header:
        return {"": {name: sample for sample, name in enumerate(columns)}}, timeline
    numbers = np.unique([number for block in numbered.values() for number in block.values()])
    step = np.median(np.diff(numbers)) if len(numbers) > 1 else 1
    slots = np.append(0, np.maximum(1, np.rint(np.diff(numbers) / step)).cumsum())
    slot = dict(zip(numbers.tolist(), map(int, slots), strict=True))
    return {key: {name: slot[number] for name, number in block.items()} for key, block in numbered.items()}, timeline
