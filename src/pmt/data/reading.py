"""From a file, folder, frame or array to series that the estimators take. docs/files.md lists the options."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pmt.data import cells
from pmt.data.collection import MAX_LENGTH
from pmt.data.columns import assign_roles
from pmt.data.dataset import Dataset
from pmt.data.folder import read_folder
from pmt.data.formats import read_file, split_name
from pmt.data.formats.arrays import adjusted, from_array
from pmt.data.label_checks import spelling_notes, without_drifts, without_label_copies
from pmt.data.labels import add_labels
from pmt.data.limits import check_size
from pmt.data.listing import label_files
from pmt.data.long import read_long
from pmt.data.mapping import is_mapped, loaded
from pmt.data.options import ReadOptions
from pmt.data.table import Table, from_frame
from pmt.data.wide import read_wide
from pmt.data.windows import cut, window_notes, window_size
from pmt.errors import InputError


def read(source: Any, schema: dict[str, Any] | None = None, **options: Any) -> Dataset:
    """Read series with their labels, ids and channel names. A continuous recording is cut into windows.

    `source` is a path, a pandas object or an array. `options` are the fields of `pmt.data.options.ReadOptions`.
    With a fitted estimator's `schema_`, the series get that model's channels, rate and window.
    """
    chosen = ReadOptions(**options)
    tables = [_label_table(labels, chosen) for labels in chosen.labels or []]
    opened, groups = _open(source, chosen), [_group_column(table, chosen) for table in tables]
    if any(groups) and not (isinstance(opened, Table) and _group_column(opened, chosen)):
        chosen = replace(chosen, group=None)
        if isinstance(opened, Table):
            opened.options = chosen
    elif chosen.group is not None:  # the data has its own
        groups = ["none"] * len(tables)
    data = _interpret(opened, chosen, continuous=False)
    data = replace(data, decimal=chosen.decimal or data.decimal, missing=tuple(chosen.missing or ()))
    choosing = schema is None and chosen.channels is None
    if choosing and "label" in data.columns:
        data = without_label_copies(data)
    in_folder = label_files(Path(source)) if data.layout in ("folder", "shards") and chosen.label != "none" else []
    for labels in in_folder:
        data = add_labels(data, _label_table(labels, chosen))
    for table, group in zip(tables, groups, strict=True):
        data = add_labels(data, table, group)
    return as_cases(without_drifts(data) if choosing else data, chosen, schema)


def as_cases(data: Dataset, chosen: ReadOptions, schema: dict[str, Any] | None) -> Dataset:
    """Whole series, checked, and matched to a model or cut into windows."""
    for case, series in enumerate(data.X):
        if series[0, 0] != series[0, 0] and np.isnan(series).all():
            raise InputError(f"Series {data.ids[case]!r} of {data.source} has no values. Fill it in, or delete it.")
    if schema is not None:
        data = data.conform(schema)
    elif data.continuous or chosen.layout == "recording" or chosen.window is not None:
        data = cut(data, window_size(data, chosen.window)).noting(*window_notes(data, chosen.window))
    if (longest := data.lengths.max()) > MAX_LENGTH:
        raise InputError(
            f"Series {data.ids[data.lengths.argmax()]!r} of {data.source} has {longest:,} samples; the limit is "
            f"{MAX_LENGTH:,}. Pass --window to cut the series into windows."
        )
    return data.noting(*spelling_notes(data.y))


def read_frames(source: Any, **options: Any) -> dict[str, pd.DataFrame]:
    """One frame for each id, as `read_frame` gives it. Its `attrs` hold the dataset's "notes" and "addressing"."""
    chosen = ReadOptions(**options)
    opened = _open(source, replace(chosen, layout=chosen.layout or _default_layout(source)))
    names: dict[str, Any] = opened.original if isinstance(opened, Table) and opened.has_header else {}
    data = _interpret(opened, chosen, continuous=True)
    frames = {}
    padded = data.layout == "wide" or (data.layout == "shards" and "time" not in data.columns)
    padded |= data.layout == "array" and isinstance(data.X, np.ndarray) and not data.timeline
    for case, series in enumerate(data.X):
        length = series.shape[1]
        if padded:
            length -= np.isnan(series).all(0)[::-1].argmin()  # padding
        index = data.timeline.index(case, length) if data.timeline else None
        frame = pd.DataFrame(series[:, :length].T, index, [names.get(name, name) for name in data.channels], float)
        frame.attrs = {"notes": list(data.notes), "addressing": data.addressing | {"id": data.ids[case]}}
        frames[data.ids[case]] = frame
    return frames


def read_frame(source: Any, **options: Any) -> pd.DataFrame:
    """One continuous table: time down the rows on a regular, sorted index, gaps as NaN rows, channels as floats.

    The index is a `DatetimeIndex` with its `freq` where the rows are dated, and numeric otherwise.
    """
    frames = read_frames(source, **options)
    if len(frames) > 1:
        raise InputError(
            f"Found {len(frames):,} series ({cells.quoted(frames, 4)}); expected one continuous table. Keep one of "
            "them, or pass --variable with the id column to make each a channel."
        )
    return next(iter(frames.values()))


def _default_layout(source: Any) -> str | None:
    """Read for its values alone, a plain matrix is one recording."""
    is_array = isinstance(source, np.ndarray) or (isinstance(source, str | Path) and str(source).endswith(".npy"))
    return "recording" if is_array else None


def _open(source: Any, options: ReadOptions) -> Table | Dataset | Path:
    if isinstance(source, pd.DataFrame | pd.Series):
        return from_frame(source, options)
    if not isinstance(source, str | Path):
        return from_array(source, options)
    path = Path(source).expanduser()
    if path.is_dir():
        return path
    opened = read_file(path, options)
    if isinstance(opened, Table):
        return opened
    ids = np.array([split_name(path)[0]], dtype=object) if opened.layout == "recording" else opened.ids
    return replace(opened, X=loaded(opened.X), source=path.name, ids=ids)


def _interpret(opened: Table | Dataset | Path, options: ReadOptions, continuous: bool) -> Dataset:
    if isinstance(opened, Table):
        roles = assign_roles(opened, continuous)
        return read_wide(opened, roles) if roles.wide else read_long(opened, roles, continuous)
    data = read_folder(opened, options, continuous) if isinstance(opened, Path) else adjusted(opened, options)
    in_memory = 0 if is_mapped(data.X) else data.lengths.sum() * len(data.channels)
    check_size(data.source, len(data.channels), in_memory, in_memory)
    return data


def _group_column(table: Table, options: ReadOptions) -> str | None:
    return next(
        (name for name in table.names if options.group and name.casefold() == str(options.group).casefold()), None
    )


def _label_table(source: Any, options: ReadOptions) -> Table:
    """A label file is a table of its own: only the options on spelling carry over."""
    own = ReadOptions(date_order=options.date_order, timezone=options.timezone)
    if isinstance(source, pd.DataFrame):
        return from_frame(source, own, "the labels")
    table = read_file(Path(source), own, of_labels=True)
    if not isinstance(table, Table):
        raise InputError(f"--labels names {source}; expected a table with the columns id and label.")
    return table
