"""A table of cells that knows where each row came from, whatever its file format."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pmt.data import cells
from pmt.data.options import ReadOptions
from pmt.errors import InputError


@dataclass
class Table:
    """Columns by name. The frame's index is each row's number in its file, or (file, number) for a folder."""

    source: str
    frame: pd.DataFrame
    options: ReadOptions
    decimal: str | None = None
    has_header: bool = True
    notes: list[str] = field(default_factory=list)
    dates: pd.DatetimeIndex | None = None  # a frame's index, which knows its frequency; also the first column
    is_shard: bool = False  # then a column that is constant here may vary in the whole
    date_order: str | None = None  # once dates such as 31/01/2024 have been read

    def __post_init__(self) -> None:
        if self.frame.empty:
            raise InputError(f"{self.source} has no rows of data. Expected a table with at least one row of numbers.")
        names = [cells.name(column) or f"Unnamed: {at}" for at, column in enumerate(self.frame.columns)]
        if (twice := pd.Index(names).duplicated()).any():
            raise InputError(f"{self.source} has two columns named {names[twice.argmax()]!r}. Rename one of them.")
        self.original = dict(zip(names, self.frame.columns, strict=True))
        self.frame = self.frame.set_axis(names, axis=1)

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def where(self, position: Any) -> str:
        """A row, as its owner would look for it."""
        row = self.frame.index[int(position)]
        return f"{row[0]}, row {row[1]}" if isinstance(row, tuple) else f"{self.source}, row {row}"

    def find(self, wanted: object, option: str) -> str:
        """The column that an option names, in any letter case."""
        text = cells.name(wanted)
        matches = [text] if text in self.frame else [name for name in self.names if name.casefold() == text.casefold()]
        if not matches:
            raise InputError(
                f"--{option} names {text!r}, but the columns of {self.source} are {cells.quoted(self.names, 20)}."
            )
        return matches[0]

    def numbers(self, name: str, optional: bool = True) -> np.ndarray:
        """A column as finite floats, with NaN where a value is missing. The user may leave an `optional` one out."""
        column = self.frame[name]
        values, bad = cells.parse_numbers(column, self.decimal, self.options.missing or [])
        bad = bad if len(bad) else np.flatnonzero(np.isinf(values))
        if not len(bad):
            return values
        cell = str(column.iloc[bad[0]]).strip()
        found = f"{self.where(bad[0])}: column {name!r} holds {cell!r}"
        if self.decimal is None and cells.decimal_mark([cell]) is None and cell.strip("+-").replace(",", "").isdigit():
            raise InputError(f"{found}, where the comma may mark decimals or thousands. Pass --decimal ',' or '.'.")
        raise InputError(
            f"{found}; expected a finite number. Correct the cell, or pass --missing {cell!r} to read it as a missing "
            f"value.{f' Or leave the column out with --ignore {name!r}.' if optional else ''}"
        )

    def repeats(self, columns: list[Any]) -> bool:
        """Whether two rows agree in all these columns (None is passed over). The first rows usually settle it."""
        keys = self.frame[list(dict.fromkeys(filter(None, columns)))]
        return bool(keys.iloc[:1000].duplicated().any() or keys.duplicated().any())

    def keys(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Codes and names of a column that every row must fill."""
        codes, names = cells.factorize(self.frame[name])
        if codes.min() < 0:
            raise InputError(f"{self.where(codes.argmin())}: column {name!r} is empty. Fill it in, or delete the row.")
        return codes, names


def from_frame(frame: pd.DataFrame | pd.Series, options: ReadOptions, source: str = "the frame") -> Table:
    """A pandas object as a table. An index that means something becomes columns."""
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("value" if frame.name is None else frame.name)
    index, columns = frame.index, frame.columns
    if isinstance(frame.columns, pd.MultiIndex):
        frame = frame.set_axis(["_".join(map(str, parts)) for parts in frame.columns], axis=1)
    if index.nlevels == 2 and not any(index.names):
        frame = frame.rename_axis(["id", "time"])
    if any(name in frame.columns for name in frame.index.names) or index.equals(pd.RangeIndex(len(index)).rename(None)):
        frame = frame.reset_index(drop=index.name is None or index.name in frame.columns)
    else:
        frame = frame.reset_index(names=[name or "" for name in frame.index.names])
    dates = index if isinstance(index, pd.DatetimeIndex) and index.name not in columns else None
    return Table(source, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), options, options.decimal, dates=dates)
