"""Users' arrays as one validated collection of series, read in padded batches without copying the whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pmt.data.chain import Chain
from pmt.errors import InputError

MAX_CHANNELS = 1_000
MAX_LENGTH = 100_000  # samples a series in a collection; one long recording has no such limit
_FEW_ROWS = 8
_SCAN_CELLS = 1 << 22

_SHAPES = "expected (cases, channels, time), (cases, time), or a list of (channels, time) arrays"


@dataclass(frozen=True)
class Collection:
    series: np.ndarray | list[np.ndarray] | Chain  # each (channels, time), perhaps longer than its length
    lengths: np.ndarray

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def channels(self) -> int:
        return self.series[0].shape[0]

    @cached_property
    def longest(self) -> int:
        return int(self.lengths.max())

    def batch(self, rows: np.ndarray) -> np.ndarray:
        """These series as float64 (rows, channels, longest), padded with NaN."""
        lengths = self.lengths[rows]
        if isinstance(self.series, np.ndarray):
            return self.series[rows, :, : lengths.max()].astype(np.float64, order="C")
        return pad([self.series[row][:, :length] for row, length in zip(rows, lengths, strict=True)])

    def batches(self, samples: int, if_equal: int = 0) -> Iterator[np.ndarray]:
        """Rows of similar length, about `samples` time steps a batch after padding.

        Where that is only a few rows, a batch takes up to `if_equal` time steps to get more of one length.
        """
        order = np.argsort(-self.lengths, kind="stable")
        start = 0
        while start < len(order):
            rows = order[start : start + max(1, samples // self.lengths[order[start]])]
            rows = rows[2 * self.lengths[rows] >= self.lengths[rows[0]]]
            length = self.lengths[rows[0]]
            equal = order[start : start + min(_FEW_ROWS, if_equal // length)]
            rows = max(rows, equal[self.lengths[equal] == length], key=len)
            start += len(rows)
            yield rows

    def take(self, rows: np.ndarray) -> "Collection":
        return Collection(Chain([self.series], rows), self.lengths[rows])

    def join(self, other: "Collection") -> "Collection":
        return Collection(Chain([self.series, other.series]), np.concatenate([self.lengths, other.lengths]))

    def crops(self, span: int) -> "Collection":
        """Cut each series longer than 1.5 × `span` into disjoint pieces of about that length. Empty pieces go."""
        if 2 * self.lengths.max() <= 3 * span:
            return self
        pieces = [
            piece
            for series, length in zip(self.series, self.lengths, strict=True)
            for piece in np.array_split(series[:, :length], max(1, round(length / span)), axis=1)
            if not np.isnan(piece).all()
        ]
        return Collection(pieces, np.array([piece.shape[1] for piece in pieces]))


def pad(series: list[np.ndarray]) -> np.ndarray:
    batch = np.full((len(series), series[0].shape[0], max(x.shape[1] for x in series)), np.nan)
    for row, x in zip(batch, series, strict=True):
        row[:, : x.shape[1]] = x
    return batch


def as_numbers(x: Any, name: str) -> np.ndarray:
    """A real-valued array, without a copy where it already is one. Masked entries become NaN."""
    if np.ma.isMaskedArray(x):
        return np.ma.filled(x.astype(np.float64), np.nan)
    try:
        array = x.to_numpy(np.float64, na_value=np.nan) if hasattr(x, "iloc") else np.asarray(x)
        if array.dtype.kind in "OUS":
            array = array.astype(np.float64)
    except ValueError as error:
        raise InputError(f"{name} is not an array of numbers ({error}). Read tables with pmt.read first.") from None
    if array.dtype.kind not in "biuf":
        found = "Complex data not supported" if array.dtype.kind == "c" else f"Found {array.dtype}"
        raise InputError(f"{found}: {name} must hold real numbers.")
    return array


def refuse_infinity(x: np.ndarray, name: str, axes: tuple[str, ...], first: int = 0) -> None:
    if (infinite := np.isinf(x)).any():
        place = np.argwhere(infinite)[0]
        place[0] += first
        where = ", ".join(f"{axis} {i}" for axis, i in zip(axes, place, strict=True))
        raise InputError(
            f"{name} has an infinity at {where}; expected finite values. Replace it with NaN to mark it as missing."
        )


def as_collection(X: Any, name: str = "X") -> Collection:
    """Validate `X`. Trailing samples that are NaN in every channel are padding, and do not count."""
    if isinstance(X, Collection):
        return X
    if isinstance(X, Chain):
        if X.rows is not None:
            return as_collection(list(X), name)
        parts = [as_collection(part, f"Shard {i} of {name}") for i, part in enumerate(X.parts)]
        return Collection(Chain([part.series for part in parts]), np.concatenate([part.lengths for part in parts]))
    if hasattr(X, "tocsr"):
        raise InputError(f"{name} is a sparse matrix; {_SHAPES}. Pass {name}.toarray().")
    if isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.dtype == object and X.ndim == 1):
        series: np.ndarray | list[np.ndarray] = _as_list(X, name)
    else:
        series = _as_array(X, name)
    if not len(series):
        raise InputError(f"{name} is empty, with 0 samples (cases); {_SHAPES} with at least one series.")

    channels, longest = series[0].shape[0], max(x.shape[1] for x in series[: None if isinstance(series, list) else 1])
    if not 1 <= channels <= MAX_CHANNELS:
        raise InputError(
            f"{name} has {channels:,} channels of length {longest:,}; expected 1 to {MAX_CHANNELS:,} channels. "
            f"If {name} is (cases, time, channels), pass {name}.transpose(0, 2, 1)."
        )
    if longest > MAX_LENGTH:
        raise InputError(
            f"{name} has a series of {longest:,} samples; the limit is {MAX_LENGTH:,}. "
            "Cut it into windows, or pass it through encoder.stream()."
        )
    if isinstance(series, list):
        lengths = [_lengths(x[None], name, case) for case, x in enumerate(series)]
    else:
        step = max(1, _SCAN_CELLS // (channels * longest))
        lengths = [_lengths(series[first : first + step], name, first) for first in range(0, len(series), step)]
    return Collection(series, np.concatenate(lengths))


def _as_array(X: Any, name: str) -> np.ndarray:
    array = as_numbers(X, name)
    if array.ndim not in (2, 3):
        raise InputError(
            f"{name} has shape {array.shape}; {_SHAPES}. Reshape your data: for one series, pass {name}[None]."
        )
    if len(array) and not array.shape[-1]:
        raise InputError(
            f"{name} has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required: its series are empty."
        )
    return array[:, None] if array.ndim == 2 else array


def _as_list(X: Any, name: str) -> list[np.ndarray]:
    series = []
    for case, item in enumerate(X):
        x = as_numbers(item, f"{name}[{case}]")
        x = x.T if hasattr(item, "iloc") else x  # pandas objects have time down the rows
        if x.ndim not in (1, 2):
            raise InputError(
                f"{name}[{case}] has shape {x.shape}; {_SHAPES}. Reshape your data: for one series, pass [{name}]."
            )
        series.append(np.atleast_2d(x))
        if len(series[-1]) != len(series[0]):
            raise InputError(
                f"{name}[{case}] has {len(series[-1])} channels and {name}[0] has {len(series[0])}; expected the same "
                "number in each. If the series are (time, channels), transpose each."
            )
    return series


def _lengths(block: np.ndarray, name: str, first: int) -> np.ndarray:
    if block.shape[2] and np.isfinite(block).all():
        return np.full(len(block), block.shape[2])
    refuse_infinity(block, name, ("case", "channel", "sample"), first)
    seen = ~np.isnan(block).all(1)
    if not seen.any(1).all():
        case = first + int(seen.any(1).argmin())
        raise InputError(f"{name}[{case}] has no values, or only NaN; expected at least one. Leave that series out.")
    return block.shape[2] - seen[:, ::-1].argmax(1)
