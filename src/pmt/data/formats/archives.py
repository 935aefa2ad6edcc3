"""The text formats of the public archives: .ts (UEA, aeon), .arff (Weka) and .tsf (Monash)."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pmt.data import cells
from pmt.data.collection import pad
from pmt.data.dataset import Dataset, numbered, stacked, unnamed
from pmt.data.formats.delimited import open_bytes
from pmt.data.long import read_long
from pmt.data.options import ReadOptions
from pmt.data.roles import Roles
from pmt.data.table import Table
from pmt.errors import InputError

_FREQUENCIES = {
    "yearly": pd.DateOffset(years=1),
    "quarterly": pd.DateOffset(months=3),
    "monthly": pd.DateOffset(months=1),
    "weekly": "7D",
    "daily": "D",
    "hourly": "h",
    "half_hourly": "30min",
    "minutely": "min",
}


def _sections(path: Path, options: ReadOptions) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """The header's (key, value) pairs, and each line of data with its place. Comments are never decoded."""
    header, lines, in_data = [], [], False
    with open_bytes(path) as file:
        content = file.read().removeprefix(b"\xef\xbb\xbf")
    for number, raw in enumerate(content.splitlines(), 1):
        if not raw.strip() or raw.lstrip().startswith((b"#", b"%")):
            continue
        line = raw.decode(options.encoding or "utf-8").strip()
        if in_data:
            lines.append((f"{path.name}, line {number}", line))
        else:
            key, value = [*line.split(None, 1), ""][:2]
            header.append((key.lower(), value))
            in_data = key.lower() == "@data"
    if not lines:
        raise InputError(f"{path.name} has no series; expected a header, a line '@data', and then one series a line.")
    return header, lines


def _values(where: str, text: str) -> np.ndarray:
    try:
        return np.array(text.replace("?", "nan").split(","), dtype=float)
    except ValueError as error:
        raise InputError(f"{where}: {error}; expected numbers, or ? for a missing value.") from None


def _collected(lines: list[tuple[str, str]], cases: list[list[str]], labels: list[str], numeric: bool) -> Dataset:
    """Cases given as one comma-separated text a channel."""
    series = []
    for (where, _), channels in zip(lines, cases, strict=True):
        if len(channels) != len(cases[0]) or not channels:
            raise InputError(f"{where} has {len(channels)} channels; expected {len(cases[0]) or 'at least 1'}.")
        series.append(pad([_values(where, text)[None] for text in channels])[:, 0])
    return unnamed(stacked(series), _labels(lines, labels, numeric))


def _labels(lines: list[tuple[str, str]], labels: list[str], numeric: bool) -> np.ndarray:
    if numeric:
        return np.array([_values(where, text)[0] for (where, _), text in zip(lines, labels, strict=True)])
    return cells.names_of(pd.Series(labels or [""] * len(lines)).replace("?", ""))


def read_ts(path: Path, options: ReadOptions) -> Dataset:
    """Sizes come from the data, as headers can be wrong about them."""
    header, lines = _sections(path, options)
    flags = {key for key, value in header if value.lower().startswith("true")}
    numeric = "@targetlabel" in flags
    cases = [re.split(r":(?![^()]*\))", line) if "(" in line else line.split(":") for _, line in lines]
    labels = [case.pop() for case in cases] if numeric or "@classlabel" in flags else []
    if not lines[0][1].startswith("("):
        return _collected(lines, cases, labels, numeric)
    rows = [
        (case, str(channel), *pair.rpartition(",")[::2])
        for case, channels in enumerate(cases)
        for channel, text in enumerate(channels)
        for pair in re.findall(r"\(([^()]*)\)", text)
    ]
    frame = pd.DataFrame(rows, columns=["id", "channel", "time", "value"])
    table = Table(path.name, frame.set_axis(frame.id.to_numpy() + 1), options)
    data = read_long(table, Roles(ids=["id"], time=["time"], variable="channel", values=["value"]))
    return replace(data, y=_labels(lines, labels, numeric)[data.ids.astype(int)], layout="array", columns={})


def read_arff(path: Path, options: ReadOptions) -> Dataset:
    """One attribute a sample, or one relational attribute with a line a channel; the label comes last."""
    header, lines = _sections(path, options)
    attributes = [value.lower() for key, value in header if key == "@attribute"]
    if not attributes:
        raise InputError(f"{path.name} has no @attribute lines; expected one for each column.")
    relational = any(attribute.endswith("relational") for attribute in attributes)
    numeric = attributes[-1].endswith(("numeric", "real", "integer"))
    labelled = not numeric or attributes[-1].strip("'\"").startswith(("target", "class", "label"))
    rows = [next(csv.reader([line], quotechar='"' if '"' in line else "'", skipinitialspace=True)) for _, line in lines]
    labels = [row.pop() for row in rows] if labelled else []
    cases = [row[0].split("\\n") if relational and row else [",".join(row)] for row in rows]
    return _collected(lines, cases, labels, labelled and numeric)


def read_tsf(path: Path, options: ReadOptions) -> Dataset:
    """Named series, dated where the file gives a start and a frequency."""
    header, lines = _sections(path, options)
    kinds = [value.split()[-1].lower() for key, value in header if key == "@attribute"]
    frequency = dict(header).get("@frequency", "").lower()
    step = _FREQUENCIES.get(frequency) or (re.fullmatch(r"\d+_(seconds|minutes)", frequency) and frequency)
    frames = {}
    for (where, line), number in zip(lines, numbered(len(lines)), strict=True):
        *fields, text = line.split(":")
        if len(fields) != len(kinds):
            raise InputError(f"{where} has {len(fields)} attributes before its values; the header lists {len(kinds)}.")
        name, values = fields[kinds.index("string")] if "string" in kinds else number, _values(where, text)
        if name in frames:
            raise InputError(f"{where} repeats the series name {name!r}. Rename one of the two.")
        frames[name] = pd.DataFrame({"id": name, "value": values})
        if step and "date" in kinds:
            start = pd.to_datetime(fields[kinds.index("date")], format="%Y-%m-%d %H-%M-%S")
            freq = pd.Timedelta(step.replace("_", " ")) if step == frequency else step
            frames[name]["time"] = pd.date_range(start, periods=len(values), freq=freq)
    table = Table(path.name, pd.concat(frames.values(), ignore_index=True), options)
    roles = Roles(ids=["id"], time=["time"] if "time" in table.names else [], values=["value"])
    return replace(read_long(table, roles), layout="array", columns={})
