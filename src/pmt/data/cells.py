"""Cells as people type them, turned into numbers and names."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

TEXT = pd.StringDtype("pyarrow")
MISSING = ("", "na", "n/a", "nan", "-nan", "null", "none", "<na>", "?", "-", "--", "#n/a")

_EXPONENT = r"(?:[eE][-+]?\d+)?"
_GROUPED = r"[1-9]\d{0,2}(?:%s\d{3})+"
NUMBER = {
    ".": rf"[-+]?(?:(?:{_GROUPED % ','}|\d+)(?:\.\d*)?|\.\d+){_EXPONENT}",
    ",": rf"[-+]?(?:(?:{_GROUPED % '[.]'}|\d+)(?:,\d*)?|,\d+){_EXPONENT}",
}
_NUMBER_LIKE = r"[$€£(<>]?\s?[-+−]?\d[\d.,]*\s?\D{0,4}"  # also "12 kg" and "(3.5)", which must not pass for remarks


def as_text(column: pd.Series) -> pd.Series:
    """Stripped text, and "" for an empty cell."""
    return column.astype(TEXT).fillna("").str.strip()


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that the cells prove: `1,5` and `1,234.5` prove one, `1,234` does not."""
    votes = dict.fromkeys(NUMBER, 0)
    for cell in cells:
        marks = [mark for mark, pattern in NUMBER.items() if re.fullmatch(pattern, cell)]
        if len(marks) == 1:
            votes[marks[0]] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def parse_numbers(column: pd.Series, decimal: str | None, missing: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The column as floats, and the positions of the cells that are neither numbers nor missing.

    The column's own cells decide the decimal mark, and then `decimal`. Where neither does, `1,234` is no number.
    """
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(float, na_value=np.nan)
        return _without(values, missing), np.zeros(0, int)
    values = np.full(len(column), np.nan)
    if column.dtype == object:  # a spreadsheet's column holds numbers beside text
        typed = np.array([isinstance(cell, int | float | np.number) for cell in column], dtype=bool)
        values[typed] = column[typed].astype(float)
        column = column.mask(typed)
    text = as_text(column).str.lower()
    text = text.mask(text.isin([*MISSING, *(str(word).lower() for word in missing)]), "")
    text = text.str.replace("−", "-").str.replace("(\\d)[ '\u00a0\u202f](\\d{3})", r"\1\2", regex=True)
    text = text.mask(text == "true", "1").mask(text == "false", "0")
    mark = decimal_mark(text[text.str.contains("[.,]")].iloc[:200]) or decimal
    valid = text.str.fullmatch(f"(?:{NUMBER[mark or '.']}|[-+]?inf(?:inity)?)").to_numpy(bool)
    if mark is None:
        valid = valid & ~text.str.contains(",").to_numpy(bool)
    plain = text[valid].str.replace("." if mark == "," else ",", "").str.replace(",", ".")
    values[valid] = pa.array(plain).cast(pa.float64()).to_numpy()
    return _without(values, missing), np.flatnonzero(~valid & (text != "").to_numpy(bool))


def _without(values: np.ndarray, missing: list[str]) -> np.ndarray:
    sentinels = [float(word) for word in missing if re.fullmatch(r"[-+]?(?:inf|\d+\.?\d*(?:e[-+]?\d+)?)", str(word))]
    return np.where(np.isin(values, sentinels), np.nan, values) if sentinels else values


def some_text(column: pd.Series) -> pd.Series:
    """Some of the cells that are not missing, from all parts of the column, in lower case."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = pd.Series(column.cat.categories)
    for part in (column.iloc[:: len(column) // 500 + 1], column):
        text = as_text(part).str.lower()
        if len(text := text[~text.isin(MISSING)]):
            break
    return text.iloc[:: len(text) // 500 + 1]


def is_filled(column: pd.Series) -> bool:
    """Whether any cell holds something."""
    return bool(as_text(column.iloc[:100]).ne("").any() or as_text(column.drop_duplicates()).ne("").any())


def holds_numbers(column: pd.Series) -> bool:
    """Whether a column was meant to hold numbers, even if some of its cells are text."""
    if pd.api.types.is_numeric_dtype(column):
        return bool(column.iloc[:1000].notna().any() or column.notna().any())
    text = some_text(column)
    like = text.str.fullmatch(f"(?:{_NUMBER_LIKE}|{NUMBER['.']}|{NUMBER[',']}|true|false)")
    return bool(len(text)) and like.mean() >= 0.1


def name(cell: Any) -> str:
    """A label, id or column name as typed, less the spaces around it. A whole float loses its ".0"."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return unicodedata.normalize("NFC", str(cell)).strip()


def natural(text: str) -> tuple[list[Any], str]:
    """A sort key that puts 2 before 10."""
    parts = re.split(r"(\d{1,30})", text)
    return [int(part) if odd % 2 else part for odd, part in enumerate(parts)], text


def factorize(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """A code for each cell, -1 where it is empty, and the codes' names in natural order."""
    values = column.array if isinstance(column.dtype, pd.CategoricalDtype) else pd.Categorical(column)
    used = np.zeros(len(values.categories) + 1, bool)
    used[values.codes] = True
    found = [name(value) if wanted else "" for value, wanted in zip(values.categories.tolist(), used, strict=False)]
    names = sorted(set(found) - {""}, key=natural)
    code = {text: index for index, text in enumerate(names)}
    recode = np.array([code.get(text, -1) for text in [*found, ""]], dtype=np.min_scalar_type(-len(names) - 1))
    return recode[values.codes], np.array(names, dtype=object)


def names_of(column: pd.Series) -> np.ndarray:
    """Each cell's name, and None where it is empty."""
    codes, names = factorize(column)
    return np.append(names, np.array([None]))[codes]


def quoted(names: Iterable[Any], most: int = 8) -> str:
    """Some names, for a message."""
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(str(one)) for one in names[:most]) + rest


_FORMULA = re.compile(r"'*\s*[=+\-@]")


def defuse(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not re.fullmatch(NUMBER["."], text) else text


def undo_defuse(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
