"""Labels from a separate file: one for each series, or for stretches of a recording."""

from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from pmt.data import cells
from pmt.data.dataset import Dataset
from pmt.data.label_checks import one_spelling
from pmt.data.names import plain, role_of
from pmt.data.table import Table
from pmt.data.times import read_times
from pmt.errors import InputError

_EDGES = {"start": ("start", "start_time", "from", "begin", "onset"), "end": ("end", "end_time", "to", "stop", "until")}
_SETTLE = "Correct one of them, or pass --label none to use the label file alone."


def add_labels(data: Dataset, table: Table) -> Dataset:
    """`data` (whole series) with the labels of `table` added. A row with an empty label says nothing."""
    start, end = (next((name for name in table.names if plain(name) in names), None) for names in _EDGES.values())
    rest = [name for name in table.names if name not in (start, end) and role_of(name) != "index"]
    label = next((name for role in ("label", "outcome") for name in rest if role_of(name) == role), None)
    key = next((name for role in ("id", "key", "group") for name in rest if role_of(name) == role), None)
    if label is None and len(rest) in (1, 2) and rest[-1] != key:
        label = rest[-1]
    if key is None and len(rest) == 2:
        key = next(name for name in rest if name != label)
    if label is None or (key is None and not (start and end and len(data) == 1)):
        raise InputError(
            f"{table.source} has the columns {cells.quoted(table.names)}; expected id and label, or start, end and "
            "label (and recording, if there are several). Name the columns so."
        )
    labels = cells.names_of(table.frame[label])
    table.frame = table.frame[pd.notna(labels)]
    labels = np.array([cells.undo_defuse(text) for text in labels[pd.notna(labels)]], dtype=object)
    known = labels_as_text(data)[data.labelled] if data.stretches is None else data.stretches.label
    labels = one_spelling(labels, known)
    if not len(labels):
        return data.noting(f"{table.source} has no label filled in.")
    series = _series(data, table, key) if key else np.zeros(len(labels), int)
    if start and end:
        found = {"series": series, "start": _samples(data, table, start, series)}
        found |= {"end": _samples(data, table, end, series), "label": pd.Series(labels, dtype=object)}
        return _with_stretches(data, table, pd.DataFrame(found))

    y = labels_as_text(data)
    for row, (case, text) in enumerate(zip(series, labels, strict=True)):
        if y[case] not in (None, text):
            raise InputError(
                f"{table.where(row)} labels {data.ids[case]!r} as {text!r}, but it is already {y[case]!r}. {_SETTLE}"
            )
        y[case] = text
    return replace(data, y=y)


def labels_as_text(data: Dataset) -> np.ndarray:
    """Each case's label as a string, or None."""
    return cells.names_of(pd.Series(data.y))


def as_quantities(data: Dataset, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels as numbers in the spelling of `data`, with NaN for none; and the labels that are no numbers."""
    values, bad = cells.parse_numbers(pd.Series(labels), data.decimal, list(data.missing))
    return values, labels[bad]


def quantities(data: Dataset, labels: np.ndarray) -> np.ndarray:
    values, bad = as_quantities(data, labels)
    if len(bad):
        raise InputError(
            f"{data.source} has the label {bad[0]!r}; expected numbers to regress on. Correct it, or pass --missing "
            f"{bad[0]!r} to read it as no label, or --decimal if the comma is unclear."
        )
    return values


def _series(data: Dataset, table: Table, key: str) -> np.ndarray:
    """Each row's series. An id may have gained a file suffix, or lost its leading zeros in a spreadsheet."""

    def loose(text: str) -> str:
        return text.lstrip("0") if text.isdigit() else text

    known: dict[str, int] = {}
    for case, text in enumerate(data.ids):
        known[loose(text)] = -1 if loose(text) in known else case
    known |= {text: case for case, text in enumerate(data.ids)}
    codes, names = table.keys(key)
    cases = []
    for code, text in enumerate(map(cells.undo_defuse, names)):
        path = PurePosixPath(text.replace("\\", "/"))
        spellings = (text, loose(text), str(path).removesuffix(path.suffix), path.stem)[
            : 4 if data.layout == "folder" else 2
        ]
        cases.append(next((known[one] for one in spellings if known.get(one, -1) >= 0), -1))
        if cases[-1] < 0:
            raise InputError(
                f"{table.where((codes == code).argmax())} labels {text!r}, but the ids of {data.source} are "
                f"{cells.quoted(data.ids, 4)}. Correct the id, or delete the row."
            )
    return np.array(cases)[codes]


def _samples(data: Dataset, table: Table, column: str, series: np.ndarray) -> np.ndarray:
    """The first sample at or after each row's time."""
    times, timeline = read_times(table, [column])[0], data.timeline
    if isinstance(times, pd.DatetimeIndex) != bool(timeline and timeline.dated):
        kind = "dates" if timeline and timeline.dated else "numbers"
        raise InputError(f"{table.where(0)}: {column!r} is {times[0]}; expected {kind}, as in {data.source}.")
    if timeline is None:
        return np.ceil(times.to_numpy()).astype(int)
    if timeline.dated and (times.tz is None) != (timeline.starts.tz is None):
        times = times.tz_localize(timeline.starts.tz)
    samples, lengths = np.zeros(len(series), int), data.lengths
    for one, rows in pd.Series(series).groupby(series).indices.items():
        index = timeline.index(one, lengths[one] + 1)
        slack = (index[1] - index[0]) / 4  # times lose digits in a spreadsheet
        early = times[rows] - slack
        samples[rows] = index.searchsorted(early.as_unit(index.unit) if timeline.dated else early)
    return samples


def _with_stretches(data: Dataset, table: Table, added: pd.DataFrame) -> Dataset:
    lengths = data.lengths
    added = added.assign(start=added.start.clip(lower=0), end=np.minimum(added.end, lengths[added.series]))
    if (empty := added.start >= added.end).any():
        raise InputError(
            f"{table.where(empty.argmax())} covers no sample of {data.source}; expected a start before its end, both "
            "within the recording. Correct or delete the row."
        )
    whole = np.flatnonzero(data.labelled)
    known = pd.DataFrame({"series": whole, "start": 0, "end": lengths[whole], "label": labels_as_text(data)[whole]})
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
                f"{cells.quoted([last[3], label])}. {_SETTLE}"
            )
        else:
            merged.append([series, start, end, label, row])
    stretches = pd.DataFrame(merged, columns=everything.columns).drop(columns="row")
    return replace(data, y=np.full(len(data), None), stretches=stretches)
