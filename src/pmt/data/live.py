"""Delimited rows from a pipe, as chunks of samples, each as soon as its rows have arrived."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from pmt.data import cells
from pmt.data.formats.header import is_value
from pmt.data.live_clock import LiveClock, WrongRate
from pmt.data.live_columns import SOURCE, Columns, columns_of
from pmt.data.live_ids import LiveIds
from pmt.data.options import ReadOptions
from pmt.data.table import Table
from pmt.errors import InputError

_MAX_LINE = 1 << 20
_MAX_ABOVE = 50  # rows before the data
_POINT_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")


@dataclass(frozen=True)
class Chunk:
    values: np.ndarray  # (channels, samples), with gaps in time as NaN
    places: np.ndarray  # the sample of the chunk that each row became
    times: list[str]  # each row's time as it was written; empty without a time column
    ids: list[str]  # likewise its id
    is_new: bool  # whether the series before it has ended


@dataclass(frozen=True)
class Learned:
    """What the rows so far say about the next."""

    columns: Columns | None
    clock: LiveClock
    ids: LiveIds
    decimal: str | None = None  # once a cell has proved it
    guessed: str | None = None  # a cell such as 1.234 that was read before that


class LiveReader:
    """`channels` are the model's names, and `schema` gives its rate. Rows must arrive in the order of time.
    They go on from an earlier reader's if its `state` is given."""

    def __init__(
        self,
        channels: list[str],
        schema: dict[str, Any] | None,
        options: ReadOptions,
        state: dict[str, Any] | None = None,
    ) -> None:
        self.wanted, self.schema, self.options = channels, schema or {"step": None}, options
        self.known = Learned(None, LiveClock(), LiveIds())
        if state and state["columns"]:
            clock = replace(LiveClock(**state["clock"]), first_moves=[], ahead=0.0)  # the rate is judged anew
            parts = (Columns(**state["columns"]), clock, LiveIds(**state["ids"]))
            self.known = Learned(*parts, state["decimal"], state["guessed"])
        self.paused = bool(self.known.clock.last)
        self.mismatch: InputError | None = None

    def state(self) -> dict[str, Any]:
        return asdict(self.known)

    def chunks(self, reads: Iterable[bytes], is_part: bool = False) -> Iterator[Chunk]:
        """`is_part` says that the rows will go on in a later input."""
        row, above, columns = 0, list[str](), None
        for lines in _arrived(reads, self.options.encoding or "utf-8-sig", is_part):
            rows = {row + i: line for i, line in enumerate(lines, 1) if line.strip(" \t\r,;")}
            row += len(lines)
            while rows and not columns:
                number, line = next(iter(rows.items()))
                if not (columns := self._start(above, line)):
                    above.append(rows.pop(number))
                    if len(above) > _MAX_ABOVE:
                        raise self._no_data(above)
            if columns:
                yield from self._parsed(columns, [item for item in rows.items() if not columns.is_header(item[1])])
        if above and not columns:
            raise self._no_data(above)

    def _no_data(self, above: list[str]) -> InputError:
        return self.mismatch or InputError(
            f"{SOURCE} has no row with {len(self.wanted)} numbers, one for each of the model's channels, among its "
            f"first {len(above)}; the last is {above[-1][:80]!r}."
        )

    def _start(self, above: list[str], line: str) -> Columns | None:
        """The columns, if `line` is the first row of data."""
        if not (columns := columns_of(above, line, self.wanted, self.options, self.known.columns)):
            return None
        try:
            return columns.with_roles(line, self.wanted, self.options)
        except InputError as error:
            if is_value(line.strip().split(columns.separator)[0].strip(' "')):
                raise
            self.mismatch = self.mismatch or error  # perhaps only a title with numbers in it
        return None

    def _parsed(self, columns: Columns, rows: list[tuple[int, str]]) -> Iterator[Chunk]:
        """A chunk for each series. The rows before a bad one are still answered."""
        if not rows:
            return
        try:
            table = columns.table(dict(rows), self.options)
            ids, firsts = self.known.ids.after(table, columns.ids)
            if firsts and self._is_timed(columns):  # while time runs on, it is one recording
                breaks = self.known.clock.breaks(table, columns.time, self.schema)
                firsts = [at for at in firsts if breaks[at]]
            cuts = [at for at in firsts if at]
            chunk = None if cuts else self._chunk(columns, table, ids, bool(firsts))
        except WrongRate:
            raise
        except InputError:
            if len(rows) == 1:
                raise
            chunk, cuts = None, [len(rows) // 2]
        if chunk:
            yield chunk
        for start, end in pairwise([0, *cuts, len(rows)] if cuts else []):
            yield from self._parsed(columns, rows[start:end])

    def _is_timed(self, columns: Columns) -> bool:
        return bool(columns.time and self.schema["step"])

    def _chunk(self, columns: Columns, table: Table, ids: LiveIds, is_new: bool) -> Chunk:
        """A refusal changes nothing."""
        table.decimal, guessed = self._decimal(columns, table)
        values = np.stack([table.numbers(name, optional=False) for name in columns.channels])
        clock, places = LiveClock(), np.arange(values.shape[1])
        if self._is_timed(columns):
            clock = clock if is_new else self.known.clock
            if self.paused and not is_new:
                fresh = clock.restarted(replace(table, frame=table.frame[:1]), columns.time, self.schema)
                clock, is_new = fresh or clock, fresh is not None
            clock, places = clock.after(table, columns.time, self.schema)
        self.known, self.paused = Learned(columns, clock, ids, table.decimal, guessed), False
        spread = np.full((len(values), places[-1] + 1), np.nan)
        spread[:, places] = values
        return Chunk(spread, places, _joined(table, columns.time, " "), _joined(table, columns.ids, "/"), is_new)

    def _decimal(self, columns: Columns, table: Table) -> tuple[str | None, str | None]:
        """The decimal mark, and the next `guessed`. A row may not show the mark, so the first that does settles it."""
        same = self.known.columns is not None and self.known.columns.separator == columns.separator
        if mark := self.options.decimal or (self.known.decimal if same else None):
            return mark, None
        some = table.frame[columns.channels][:200].to_numpy(object).ravel().tolist()
        mark = cells.decimal_mark(some) or ("," if columns.separator == ";" and "," in "".join(some) else None)
        if mark == "," and same and self.known.guessed:
            raise InputError(
                f"{table.where(0)} has a decimal comma, but {self.known.guessed!r} in an earlier row was read with a "
                "decimal point. Send the rows again with --decimal ','."
            )
        return mark, self.known.guessed or next(filter(_POINT_OR_THOUSANDS.fullmatch, some), None)


def _joined(table: Table, names: list[str], mark: str) -> list[str]:
    return [mark.join(parts) for parts in zip(*(table.frame[name].tolist() for name in names), strict=True)]


def _arrived(reads: Iterable[bytes], encoding: str, is_part: bool) -> Iterator[list[str]]:
    """The whole lines that each read brings, without waiting for more."""
    rest = ""
    try:
        for text in codecs.iterdecode(reads, encoding):
            *lines, rest = re.split(r"\r\n?|\n", rest + text)
            if len(rest) > _MAX_LINE:
                raise InputError(f"{SOURCE} has a line of over {_MAX_LINE:,} characters; expected one row a sample.")
            yield lines
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{SOURCE} is not {encoding} text ({error}). Name its encoding with --encoding.") from None
    if is_part and rest.strip():
        raise InputError(
            f"{SOURCE} ends in {rest[-80:]!r} without a line end, so that row may be cut off. The state holds the rows "
            "before it. Send it again, whole and with a line end."
        )
    yield [rest]
