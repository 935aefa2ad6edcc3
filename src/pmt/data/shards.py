"""A folder of Parquet or NumPy files that each hold many series. Only one of them is ever in memory."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
from pyarrow.parquet import read_metadata

from pmt.data.cells import quoted
from pmt.data.chain import Chain
from pmt.data.columns import assign_roles
from pmt.data.conforming import SAME_RATE, pick_channels
from pmt.data.dataset import Dataset
from pmt.data.formats import read_file, split_name
from pmt.data.formats.arrays import adjusted
from pmt.data.listing import Listing
from pmt.data.long import read_long
from pmt.data.mapping import Scratch
from pmt.data.names import role_of
from pmt.data.options import ReadOptions
from pmt.data.table import Table
from pmt.data.timeline import describe_rate
from pmt.data.wide import read_wide
from pmt.errors import InputError

_PARTITION_ROLES = ("id", "key", "group", "label", "outcome", "state", "split", "variable")
_MOST_CHANNELS = 32  # a table with more numbered columns and no time is taken for one series a row


def are_shards(listing: Listing, options: ReadOptions) -> bool:
    """Whether the largest file holds several series, or the sub-folders partition a table."""
    suffixes = {split_name(path)[1] for path in listing.paths}
    if options.layout == "recording" or not (suffixes == {".npy"} or suffixes <= {".parquet", ".pq"}):
        return False
    partitioned = suffixes != {".npy"} and all(any("=" in part for part in place) for place in listing.places.values())
    if options.layout == "wide" or partitioned:
        return True
    largest = read_file(max(listing.paths, key=lambda path: path.stat().st_size), replace(options, layout="recording"))
    if not isinstance(largest, Table):
        return len(largest) > 1
    largest.options = options
    roles = assign_roles(largest, continuous=True)
    if roles.ids or roles.group:
        return len(largest.frame[roles.keys].drop_duplicates()) > 1
    return not roles.time and len(roles.values) > _MOST_CHANNELS and assign_roles(largest).wide


def shard_paths(listing: Listing) -> list[Path]:
    """Without the empty parts that Spark and Dask write."""

    def is_empty(path: Path) -> bool:
        with suppress(ValueError, OSError):  # reading it will say what is wrong
            return not (np.load(path, "r").size if path.suffix.lower() == ".npy" else read_metadata(path).num_rows)
        return False

    return [path for path in listing.paths if not is_empty(path)] or listing.paths


def read_shard(listing: Listing, path: Path, options: ReadOptions, continuous: bool = False) -> Dataset:
    """Series that the file only numbers are called FILE/ROW."""
    opened = read_file(path, options)
    if isinstance(opened, Table):
        opened.is_shard = True
        _add_partitions(opened, listing.places[path])
        roles = assign_roles(opened, continuous)
        data = read_wide(opened, roles) if roles.wide else read_long(opened, roles, continuous)
        named = bool(roles.ids) or (bool(roles.keys) and not roles.wide)
    else:
        data, named = adjusted(opened, options), False
    if data.continuous and not continuous:
        raise InputError(
            f"{listing.name(path)} holds a continuous recording; expected separate series with one label each, as in "
            "the folder's other shards. Move it away, or pass --label none."
        )
    return replace(data, ids=data.ids if named else f"{listing.ids[path]}/" + data.ids, source=listing.name(path))


def _add_partitions(table: Table, folders: list[str]) -> None:
    """A sub-folder such as subject=3 stands for a column that the files leave out. It is never a channel."""
    o = table.options
    stated = {str(name).casefold() for name in (*(o.id or []), o.label, o.group, o.variable) if name}
    for name, _, value in (unquote(folder).partition("=") for folder in folders if "=" in folder):
        if name not in table.frame and (name.casefold() in stated or role_of(name) in _PARTITION_ROLES):
            table.frame[name] = None if value == "__HIVE_DEFAULT_PARTITION__" else value
            table.original[name] = name


def read_shards(listing: Listing, options: ReadOptions, continuous: bool) -> tuple[Dataset, list[int]]:
    """All series, with their values on disk, and how many each file gave."""
    scratch, parts = Scratch(), list[Dataset]()
    for path in listing.paths:
        part = read_shard(listing, path, options, continuous)
        part = like(parts[0], part) if parts else part
        scratch.add(part.X)
        parts.append(replace(part, X=None))
    ids = np.concatenate([part.ids for part in parts])
    require_distinct(ids, listing.folder)
    timeline, lines = parts[0].timeline, [part.timeline for part in parts if part.timeline]
    if timeline:
        starts = timeline.starts.append([line.starts for line in lines[1:]])
        timeline = replace(timeline, starts=starts, steps=np.concatenate([line.steps for line in lines]))
    data = replace(
        parts[0],
        X=Chain(scratch.mapped()),
        y=np.concatenate([part.y for part in parts]),
        ids=ids,
        stretches=None,
        timeline=timeline,
        groups={level: np.concatenate([part.groups[level] for part in parts]) for level in parts[0].groups},
        is_test=None if parts[0].is_test is None else np.concatenate([np.asarray(part.is_test) for part in parts]),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes))[:10],
    )
    return data, [len(part) for part in parts]


def require_distinct(ids: np.ndarray, folder: Path) -> None:
    if (twice := pd.Index(ids, dtype=object).duplicated()).any():
        raise InputError(
            f"The id {str(ids[twice.argmax()])!r} is in more than one file of {folder}; expected each series whole in "
            "one shard, under an id of its own. Split the files by id, or name the columns of the id with --id."
        )


def like(first: Dataset, part: Dataset) -> Dataset:
    """`part` with its channels in the order of `first`. Refuses a shard of another kind."""
    spelled = {name.casefold(): name for name in part.channels}
    if set(spelled) != {name.casefold() for name in first.channels}:
        found = f"the channels {quoted(part.channels)}, and {first.source} has {quoted(first.channels)}"
    elif (set(part.groups), part.is_test is None) != (set(first.groups), first.is_test is None):
        found = f"other subject or split columns than {first.source}"
    elif not _same_rate(first, part):
        rates = [describe_rate(data.rate, data.timeline.step if data.timeline else None) for data in (part, first)]
        found = f"{rates[0]}, and {first.source} has {rates[1]}"
    elif part.channels == first.channels:
        return part
    else:
        return pick_channels(part, [spelled[name.casefold()] for name in first.channels])
    raise InputError(f"{part.source} has {found}; expected the same in every shard. Move it away, or make it match.")


def _same_rate(first: Dataset, other: Dataset) -> bool:
    a, b = first.timeline, other.timeline
    if a is None or b is None:
        return a is b
    return (a.unit, a.dated) == (b.unit, b.dated) and abs(a.step / b.step - 1) <= SAME_RATE
