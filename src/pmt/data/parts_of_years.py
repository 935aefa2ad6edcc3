"""Months, quarters, weeks and days that are given with their year, as the dates that they start on."""

import re

import numpy as np
import pandas as pd

from pmt.data import cells

PARTS = {"day": 366, "week": 53, "quarter": 4}  # and the most of each in a year
_LETTERS = {"Q": "quarter", "W": "week", "CW": "week", "KW": "week"}
_PART, _YEAR = r"(?P<letter>Q|[CK]?W) ?(?P<number>\d{1,2})", r"(?P<year>[12]\d{3})"


def dates_in_years(years: np.ndarray, numbers: np.ndarray, part: str) -> pd.DatetimeIndex:
    """NaT where a year has no such part. Weeks are ISO's: they start on Monday, and the first holds 4 January."""
    numbers = np.where((numbers >= 1) & (numbers <= PARTS[part]), numbers, np.nan)
    start = {"year": years, "month": 3 * numbers - 2 if part == "quarter" else 1, "day": 4 if part == "week" else 1}
    first = pd.DatetimeIndex(pd.to_datetime(pd.DataFrame(start), errors="coerce"))
    days = {"day": numbers - 1, "week": 7 * (numbers - 1) - first.day_of_week, "quarter": 0}[part]
    return first + pd.to_timedelta(days, unit="D")


def numbered(column: pd.Series) -> np.ndarray:
    """The number in cells such as 3, Q3 and "Week 3"; NaN where there is none."""
    digits = cells.as_text(column).str.extract(r"^[^\d-]*(\d+)(?:\.0*)?$")[0]
    return digits.astype("Float64").to_numpy(float, na_value=np.nan)


def spelled_out(text: pd.Series) -> pd.Series:
    """Jan-24, 01/2024, Q1 2024 and 2024-W01 as full dates. Other text stays as it is."""
    if re.match(r"([A-Za-z]{3}-\d{2}|\d{1,2}[-/]\d{4})$", text.iloc[0]):
        spelling = "%b-%y" if text.iloc[0][0].isalpha() else "%m-%Y"
        months = pd.to_datetime(text.str.replace("/", "-"), format=spelling, errors="coerce")
        return cells.as_text(months.dt.strftime("%Y-%m-%d"))
    for pattern in (f"^{_YEAR}[ /-]?{_PART}$", f"^{_PART}[ /-]{_YEAR}$"):
        if first := re.match(pattern, text.iloc[0].upper()):
            found = text.str.upper().str.extract(pattern)
            dates = dates_in_years(numbered(found["year"]), numbered(found["number"]), _LETTERS[first["letter"]])
            return cells.as_text(pd.Series(dates.strftime("%Y-%m-%d"), text.index))
    return text
