"""Excel and OpenDocument workbooks."""

from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from pmt.data import cells
from pmt.data.formats.header import SAMPLE_ROWS, find_header, is_value
from pmt.data.names import role_of
from pmt.data.options import ReadOptions
from pmt.data.table import Table
from pmt.errors import InputError

Sheets = dict[str, list[list[Any]]]

_FEW_VALUES, _LARGER = 40, 10  # a sheet of settings or a legend has so few, and the data so many times more


def read_workbook(path: Path, options: ReadOptions, of_labels: bool = False) -> Table:
    """Read the sheet that --sheet names, or the only one that holds data, or labels."""
    book = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")
    wanted = [name for name in book if options.sheet is None or name.casefold() == options.sheet.casefold()]
    sheets = {name: book[name].to_numpy().tolist() for name in wanted if book[name].size}
    chosen = list(sheets) if len(sheets) < 2 else _with_labels(sheets) if of_labels else _with_data(sheets)
    if len(chosen) != 1:
        advice = "labels. Name that sheet 'labels'" if of_labels else "data. Choose it with --sheet"
        raise InputError(f"{path.name} has the sheets {cells.quoted(book)}; expected one with {advice}.")
    rows = sheets[chosen[0]]
    header = find_header(_as_text(rows[: SAMPLE_ROWS + (options.header or 0)]), options.header)
    kept = {
        number: [None if cell == "" else cell for cell in row]
        for number, row in enumerate(rows[header.skip :], header.skip + 1)
        if any(str(cell).strip() for cell in row)
    }
    frame = pd.DataFrame(list(kept.values()), index=list(kept), columns=header.names).infer_objects()
    notes = [f"Of the sheets of {path.name}, {chosen[0]!r} is read."] * (len(sheets) > 1)
    return Table(path.name, frame, options, options.decimal, header.found, notes + header.notes)


def _with_data(sheets: Sheets) -> list[str]:
    """By their numbers. A log of events has only dates."""
    counts = {
        name: sum(is_value(cells.name(c)) for row in rows[:SAMPLE_ROWS] for c in row if not isinstance(c, date))
        for name, rows in sheets.items()
    }
    counts = {name: count for name, count in counts.items() if count > 1 and role_of(name) != "label"} or counts
    least = max(1, min(_FEW_VALUES, max(counts.values()) // _LARGER))
    return [name for name, count in counts.items() if count > least]


def _with_labels(sheets: Sheets) -> list[str]:
    """By the sheets' names, or else by their columns'. A label file need hold no number, and a legend has no ids."""

    def signs(name: str) -> tuple[bool, ...]:
        roles = set(map(role_of, find_header(_as_text(sheets[name][:SAMPLE_ROWS]), None).names))
        return role_of(name) == "label", bool(roles & {"label", "outcome"}), bool(roles & {"id", "key"})

    found = {name: signs(name) for name in sheets}
    return [name for name in sheets if found[name] == max(found.values())]


def _as_text(rows: list[list[Any]]) -> list[list[str]]:
    return [[cells.name(cell) for cell in row] for row in rows]
