"""A folder with one series in each file. A sub-folder's name is the label of its files."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pmt.data import cells
from pmt.data.columns import assign_roles
from pmt.data.conforming import resample
from pmt.data.dataset import Dataset, stacked
from pmt.data.formats import READERS, read_file, split_name
from pmt.data.formats.arrays import adjusted
from pmt.data.long import read_long
from pmt.data.options import ReadOptions
from pmt.data.table import Table
from pmt.data.timeline import Timeline
from pmt.errors import InputError

_UNLABELLED = ("unlabelled", "unlabeled")
_FILE = "(file number)"


def label_files(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if path.is_file() and split_name(path)[0].lower() == "labels"]


def read_folder(folder: Path, options: ReadOptions, continuous: bool) -> Dataset:
    """Hidden files, label files, notes and earlier results are passed over."""
    stated = [Path(path) for path in options.labels or [] if not isinstance(path, pd.DataFrame)]
    skipped = {path.resolve() for path in label_files(folder) + stated}
    results = [page.parent for page in folder.rglob("*/report.html")]
    visible = [
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(part.startswith((".", "__", "~$")) for part in path.relative_to(folder).parts)
        and path.resolve() not in skipped
        and not any(path.is_relative_to(result) for result in results)
    ]
    paths = [path for path in visible if split_name(path)[1] in READERS and not path.name.lower().startswith("readme")]
    if not paths:
        raise InputError(f"{folder} holds no data files; expected names that end in {', '.join(READERS)}.")
    places = {path: [cells.name(part) for part in path.relative_to(folder).parent.parts] for path in paths}
    ids = {path: cells.name(split_name(path)[0]) for path in paths}
    if len(set(ids.values())) < len(ids):
        ids = {path: "/".join([*places[path], ids[path]]) for path in paths}
    if len(set(ids.values())) < len(ids):
        ids = {path: "/".join([*places[path], path.name]) for path in paths}
    paths.sort(key=lambda path: cells.natural(ids[path]))
    whole = replace(options, layout="recording")
    parts = [read_file(path, whole) for path in paths]
    names = [path.relative_to(folder).as_posix() for path in paths]
    tables = [part for part in parts if isinstance(part, Table)]
    if 0 < len(tables) < len(parts):
        other = next(name for name, part in zip(names, parts, strict=True) if type(part) is not type(parts[0]))
        raise InputError(f"{folder} mixes tables and arrays ({names[0]}, {other}). Keep one kind in the folder.")
    source = folder.resolve().name
    if tables:
        data = _from_tables(source, names, tables, options, continuous)
    else:
        data = adjusted(_from_arrays(source, names, [part for part in parts if isinstance(part, Dataset)]), options)

    split = {place[0].lower() if place else "" for place in places.values()} == {"train", "test"}
    y = data.y.copy()
    for case, path in enumerate(paths):
        label = next(iter(places[path][split:]), None)
        if label and label.lower() not in _UNLABELLED and options.label is None and "label" not in data.columns:
            y[case] = label
    others = sorted({path.name for path in visible} - {path.name for path in paths})
    return replace(
        data,
        y=y,
        ids=np.array([ids[path] for path in paths], dtype=object),
        is_test=np.array([places[path][0].lower() == "test" for path in paths]) if split else None,
        source=source,
        layout="folder",
    ).noting(*([f"Files left out: {cells.quoted(others)}."] if others else []))


def _from_tables(source: str, names: list[str], tables: list[Table], options: ReadOptions, continuous: bool) -> Dataset:
    """Read the files as one long table, so that all agree on the rate and on how dates are written."""
    spelling: dict[str, str] = {}
    frames = [table.frame.rename(columns=lambda name: spelling.setdefault(name.casefold(), name)) for table in tables]
    frame = pd.concat(frames, keys=names)
    decimal = next((table.decimal for table in tables if table.decimal), None)
    frame[_FILE] = np.repeat(np.arange(len(frames)), [len(one) for one in frames])
    options = replace(options, layout=options.layout if options.layout == "recording" else None, id=[_FILE])
    table = Table(source, frame, replace(options, layout="long"), decimal, tables[0].has_header)
    roles = assign_roles(table, continuous=continuous or not table.has_header)
    for name, one in zip(names, frames, strict=True):
        if absent := [column for column in [*roles.time, *roles.values] if column not in one]:
            raise InputError(
                f"{name} lacks the columns {cells.quoted(absent)}, which other files of {source} have. Add them, move "
                "the file away, or pick the shared ones with --channels."
            )
    table.options = options
    data = read_long(table, replace(roles, ids=[_FILE], split=None), continuous)
    if len(data) != len(names):
        raise InputError(f"Some files of {source} hold more than one {roles.group!r}; expected one series in each.")
    return replace(data, columns={role: name for role, name in data.columns.items() if role != "id"})


def _from_arrays(source: str, names: list[str], parts: list[Dataset]) -> Dataset:
    """Sound files of different rates are brought to the lowest."""
    for name, part in zip(names, parts, strict=True):
        if len(part) != 1 or part.channels != parts[0].channels:
            raise InputError(
                f"{name} holds {len(part):,} series of {len(part.channels)} channels; expected one series with the "
                f"{len(parts[0].channels)} of {names[0]}. Move it away, or read it on its own."
            )
    rates = {part.rate for part in parts}
    rate = None if None in rates else min(filter(None, rates))
    X = [resample(p.X[0], rate / p.rate) if rate and p.rate and p.rate != rate else p.X[0] for p in parts]
    notes = (f"The files have different rates; all are resampled to {rate:g} Hz.",) if rate and len(rates) > 1 else ()
    timeline = Timeline.at_rate(rate, len(X)) if rate else None
    return Dataset(
        stacked(X), np.full(len(X), None), np.array(names), parts[0].channels, timeline, source=source, notes=notes
    )
