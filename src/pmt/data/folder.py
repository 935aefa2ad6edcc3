"""A folder with one series in each file, or of shards. A sub-folder's name is the label of its files."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pmt.data import cells
from pmt.data.columns import assign_roles
from pmt.data.conforming import resample
from pmt.data.dataset import Dataset, stacked
from pmt.data.formats import read_file
from pmt.data.formats.arrays import adjusted
from pmt.data.label_checks import one_spelling
from pmt.data.listing import Listing
from pmt.data.long import read_long
from pmt.data.mapping import loaded
from pmt.data.options import ReadOptions
from pmt.data.shards import are_shards, read_shards, shard_paths
from pmt.data.table import Table
from pmt.data.timeline import Timeline
from pmt.errors import InputError

_UNLABELLED = ("unlabelled", "unlabeled")
_FILE = "(file number)"


def read_folder(folder: Path, options: ReadOptions, continuous: bool) -> Dataset:
    listing, source = Listing.of(folder, options), folder.resolve().name
    if are_shards(listing, options):
        listing = replace(listing, paths=shard_paths(listing))
        (data, counts), layout = read_shards(listing, options, continuous), "shards"
    else:
        data, counts, layout = _one_each(listing, source, options, continuous), [1] * len(listing.paths), "folder"

    places = [listing.places[path] for path in listing.paths]
    if layout == "shards":  # a sub-folder such as day=3 is a partition of a table, and no label
        if data.is_test is None:
            places = [[part.removeprefix("split=") for part in place] for place in places]
        places = [[part for part in place if "=" not in part] for place in places]
    split = {place[0].lower() if place else "" for place in places} == {"train", "test"}
    y = data.y.copy()
    for place, end, count in zip(places, np.cumsum(counts), counts, strict=True):
        label = next(iter(place[split:]), None)
        if label and label.lower() not in _UNLABELLED and options.label is None and "label" not in data.columns:
            y[end - count : end] = label
    if len(text := np.flatnonzero([isinstance(label, str) for label in y])):
        y[text] = one_spelling(y[text])
    is_test = np.repeat([place[0].lower() == "test" for place in places], counts) if split else data.is_test
    notes = [f"Files left out: {cells.quoted(listing.others)}."] if listing.others else []
    return replace(data, y=y, is_test=is_test, source=source, layout=layout).noting(*notes)


def _one_each(listing: Listing, source: str, options: ReadOptions, continuous: bool) -> Dataset:
    parts = [read_file(path, replace(options, layout="recording")) for path in listing.paths]
    names = [listing.name(path) for path in listing.paths]
    tables = [part for part in parts if isinstance(part, Table)]
    if 0 < len(tables) < len(parts):
        other = next(name for name, part in zip(names, parts, strict=True) if type(part) is not type(parts[0]))
        raise InputError(
            f"{listing.folder} mixes tables and arrays ({names[0]}, {other}). Keep one kind in the folder."
        )
    if tables:
        data = _from_tables(source, names, tables, options, continuous)
    else:
        data = adjusted(_from_arrays(source, names, [part for part in parts if isinstance(part, Dataset)]), options)
    return replace(data, ids=np.array([listing.ids[path] for path in listing.paths], dtype=object))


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
    X = [resample(p.X[0], rate / p.rate) if rate and p.rate and p.rate != rate else loaded(p.X)[0] for p in parts]
    notes = (f"The files have different rates; all are resampled to {rate:g} Hz.",) if rate and len(rates) > 1 else ()
    timeline = Timeline.at_rate(rate, len(X)) if rate else None
    return Dataset(
        stacked(X), np.full(len(X), None), np.array(names), parts[0].channels, timeline, source=source, notes=notes
    )
