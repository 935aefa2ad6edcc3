"""Find the column names among the first rows of a table: below any title, above any row of units."""

import re
from collections import Counter
from dataclasses import dataclass

from pmt.data.cells import MISSING
from pmt.data.names import role_of
from pmt.errors import InputError

SAMPLE_ROWS = 120
_VALUE = re.compile(r"[-+−]?[.,]?\d[-+\d.,:/eETZ \u00a0]*(?:[AP]M)?")  # a number, a date or a time
_OWN_NAME = ("time", "date", "id", "key", "group", "label", "outcome", "split")
_DATED = re.compile(r"\d[-/:]\d|\d\.\d\d?\.\d")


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
    if stated is not None and not 0 <= stated <= len(rows):
        raise InputError(f"--header is {stated}; expected a row from 1 to {len(rows)}, or 0 for none.")
    filled = [row for row in rows if any(row)]
    body = filled[len(filled) // 2 :][-12:]
    width = max(map(len, body), default=0)
    padded = [row + [""] * (width - len(row)) for row in rows]
    counts = Counter(column for row in body for column, cell in enumerate(row) if is_value(cell))
    blanks = Counter(column for row in body for column, cell in enumerate(row) if cell.lower() in MISSING)
    values = [column for column in range(width) if 2 * counts[column] > len(body) - blanks[column]]
    at = _header_row(padded, values, body) if stated is None else stated - 1
    if at < 0:
        start = next((at for at, row in enumerate(padded) if any(is_value(row[column]) for column in values)), 0)
        start = start if stated is None and len(values) > 1 else 0
        notes = [f"The data begins in row {start + 1}; the rows above are left out."] * any(map(any, rows[:start]))
        return Header(
            [str(column + 1) for column in range(max(map(len, rows[start:]), default=0))], False, start, notes
        )

    names, skip = as_names(rows[at], width), at + 1
    width = min(map(len, body), default=0)  # a single longer row is a fault, and not a column without a name
    if len(names) == width - 1 and any(row[width - 1] for row in body):
        names = ["", *names]  # R writes no name above its row names
    notes = [f"The column names are in row {skip}; the rows above are left out."] * any(map(any, rows[:at]))
    if at and stated is None and _spans(padded[at - 1], padded[at], values) and _needs(padded[at], padded[at - 1]):
        names, notes = _joined(padded[at - 1], padded[at]), [f"The column names are in rows {at} and {skip}."]
    if len(rows) > skip + 1 and _are_units(padded[skip], values, padded[skip + 1 :]):
        spans = len(names) == len(padded[skip]) and _spans(names, padded[skip], values)
        if spans and not _needs(joined := _joined(names, padded[skip]), [""] * len(names)):
            names, notes = joined, [f"The column names are in rows {skip} and {skip + 1}."]
        else:
            notes.append(f"Row {skip + 1} is read as units and left out.")
        skip += 1
    return Header(names + [""] * (width - len(names)), True, skip, notes)


def as_names(row: list[str], width: int) -> list[str]:
    """A header over `width` columns, less the mark that numpy.savetxt puts before it."""
    if not (row and re.match(r"#( |$)", row[0])):
        return row
    return row[1:] if row[0] == "#" and len(row) > width else [row[0][1:].strip() or "#", *row[1:]]


def _spans(upper: list[str], lower: list[str], values: list[int]) -> bool:
    """Whether a name in the upper row stands over several columns of numbers, as a merged cell does."""
    pairs = [(column - 1, column) for column in values if column - 1 in values]
    return any(upper[left] and not upper[right] and lower[left] and lower[right] for left, right in pairs)


def _needs(lower: list[str], upper: list[str]) -> bool:
    """Whether a row of names repeats one, or lacks one that the row above has. Over a saved index stands a title."""
    if not role_of(upper[0]) and (sum(map(bool, upper)) < 3 or any(map(is_value, upper))):
        upper = ["", *upper[1:]]
    names = [name for name, above in zip(lower, upper, strict=False) if name or above]
    return len(set(names) - {""}) < len(names)


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """Each upper name goes on over the empty cells to its right. Over a single column, it is enough.
    A time, id or label below it keeps its own name."""
    names, over = [], ""
    for own, beside, below in zip(upper, [*upper[1:], "end"], lower, strict=False):
        over = own or over
        alone = lower.count(below) == 1 and below.lower() not in ("t", "target")  # a temperature, and its setpoint
        if alone and role_of(below) in _OWN_NAME and role_of(own) not in _OWN_NAME:
            names.append(below)
        else:
            names.append(own if own and (beside or not below) else f"{over} {below}".strip() if below else "")
    return names


def _words(row: list[str], values: list[int]) -> list[str]:
    """The text that a row has in the columns of numbers."""
    return [row[column] for column in values if not is_value(row[column]) and row[column].lower() not in MISSING]


def _are_units(row: list[str], values: list[int], later: list[list[str]]) -> bool:
    has_year = re.search(r"\b[12]\d{3}\b", row[0])  # as in Jan 2024
    like_data = any(map(is_value, row)) or has_year or (row[0] and any(other[0] == row[0] for other in later))
    marked = any(row[column] == "-" or row[column].startswith("[") for column in values)
    return not like_data and (marked or (len(row) > 1 and bool(_words(row, values))))


def _header_row(rows: list[list[str]], values: list[int], body: list[list[str]]) -> int:
    """The row above the data with the most names over columns of numbers, and the most usual names; or -1."""
    width = max((sum(map(bool, row)) for row in body), default=0)
    undated = [column for column in values if not any(column < len(row) and _DATED.search(row[column]) for row in body)]
    best, best_score, named = -1, 0, False
    for at, row in enumerate(rows):
        if 2 * sum(map(bool, row)) <= width and row[:1] != [""] and not any(is_value(row[c]) for c in values):
            continue  # a title
        usual = sum(
            bool(cell and role_of(cell)) and not any(other[column : column + 1] == [cell] for other in rows[at + 1 :])
            for column, cell in enumerate(row)
        )
        numbers = [row[column] for column in values if is_value(row[column])]
        below = [other[column] for other in rows[at + 1 : at + 2] for column in values]
        counted = len(numbers) * (_counts_up(numbers) and (usual > 0 or not (named or _counts_up(below))))
        names = len(set(_words(row, values))) + sum(bool(_DATED.search(row[column])) for column in undated) + counted
        if not usual and len(numbers) > 2 * names and 2 * len(numbers) > len(values):
            break  # the data has begun
        score = usual + (names if values else sum(cell != "" and not is_value(cell) for cell in row))
        if score > best_score or (score and score == best_score and width == 1):
            best, best_score, named = at, score, usual > 0 and len(numbers) > 2
    return best


def _counts_up(cells: list[str]) -> bool:
    """Whether cells are column names such as 0, 1, 2, ... or 2019, 2020, 2021, ..."""
    if len(cells) < 2 or cells[0] not in ("0", "1", *map(str, range(1900, 2100))):
        return False
    return cells == [str(int(cells[0]) + at) for at in range(len(cells))]
