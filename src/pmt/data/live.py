"""Delimited rows from a pipe, as chunks of samples, each as soon as its rows have arrived."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from typing import Any

import numpy as np
import pandas as pd

from pmt.data import cells
from pmt.data.conforming import match_channels
from pmt.data.dataset import numbered
from pmt.data.formats.delimited import find_separator, split_lines, stated_separator
from pmt.data.formats.header import is_value
from pmt.data.live_clock import LiveClock, WrongRate
from pmt.data.names import plain, role_of
from pmt.data.options import ReadOptions
from pmt.data.table import Table
from pmt.data.times import looks_dated
from pmt.errors import InputError

SOURCE = "standard input"
_MAX_LINE = 1 << 20
_MAX_ABOVE = 50  # rows before the data
_MOST_IDS = 1000  # that are remembered


@dataclass(frozen=True)
class Chunk:
    values: np.ndarray  # (channels, samples), with gaps in time as NaN
    places: np.ndarray  # the sample of the chunk that each row became
    times: list[str]  # each row's time as it was written; empty without a time column


class LiveReader:
    """`channels` are the model's names, and `schema` gives its rate. Rows must arrive in the order of time."""

    def __init__(self, channels: list[str], schema: dict[str, Any] | None, options: ReadOptions) -> None:
        self.wanted, self.schema, self.options = channels, schema or {"step": None}, options
        self.names: list[str] = []
        self.mismatch: InputError | None = None
        self.recent: dict[str, list[str]] = {}  # each id column's latest values

    def chunks(self, pipe: BufferedIOBase) -> Iterator[Chunk]:
        row, above = 0, list[str]()
        for lines in _arrived(pipe, self.options.encoding or "utf-8-sig"):
            rows = {row + i: line for i, line in enumerate(lines, 1) if line.strip(" \t\r,;")}
            row += len(lines)
            while rows and not self.names:
                number, line = next(iter(rows.items()))
                if not self._start(above, line):
                    above.append(rows.pop(number))
                    if len(above) > _MAX_ABOVE:
                        raise self._no_data(above)
            yield from self._parsed(rows)
        if above and not self.names:
            raise self._no_data(above)

    def _no_data(self, above: list[str]) -> InputError:
        return self.mismatch or InputError(
            f"{SOURCE} has no row with {len(self.wanted)} numbers, one for each of the model's channels, among its "
            f"first {len(above)}; the last is {above[-1][:80]!r}."
        )

    def _start(self, above: list[str], line: str) -> bool:
        """Settle the columns if `line` is the first row of data."""
        stated, named = stated_separator(self.options), bool(above) and len(self.wanted) == 1
        self.separator = stated or find_separator([*above[-1:] * named, line, line], self.options.decimal)
        (first,) = split_lines([line], self.separator)
        headers = [row for row in split_lines(above, self.separator) if len(_trimmed(first)) <= len(row) <= len(first)]
        header = max(headers, key=lambda row: (self._named(row), len(_trimmed(row))), default=numbered(len(first)))
        missing = (*cells.MISSING, *(str(word).lower() for word in self.options.missing or []))
        enough = sum(is_value(cell) or cell.lower() in missing for cell in first) >= len(self.wanted)
        if not any(map(is_value, first)) or not (enough or (headers and self._named(header) == len(self.wanted))):
            return False
        if not headers and set(self.wanted) <= set(first):
            return False
        self.names = [name or f"Unnamed: {at}" for at, name in enumerate(header if headers else numbered(len(first)))]
        try:
            self._find_columns(self._table({0: line}))
        except InputError as error:
            if is_value(first[0]):
                raise
            self.names, self.mismatch = [], self.mismatch or error  # perhaps only a title with numbers in it
        return bool(self.names)

    def _named(self, row: list[str]) -> int:
        """How many of the model's channels a row names."""
        return len({cell.casefold() for cell in row} & {name.casefold() for name in self.wanted})

    def _find_columns(self, table: Table) -> None:
        others = [name for name in self.names if not self._named([name])]
        timed = [name for name in others if role_of(name) in ("date", "time") or _is_moment(table.frame[name])]
        self.time = sorted(timed, key=lambda name: (role_of(name) is None, role_of(name) != "date"))[:2]
        self.time = self.time if role_of(self.time[0] if self.time else "") == "date" else self.time[:1]
        if self.options.time is not None:
            self.time = [] if self.options.time == "none" else [table.find(self.options.time, "time")]
        self.clock = LiveClock(self.time, self.schema) if self.time and self.schema["step"] else None
        stated = [table.find(name, "channels") for names in self.options.channels or [] for name in names.split(",")]
        spare = [name for name in others if role_of(name) in ("index", "counter", "id", "label")]
        found = stated or [name for name in self.names if name not in (*timed, *self.time, *spare)]
        self.channels = [found[at] for at in match_channels(SOURCE, found, self.wanted)]
        unread = [name for name in others if name not in self.channels]
        keys = [name for name in unread if plain(name) == "id" or role_of(name) == "group"]
        self.recent = {name: [] for name in keys if not (stated or self.clock)}  # a clock would show them itself

    def _table(self, rows: dict[int, str]) -> Table:
        fields = split_lines(list(rows.values()), self.separator)
        for number, row in zip(rows, fields, strict=False):
            if len(row) > len(self.names):
                del row[max(len(self.names), len(_trimmed(row))) :]
            if len(row) != len(self.names):
                raise InputError(f"{SOURCE}, row {number} has {len(row)} fields; expected {len(self.names)}.")
        decimal = self.options.decimal or ("," if self.separator == ";" and "," in "".join(rows.values()) else None)
        return Table(SOURCE, pd.DataFrame(fields, list(rows), self.names, cells.TEXT), self.options, decimal)

    def _parsed(self, rows: dict[int, str]) -> Iterator[Chunk]:
        """The rows before a bad one are still answered."""
        if not rows:
            return
        try:
            chunk = self._chunk(self._table(rows))
        except WrongRate:
            raise
        except InputError:
            if len(rows) == 1:
                raise
            items = list(rows.items())
            yield from self._parsed(dict(items[: len(items) // 2]))
            yield from self._parsed(dict(items[len(items) // 2 :]))
        else:
            yield chunk

    def _chunk(self, table: Table) -> Chunk:
        values = np.stack([table.numbers(name) for name in self.channels])
        recent = {name: _with_ids(table, name, before) for name, before in self.recent.items()}
        places = self.clock.places(table) if self.clock else np.arange(values.shape[1])
        self.recent = recent
        spread = np.full((len(values), places[-1] + 1), np.nan)
        spread[:, places] = values
        return Chunk(
            spread, places, [" ".join(parts) for parts in zip(*(table.frame[n] for n in self.time), strict=True)]
        )


def _is_moment(column: pd.Series) -> bool:
    """With a time of day, since one row cannot tell a bare date from a version or a day of calibration."""
    return ":" in column.iloc[0] and looks_dated(column)


def _trimmed(row: list[str]) -> list[str]:
    return row[: max((at for at, cell in enumerate(row, 1) if cell), default=0)]


def _with_ids(table: Table, name: str, before: list[str]) -> list[str]:
    """The latest ids after these rows. One series may follow another, but not take turns with it."""
    ids, column = dict.fromkeys(before), table.frame[name].to_numpy()
    for at in np.flatnonzero(column != np.append(before[-1:] or [""], column[:-1])):
        if column[at] in ids and column[at] != next(reversed(ids)):
            raise InputError(
                f"{table.where(at)}: {name} {column[at]!r} comes back after another; expected one series at a time. "
                "Start a stream for each, or list the channels in --channels to take the rows as one series."
            )
        ids |= {column[at]: None} if column[at] else {}
    return list(ids)[-_MOST_IDS:]


def _arrived(pipe: BufferedIOBase, encoding: str) -> Iterator[list[str]]:
    """The whole lines that each read brings, without waiting for more."""
    rest = ""
    try:
        for text in codecs.iterdecode(iter(lambda: pipe.read1(1 << 20), b""), encoding):
            *lines, rest = re.split(r"\r\n?|\n", rest + text)
            if len(rest) > _MAX_LINE:
                raise InputError(f"{SOURCE} has a line of over {_MAX_LINE:,} characters; expected one row a sample.")
            yield lines
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{SOURCE} is not {encoding} text ({error}). Name its encoding with --encoding.") from None
    yield [rest]
