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
from pmt.data.grid import ticks_of
from pmt.data.names import role_of
from pmt.data.options import ReadOptions
from pmt.data.table import Table
from pmt.data.timeline import describe_rate
from pmt.data.times import read_times
from pmt.errors import InputError

SOURCE = "standard input"
MAX_GAP = 1_000_000  # samples
_MAX_LINE = 1 << 20
_MAX_ABOVE = 50  # rows before the data
_RATE_ROWS = 8  # steps that must be seen before the rate is judged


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
        self.last_tick: Any = None
        self.first_moves: list[float] = []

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
        return InputError(
            f"{SOURCE} has no row with {len(self.wanted)} numbers, one for each of the model's channels, among its "
            f"first {len(above)}; the last is {above[-1][:80]!r}."
        )

    def _start(self, above: list[str], line: str) -> bool:
        """Settle the columns if `line` is the first row of data. The header is the first row above it as wide."""
        stated, named = stated_separator(self.options), bool(above) and len(self.wanted) == 1
        self.separator = stated or find_separator([*above[-1:] * named, line, line], self.options.decimal)
        (first,) = split_lines([line], self.separator)
        if sum(is_value(cell) or cell.lower() in cells.MISSING for cell in first) < len(self.wanted):
            return False
        headers = [row for row in split_lines(above, self.separator) if len(row) == len(first)]
        if not any(map(is_value, first)) or (not headers and set(self.wanted) <= set(first)):
            return False
        header = max(headers, key=lambda row: len(set(row) & set(self.wanted)), default=numbered(len(first)))
        self.names = [name or f"Unnamed: {at}" for at, name in enumerate(header)]
        table = self._table({0: line})
        timed = [name for name in self.names if role_of(name) in ("date", "time") and name not in self.wanted]
        self.time = sorted(timed, key=lambda name: role_of(name) != "date")[:2]
        if self.options.time is not None:
            self.time = [] if self.options.time == "none" else [table.find(self.options.time, "time")]
        stated_channels = [table.find(n, "channels") for names in self.options.channels or [] for n in names.split(",")]
        spare = ("index", "counter", "id", "label")
        found = [n for n in self.names if n in self.wanted or (n not in timed + self.time and role_of(n) not in spare)]
        found = stated_channels or found
        self.channels = [found[at] for at in match_channels(SOURCE, found, self.wanted)]
        return True

    def _table(self, rows: dict[int, str]) -> Table:
        fields = split_lines(list(rows.values()), self.separator)
        for number, row in zip(rows, fields, strict=False):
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
        except _WrongRate:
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
        places = self._places(table) if self.time and self.schema["step"] else np.arange(values.shape[1])
        spread = np.full((len(values), places[-1] + 1), np.nan)
        spread[:, places] = values
        return Chunk(
            spread, places, [" ".join(parts) for parts in zip(*(table.frame[n] for n in self.time), strict=True)]
        )

    def _places(self, table: Table) -> np.ndarray:
        times, unit = read_times(table, self.time)
        ticks, scale = ticks_of(times)
        step = 1 / (self.schema["rate"] * unit) if unit and self.schema["rate"] else self.schema["step"]
        clock = ticks * scale
        moves = np.diff(clock, prepend=clock[0] - step if self.last_tick is None else self.last_tick) / step
        seen = (self.first_moves + moves[self.last_tick is None :].tolist())[:_RATE_ROWS]
        if len(seen) == _RATE_ROWS and np.median(seen) > 0 and not 0.9 < np.median(seen) < 1.1:
            raise _WrongRate(
                f"The rows of {SOURCE} are {np.median(seen):.3g} times as far apart as the model's, which has "
                f"{describe_rate(self.schema['rate'], self.schema['step'])}. Send that rate, or pass --time none."
            )
        places = np.cumsum(np.rint(moves).clip(1, MAX_GAP + 1).astype(int)) - 1
        if (odd := (moves <= 0) | (places - np.arange(len(places)) >= MAX_GAP)).any():
            raise InputError(
                f"{table.where(odd.argmax())}: the time moves by {moves[odd.argmax()]:.3g} samples; expected a step "
                f"forward of less than {MAX_GAP:,}. Pass --time none to take the rows as they come."
            )
        self.last_tick, self.first_moves = clock[-1], seen
        return places


class _WrongRate(InputError):
    """A fault of all the rows, not of one."""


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
