"""A list of pandas frames, one for each series, as series with named channels."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pmt.data.collection import as_numbers
from pmt.data.conforming import match_channels
from pmt.data.dataset import numbered, unnamed
from pmt.data.names import role_of
from pmt.errors import InputError

_KEYS = ("id", "key", "group", "label", "outcome")


def holds_times(column: pd.Series) -> bool:
    """Dates, or durations or numbers that rise. `T` may be a temperature, so it must rise evenly."""
    kind, name = column.dtype.kind, str(column.name)
    if kind == "M":
        return True
    may_be = kind == "m" or (kind in "iuf" and role_of(name) in ("time", "date"))
    if not may_be or len(column) < 3 or not column.is_monotonic_increasing:
        return False
    steps = column.diff()[1:]
    return name != "T" or bool(steps.median() > 0 and np.isclose(steps, steps.median(), rtol=0.01).mean() > 0.9)


def named_series(X: Any, schema: dict[str, Any] | None, name: str = "X") -> Any:
    """A `Dataset` with the channels of `schema`, or else of the first frame. Any other `X` is returned as it is."""
    if not (isinstance(X, list | tuple) and X and all(isinstance(frame, pd.DataFrame) for frame in X)):
        return X
    channels = schema["channels"] if schema else []
    if channels == numbered(len(channels)):
        channels = [str(column) for column in X[0].columns]
        for column, cells in X[0].items():
            if holds_times(cells) or (role_of(str(column)) in _KEYS and cells.nunique() < 2):
                raise InputError(
                    f"{name}[0] has the column {column!r}; expected only channels. Drop it, or pass the whole table "
                    "through pmt.read, which finds the ids, times and labels."
                )
    series = []
    for case, frame in enumerate(X):
        picks = match_channels(f"{name}[{case}]", [str(column) for column in frame.columns], channels)
        series.append(as_numbers(frame.iloc[:, picks], f"{name}[{case}]").T)
    return replace(unnamed(series, source=name), channels=channels)
