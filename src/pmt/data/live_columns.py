"""Find the header and the columns of live rows, from the first row of data and the lines above it."""

import re
from dataclasses import dataclass, field, replace

import pandas as pd

from pmt.data import cells
from pmt.data.conforming import match_channels
from pmt.data.dataset import numbered
from pmt.data.formats.delimited import find_separator, split_lines, stated_separator
from pmt.data.formats.header import as_names, is_value
from pmt.data.live_ids import holds_ids
from pmt.data.names import role_of
from pmt.data.options import ReadOptions
from pmt.data.table import Table
from pmt.data.times import looks_dated
from pmt.errors import InputError

SOURCE = "standard input"
_NO_VALUE = re.compile(r"(?i)(?<![\w/#-])(?:-?nan|na|null|#?n/a)\b")


@dataclass(frozen=True)
class Columns:
    separator: str
    names: list[str]  # "1", "2", ... without a header
    has_header: bool
    fields: int  # that a row must have; a header may name more
    time: list[str] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)  # in the model's order
    ids: list[str] = field(default_factory=list)

    def table(self, rows: dict[int, str], options: ReadOptions) -> Table:
        fields, width = split_lines(list(rows.values()), self.separator), len(self.names)
        for number, row in zip(rows, fields, strict=False):
            if len(row) != width:
                if len(row) < self.fields or any(row[width:]):
                    raise InputError(f"{SOURCE}, row {number} has {len(row)} fields; expected {width}.")
                row[:] = (row + [""] * width)[:width]
        return Table(SOURCE, pd.DataFrame(fields, list(rows), self.names, cells.TEXT), options)

    def is_header(self, line: str) -> bool:
        """As stands at the top of each file that a logger begins."""
        line = line.lstrip("\ufeff")
        if not self.has_header or self.channels[0] not in line or is_value(self.channels[0]):
            return False
        return set(self.channels) <= set(as_names(split_lines([line], self.separator)[0], self.fields))

    def with_roles(self, line: str, wanted: list[str], options: ReadOptions) -> "Columns":
        table = self.table({0: line}, options)
        others = [name for name in self.names if not (self.has_header and _named([name], wanted))]
        timed = [name for name in others if role_of(name) in ("date", "time") or _is_moment(table.frame[name])]
        time = sorted(timed, key=lambda name: (role_of(name) is None, role_of(name) != "date"))[:2]
        time = time if role_of(time[0] if time else "") == "date" else time[:1]
        time = time[1:] if time[1:] and _is_moment(table.frame[time[1]]) else time  # it has the date too
        if options.time is not None:
            time = [] if options.time == "none" else [table.find(options.time, "time")]
        stated = [table.find(name, "channels") for names in options.channels or [] for name in names.split(",")]
        spare = [name for name in others if role_of(name) in ("index", "counter", "id", "label")]
        found = stated or [name for name in self.names if name not in (*timed, *time, *spare)]
        if not self.has_header and len(found) > len(wanted):
            found = found[:-1] if line.rstrip().endswith(self.separator) else found
            if len(found) > len(wanted):
                raise InputError(
                    f"{SOURCE} has no header, and {len(found)} columns for the model's {len(wanted)} channels. Give it "
                    "one, or number the columns from 1 in --time or --channels."
                )
        picks = match_channels(SOURCE, found if self.has_header else numbered(len(found)), wanted)
        channels = [found[at] for at in picks]
        ids = [name for name in others if name not in channels and holds_ids(name) and not stated]
        return replace(self, time=time, channels=channels, ids=ids)


def columns_of(
    above: list[str], line: str, wanted: list[str], options: ReadOptions, earlier: Columns | None
) -> Columns | None:
    """The columns, still without their roles, if `line` is the first row of data. Rows without a header go on
    under that of an `earlier` input."""
    filled = _NO_VALUE.sub("0", line)
    lines = [*above[-1:] * (len(wanted) == 1), filled, filled]
    separator = stated_separator(options) or find_separator(lines, options.decimal)
    first, values = split_lines([line, filled], separator)
    used = len(_trimmed(first))
    rows = [as_names(row, len(first)) for row in split_lines(above, separator)]
    rows = [["", *row] if len(row) == used - 1 and _named(row, wanted) == len(wanted) else row for row in rows]
    headers = [row for row in rows if used <= len(row) and (len(row) <= len(first) or _named(row, wanted))]
    header = max(headers, key=lambda row: (_named(row, wanted), len(_trimmed(row))), default=[])
    missing = (*cells.MISSING, *(str(word).lower() for word in options.missing or []))
    enough = sum(is_value(cell) or cell.lower() in missing for cell in values) >= len(wanted)
    if not any(map(is_value, values)) or not (enough or _named(header, wanted) == len(wanted)):
        return None
    if header:
        names = [name or f"Unnamed: {at}" for at, name in enumerate(header)]
        return Columns(separator, names, True, min(len(names), len(first)))
    if set(wanted) <= set(first):
        return None
    _refuse_other_order(above, wanted)
    if earlier and earlier.has_header and earlier.fields <= len(first) and used <= len(earlier.names):
        return earlier
    return Columns(separator, [str(at + 1) for at in range(len(first))], False, len(first))


def _refuse_other_order(above: list[str], wanted: list[str]) -> None:
    """Channels are about to be taken by position, which a header that does not fit the rows may contradict."""
    for line in above if wanted != numbered(len(wanted)) else ():
        found = [re.search(rf"(?<!\w){re.escape(name)}(?!\w)", line, re.IGNORECASE) for name in wanted]
        places = [match.start() for match in found if match]
        if places != sorted(places):
            raise InputError(
                f"{SOURCE} names the channels in {line[:80]!r}, which does not fit the rows below it. Give the header "
                "their separator, and a name for each field."
            )


def _named(row: list[str], wanted: list[str]) -> int:
    """How many of the model's channels a row names."""
    return len({cell.casefold() for cell in row} & {name.casefold() for name in wanted})


def _is_moment(column: pd.Series) -> bool:
    """With a time of day, since one row cannot tell a bare date from a version or a day of calibration."""
    return ":" in column.iloc[0] and looks_dated(column)


def _trimmed(row: list[str]) -> list[str]:
    return row[: max((at for at, cell in enumerate(row, 1) if cell), default=0)]
