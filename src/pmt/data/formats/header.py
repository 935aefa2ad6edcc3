"""Find the column names among the first rows of a table: below any title, above any row of units."""

import re
from collections import Counter
from dataclasses import dataclass

from pmt.data.cells import MISSING
from pmt.data.names import role_of
from pmt.errors import InputError

SAMPLE_ROWS = 120
_VALUE = re.compile(r"[-+−]?[.,]?\d[-+\d.,:/eETZ \u00a0]*(?:[AP]M)?")  # a number, a date or a time


def is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell))


@dataclass(frozen=True)
class Header:
    names: list[str]  # "1", "2", ... where the table has none
    found: bool
    skip: int  # rows above the data
    notes: list[str]


def find_header(rows: list[list[str]], stated: int | None) -> Header:
    """The header of a table that begins with `rows` (stripped text). `stated` is the user's --header."""
    filled = [row for row in rows if any(row)]
    body = filled[len(filled) // 2 :]
    width = max(map(len, body), default=0)
    padded = [row + [""] * (width - len(row)) for row in rows]
    if stated is not None and not 0 <= stated <= len(rows):
        raise InputError(f"--header is {stated}; expected a row from 1 to {len(rows)}, or 0 for none.")
    at = _header_row(padded, body, width) if stated is None else stated - 1
    if at < 0:
        return Header([str(column + 1) for column in range(max(map(len, rows), default=0))], False, 0, [])

    names, skip = rows[at], at + 1
    if len(names) == width - 1 and all(len(row) == width and row[-1] for row in body):
        names = ["", *names]  # R writes no name above its row names
    notes = [f"The column names are in row {skip}; the rows above are left out."] if any(map(any, rows[:at])) else []
    below = [cell for row in rows[skip : skip + 1] for cell in row if cell.lower() not in MISSING]
    if len(rows) > skip + 1 and _are_units(rows[skip], below, body):
        skip += 1
        notes.append(f"Row {skip} is read as units and left out.")
    return Header(names + [""] * (width - len(names)), True, skip, notes)


def _value_columns(body: list[list[str]], width: int) -> list[int]:
    counts = Counter(column for row in body[-12:] for column, cell in enumerate(row) if is_value(cell))
    return [column for column in range(width) if 2 * counts[column] > len(body[-12:])]


def _are_units(row: list[str], words: list[str], body: list[list[str]]) -> bool:
    over_values = [column for column in _value_columns(body, len(row)) if row[column] in words]
    like_data = any(len(other) > 0 and other is not row and row[0] and other[0] == row[0] for other in body)
    return len(row) > 1 and bool(over_values) and not like_data and not any(map(is_value, words))


def _header_row(rows: list[list[str]], body: list[list[str]], width: int) -> int:
    """The row above the data with the most words over columns of numbers, and the most usual names; or -1."""
    values = _value_columns(body, width)
    best, best_score = -1, 0
    for at, row in enumerate(rows):
        later = rows[at + 1 :]
        usual = sum(
            bool(cell and role_of(cell)) and not any(other[column : column + 1] == [cell] for other in later)
            for column, cell in enumerate(row)
        )
        cells = [row[column] for column in values]
        counted = _counts_up(cells) and not any(_counts_up([other[c] for c in values]) for other in later[:1])
        words = {cell for cell in cells if not is_value(cell) and cell.lower() not in MISSING}
        if any(cells) and not (words or usual or counted) and 2 * sum(map(bool, cells)) > len(cells):
            break  # the data has begun
        score = len(words) + usual + counted * len(cells)
        if not values and any(row):
            score += len(set(row) - {""})
        if score > best_score or (score and score == best_score and width == 1):
            best, best_score = at, score
    return best


def _counts_up(cells: list[str]) -> bool:
    """Whether cells are the column names 0, 1, 2, ... or 1, 2, 3, ..."""
    cells = cells[1:] if cells[:1] == [""] else cells
    return len(cells) > 1 and any(cells == [str(first + at) for at in range(len(cells))] for first in (0, 1))
