"""NumPy's .npy and .npz, and WAV."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pmt.data import cells
from pmt.data.collection import as_numbers
from pmt.data.conforming import SAME_RATE, pick_channels, slowed
from pmt.data.dataset import Dataset, stacked, unnamed
from pmt.data.grid import with_rate
from pmt.data.mapping import load_npy
from pmt.data.options import ReadOptions
from pmt.data.timeline import Timeline
from pmt.data.times import parse_duration
from pmt.errors import InputError

_GROUPS = {"subject": "subject", "subjects": "subject", "group": "subject", "groups": "subject"}
_GROUPS |= {"recording": "recording"}


def from_array(array: Any, options: ReadOptions, source: str = "the array") -> Dataset:
    """(cases, channels, time) or (cases, time); with --layout recording, (channels, time); or one series, (time,)."""
    array = as_numbers(array, source)
    if not array.size or array.ndim not in (1, 2, 3):
        raise InputError(
            f"{source} has shape {array.shape}; expected (cases, channels, time), (cases, time) or (time,)."
        )
    if array.ndim == 1 or (array.ndim == 2 and options.layout == "recording"):
        array = np.atleast_2d(array)
        return unnamed((array.T if len(array) > array.shape[1] else array)[None], layout="recording")
    return unnamed(array if array.ndim == 3 else array[:, None])


def adjusted(data: Dataset, options: ReadOptions) -> Dataset:
    """Apply the options to series that came without a table, and refuse those that name its columns."""
    for option in ("id", "time", "group", "variable", "ignore"):
        if getattr(options, option) not in (None, "none"):
            raise InputError(f"--{option} names a column, but {data.source} is not a table. Leave it out.")
    if options.label == "none":
        data = replace(data, y=np.full(len(data), None))
    if options.channels:
        data = pick_channels(data, [part for names in options.channels for part in str(names).split(",")])
    if options.rate:
        timeline = data.timeline or Timeline.at_rate(options.rate, len(data))
        data = replace(data, timeline=with_rate(timeline, options.rate))
    if options.step is None:
        return data
    step, in_seconds = parse_duration(options.step, "step")
    unit = data.timeline.unit if data.timeline and in_seconds else 1.0
    ratio = data.timeline.step * unit / step if data.timeline and unit else np.inf
    if ratio > 1 + SAME_RATE:
        raise InputError(f"--step can only lower a known rate. Leave it out, or state {data.source}'s with --rate.")
    return slowed(data, ratio) if ratio < 1 - SAME_RATE else data


def read_npy(path: Path, options: ReadOptions) -> Dataset:
    return from_array(load_npy(path), options, path.name)


def read_npz(path: Path, options: ReadOptions) -> Dataset:
    """X and y, or X_train, y_train, X_test and y_test; ids, subject and recording go the same way."""
    with np.load(path) as file:
        keys = {key.lower(): key for key in file}
        if len(keys) == 1:
            keys = {"x": next(iter(file))}
        parts = [part for part in ("_train", "_test") if f"x{part}" in keys] or [""]
        if f"x{parts[0]}" not in keys:
            raise InputError(
                f"{path.name} holds {cells.quoted(file)}; expected X and y, or X_train, y_train and so on."
            )
        sets = [from_array(file[keys[f"x{part}"]], options, path.name) for part in parts]

        def column(stem: str) -> np.ndarray | None:
            if not any(stem + part in keys for part in parts):
                return None
            pieces = []
            for part, data in zip(parts, sets, strict=True):
                piece = file[keys[stem + part]] if stem + part in keys else np.full(len(data), None)
                if piece.shape not in ((len(data),), (len(data), 1)):
                    raise InputError(
                        f"{keys[stem + part]} in {path.name} has shape {piece.shape}; expected one value for each of "
                        f"the {len(data):,} series."
                    )
                pieces.append(piece.ravel().astype(str) if piece.dtype.kind == "S" else piece.ravel())
            values = np.concatenate(pieces)
            return cells.names_of(pd.Series(values)) if values.dtype.kind == "U" else values

        y, ids = column(str(options.label or "y").lower()), column("ids")
        groups = {level: values for stem, level in _GROUPS.items() if (values := column(stem)) is not None}
        channels = file[keys["channels"]].astype(str).tolist() if "channels" in keys else sets[0].channels
    if y is None and options.label not in (None, "none"):
        raise InputError(f"--label names {options.label!r}, but {path.name} holds {cells.quoted(keys.values())}.")
    if {len(data.channels) for data in sets} != {len(channels)}:
        raise InputError(f"The arrays in {path.name} disagree on the number of channels; expected {len(channels)}.")
    X = sets[0].X if len(sets) == 1 else stacked([series for data in sets for series in data.X])
    is_test = np.arange(len(X)) >= len(sets[0]) if len(sets) == 2 else None
    data = unnamed(X, y, groups=groups, is_test=is_test, layout=sets[0].layout)
    return replace(data, channels=channels, ids=data.ids if ids is None else cells.names_of(pd.Series(ids)))


def read_wav(path: Path, options: ReadOptions) -> Dataset:
    """One recording, scaled to [-1, 1] whatever its bit depth."""
    from scipy.io import wavfile

    with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):  # of metadata that it skips
        rate, samples = wavfile.read(path)
    if not samples.size:
        raise InputError(f"{path.name} holds no samples.")
    if samples.dtype.kind in "iu":
        half = 2.0 ** (8 * samples.dtype.itemsize - 1)
        samples = (samples.astype(np.float32) - (half if samples.dtype.kind == "u" else 0)) / half
    return unnamed(np.atleast_2d(samples.T)[None], timeline=Timeline.at_rate(rate, 1), layout="recording")
