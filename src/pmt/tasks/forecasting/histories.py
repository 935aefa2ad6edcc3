"""Users' tables and arrays as regular frames, one a series, and forecasts back in the form that they came in."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pmt.data import cells
from pmt.data.collection import MAX_CHANNELS, as_numbers, refuse_infinity
from pmt.data.reading import read_frame, read_frames
from pmt.errors import InputError

ONLY = ""  # the id of a lone series


def as_frames(data: Any) -> tuple[dict[Any, pd.DataFrame], str]:
    """Frames by id, and the form of `data`: "frame", "series", "frames", "vector", "array" or "arrays"."""
    if isinstance(data, dict):
        frames, form = {key: _one(item) for key, item in data.items()}, "frames"
    elif isinstance(data, pd.DataFrame | pd.Series):
        frames = {ONLY: _one(data)} if _is_regular(data) else read_frames(data)
        form = "frames" if len(frames) > 1 else "series" if data.ndim == 1 else "frame"
        frames = frames if form == "frames" else {ONLY: next(iter(frames.values()))}
    elif (isinstance(data, list | tuple) and len(data) and np.ndim(data[0])) or getattr(data, "ndim", 0) == 3:
        frames, form = dict(enumerate(map(_one, data))), "arrays"
    else:
        frames, form = {ONLY: _one(data)}, "vector" if np.ndim(data) == 1 else "array"
    if not frames:
        raise InputError("The history is empty; expected at least one series.")
    return frames, form


def _is_regular(data: Any) -> bool:
    index = data.index
    dated = isinstance(index, pd.DatetimeIndex) and index.freq is not None and index.freq.n > 0
    return dated and all(kind.kind in "biuf" for kind in pd.DataFrame(data).dtypes)


def _one(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame | pd.Series):
        return read_frame(data) if not _is_regular(data) else data.to_frame() if data.ndim == 1 else data
    return array_frame(data)


def array_frame(data: Any) -> pd.DataFrame:
    x = np.atleast_2d(as_numbers(data, "The history"))
    if x.ndim != 2 or len(x) > MAX_CHANNELS or not x.size:
        raise InputError(
            f"The history has shape {np.shape(data)}; expected (time,) or (channels, time), with 1 to "
            f"{MAX_CHANNELS:,} channels. If it is (time, channels), transpose it or pass a pandas frame."
        )
    return pd.DataFrame(x.T)


def column_values(frame: pd.DataFrame, names: list[Any], what: str) -> np.ndarray:
    """The named columns as float64 (columns, time)."""
    if absent := [name for name in names if name not in frame.columns]:
        raise InputError(f"{what} has no column {absent[0]!r}; its columns are {list(frame.columns)[:20]}.")
    if not names:
        return np.empty((0, len(frame)))
    values = as_numbers(frame if list(frame.columns) == names else frame[names], what).T
    refuse_infinity(values, what, ("column", "row"))
    return values


def require_values(values: np.ndarray, names: list[Any], what: str) -> None:
    if (empty := np.isnan(values).all(1)).any():
        raise InputError(
            f"{what} has no value of {names[empty.argmax()]!r} to forecast from. Leave it out of the targets."
        )


def by_name(keys: Iterable[Any]) -> dict[str, Any]:
    """A table's ids are read as text, so 1, 1.0 and "1" name one series."""
    return {spelled: key for key in keys for spelled in (cells.name(key), str(key))}


def addressing_of(frames: dict[Any, pd.DataFrame]) -> dict[str, Any]:
    """How the table that the frames came from names each row's series and time; empty if there was none."""
    key, frame = next(iter(frames.items()))
    found = frame.attrs.get("addressing", {})
    return found if key in (ONLY, found.get("id")) else {}


def as_answer(forecasts: dict[Any, pd.DataFrame], form: str) -> Any:
    """Forecasts by id, in the form that `as_frames` found."""
    if form in ("vector", "array", "arrays"):
        stacked = np.stack([frame.to_numpy().T for frame in forecasts.values()])
        return {"vector": stacked[0, 0], "array": stacked[0], "arrays": stacked}[form]
    if form == "frames":
        return pd.concat(forecasts, names=["id"])
    return forecasts[ONLY].iloc[:, 0] if form == "series" else forecasts[ONLY]
