"""Time columns, in the spellings that loggers and spreadsheets write, as dates or numbers."""

import re
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pmt.data import cells
from pmt.data.names import plain, role_of, time_unit
from pmt.data.parts_of_years import PARTS, dates_in_years, numbered, spelled_out
from pmt.data.table import Table
from pmt.data.zones import implied_zone, in_zone
from pmt.errors import InputError

SHORT_DATE = r"^(\d{1,2})([./-])(\d{1,2})[./-](\d{4}|\d{2})\b,?"
_CLOCK = r"\d{1,3}:\d{2}(?::\d{2})?(?:[.,]\d+)?(?: ?[AaPp][Mm])?"
_OFFSET = r"(:\d{2}(?:\.\d+)?) ?(?:Z|UTC|[-+]\d{2}(?::?\d{2})?)$"
_DATE = re.compile(r"\d{4}[-/.]\d{1,2}\b|\d{1,2}[./-]\d{1,2}[./-]\d{2}|.*\b[A-Za-z]{3,9}\b[ ,-]+.*\d{4}")


def looks_dated(column: pd.Series) -> bool:
    """Whether a column holds dates or durations, by its type or its first cells."""
    if column.dtype.kind in "Mm" or isinstance(column.dtype, pd.PeriodDtype):
        return True
    if pd.api.types.is_numeric_dtype(column):
        return False
    first = spelled_out(cells.as_text(column.iloc[:5]))
    return all(map(_DATE.match, first)) and bool(_to_dates(first, utc=True).notna().all())


def is_clock(column: pd.Series) -> bool:
    """Whether a column holds times of day, such as 10:30:00."""
    return column.dtype.kind == "O" and bool(cells.as_text(column.iloc[:5]).str.fullmatch(_CLOCK).mean() > 0.5)


def read_times(table: Table, names: list[str]) -> tuple[pd.Index, float | None]:
    """Each row's time as a date or a number, and the seconds in one unit of a number, where known.

    `names` is one column, a date and a time of day, a year and its quarter, week or day, or year, month and so on.
    """
    if len(names) == 1:
        times, unit = _one_column(table, names[0])
    elif "year" not in map(plain, names):
        days, clock = pd.DatetimeIndex(_one_column(table, names[0])[0]), table.frame[names[1]]
        seconds = _seconds(clock) if is_clock(clock) else 3600 * table.numbers(names[1])
        times, unit = days + pd.to_timedelta(seconds, unit="s").round("us"), 1.0
    elif len(names) == 2 and (part := plain(names[1])) in PARTS:
        times, unit = dates_in_years(table.numbers(names[0]), numbered(table.frame[names[1]]), part), 1.0
    else:
        parts = {"day": 1} | {plain(name): _date_part(table, name) for name in names}
        times, unit = pd.DatetimeIndex(pd.to_datetime(pd.DataFrame(parts), errors="coerce")), 1.0
    if times.hasnans:
        at = times.isna().argmax()
        cell = " ".join(cells.as_text(table.frame[name].iloc[[at]]).iloc[0] for name in names)
        raise InputError(
            f"{table.where(at)}: the time in {cells.quoted(names)} is {repr(cell) if cell else 'empty'}; expected a "
            "date or a number. Correct or delete the row, or name the time column with --time."
        )
    if table.options.timezone and isinstance(times, pd.DatetimeIndex):
        times = in_zone(times, table.options.timezone)
    return times, unit


def _date_part(table: Table, name: str) -> Any:
    if cells.holds_numbers(table.frame[name]):
        return table.numbers(name)
    return pd.to_datetime(cells.as_text(table.frame[name]).str[:3], format="%b", errors="coerce").dt.month.to_numpy()


def _one_column(table: Table, name: str) -> tuple[pd.Index, float | None]:
    column = table.frame[name]
    if table.dates is not None and name == table.names[0]:
        return table.dates, 1.0
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M":
        return pd.DatetimeIndex(column), 1.0
    if column.dtype.kind == "m":
        return pd.Index(column.dt.total_seconds()), 1.0
    if column.dtype.kind in "iu" and not column.hasnans:
        return from_numbers(column.to_numpy("int64"), name)
    if is_clock(column):
        seconds = _seconds(column)
        past_midnight = np.unwrap(seconds, period=86400)
        return pd.Index(past_midnight if (np.diff(past_midnight) >= 0).all() else seconds), 1.0
    if not looks_dated(column) and cells.holds_numbers(column.iloc[:1000]):
        return from_numbers(cells.parse_numbers(column, table.decimal, [])[0], name)
    return _from_text(cells.as_text(column), table, name), 1.0


def from_numbers(values: np.ndarray, name: str) -> tuple[pd.Index, float | None]:
    """Numbers, or the dates that they stand for: Unix time, 20240131, 202401, or a spreadsheet's day count."""
    low, high, unit = values.min(), values.max(), time_unit(name)
    for code, seconds in {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}.items():
        if low * seconds > 6e8 and high * seconds < 4e9 and unit in (None, seconds) and role_of(name) != "counter":
            if values.dtype.kind == "f":
                values, code = np.rint(values * (seconds * 1e6)).astype("int64"), "us"
            return pd.DatetimeIndex(values.astype(f"datetime64[{code}]")), 1.0
    dated = role_of(name) == "date" or "date" in plain(name)
    if dated or re.fullmatch("ds|day|(year_?)?(month|week)", plain(name)):
        for spelling, smallest in (("%Y%m%d", 1e7), ("%Y%m", 1e5)):
            if 18 * smallest / 10 < low and high < 22 * smallest / 10:
                if plain(name).endswith("week") and spelling == "%Y%m":
                    dates = dates_in_years(values // 100, values % 100, "week")
                else:
                    dates = pd.to_datetime(values.astype("int64").astype(str), format=spelling, errors="coerce")
                if dated or not dates.hasnans:
                    return dates, 1.0
        if dated and low > 1e4 and high < 8e4:
            days = pd.Timestamp("1899-12-30") + pd.to_timedelta(values, unit="D")
            whole = days.round("s")  # a day count keeps five to ten decimals
            return whole if whole.nunique() == days.nunique() else days.round("ms"), 1.0
    return pd.Index(np.where(np.isinf(values), np.nan, values) if np.isinf([low, high]).any() else values), unit


def _seconds(column: pd.Series) -> np.ndarray:
    """Seconds in 10:30, 10:30:05.5, 1:30 PM and 30:05.5 (minutes and seconds, as spreadsheets show them)."""
    text = cells.as_text(column).str.upper().str.replace(",", ".").str.replace(r"^(\d+:\d+\.)", r"0:\1", regex=True)
    parts = text.str.extract(r"^(\d+):(\d+)(?::(\d+\.?\d*))? ?([AP]M)?$")
    hours, minutes, seconds = (parts[at].astype("Float64").to_numpy(float, na_value=np.nan) for at in range(3))
    half = parts[3].fillna("").to_numpy(str)
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "PM"))
    return hours * 3600 + minutes * 60 + np.nan_to_num(seconds)


def _from_text(text: pd.Series, table: Table, name: str) -> pd.DatetimeIndex:
    text = spelled_out(text).str.replace(r"(:\d{2}),(\d)", r"\1.\2", regex=True)
    if text.str.contains(SHORT_DATE.replace("(", "(?:")).any():
        text = _year_first(text, table, name)
    if not re.search(_OFFSET, text.iloc[0]):
        return _to_dates(text, utc=True).tz_localize(None)
    instants = _to_dates(text, utc=True)
    wall = _to_dates(text.str.replace(_OFFSET, r"\1", regex=True), utc=False)
    if (wall - instants.tz_localize(None)).nunique() == 1:
        return instants.tz_convert(pd.Timestamp(text[instants.notna()].iloc[0]).tz)
    # The offset changes with daylight saving. Daily rows keep their local time of day, and others their spacing.
    if table.options.timezone or instants.hasnans:
        return instants
    if (wall - wall.normalize()).nunique() == 1:
        return wall
    zone = implied_zone(instants, wall) or "UTC"
    table.notes.append(f"The offset in {name!r} changes, so times are given in {zone}. --timezone names another zone.")
    return instants.tz_convert(zone)


def _to_dates(text: pd.Series, utc: bool) -> pd.DatetimeIndex:
    """Parse with the fastest parser that reads each cell; NaT where none does."""
    with suppress(pa.ArrowInvalid):
        if not re.search(r"\.\d{7}", text.iloc[0]):
            zone = "UTC" if re.search(_OFFSET, text.iloc[0]) else None
            dates = pd.DatetimeIndex(pa.array(text).cast(pa.timestamp("us", zone)).to_pandas())
            return dates.tz_localize("UTC") if utc and not zone else dates
    text = text.reset_index(drop=True).where(lambda cell: cell.str.contains(r"\d"))
    with warnings.catch_warnings(action="ignore"):  # pandas warns when it has to parse cell by cell
        parsed = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=utc)
        spelling: Any
        for spelling in (None, "mixed"):
            if parsed.isna().any():
                rest = pd.to_datetime(text[parsed.isna()], format=spelling, errors="coerce", utc=utc)
                parsed = rest.reindex(text.index) if parsed.isna().all() else parsed.fillna(rest)
    return pd.DatetimeIndex(parsed.where(parsed.dt.year > 1000))


def _year_first(text: pd.Series, table: Table, name: str) -> pd.Series:
    """Rewrite dates such as 31/01/2024 as 2024-01-31. One order serves the whole column."""
    days = pd.Series(text.str.replace(r"[ T].*", "", regex=True).unique())
    parts = days.str.extract(SHORT_DATE).dropna()
    first, second = parts[0].astype(int), parts[2].astype(int)
    order = table.options.date_order
    if order is None and not ((parts[1] == "-") & (parts[3].str.len() == 2)).any():
        if first.max() > 12 or (first == second).all():
            order = "dmy"
        elif second.max() > 12:
            order = "mdy"
        elif (parts[1] == ".").all():
            order = "dmy"
    if order is None:
        at = text.str.startswith(days[(first != second).idxmax()]).to_numpy(bool).argmax()
        raise InputError(
            f"{table.where(at)}: {text.iloc[at]!r} in column {name!r} could have the day or the month first, and no "
            "other row settles it. Pass --date-order dmy, mdy or ymd."
        )
    table.date_order = order
    text = text.str.replace(SHORT_DATE, {"dmy": r"\4-\3-\1", "mdy": r"\4-\1-\3", "ymd": r"\1-\3-\4"}[order], regex=True)
    text = text.str.replace(r"^([0-6]\d-)", r"20\1", regex=True).str.replace(r"^([7-9]\d-)", r"19\1", regex=True)
    return text.mask(text.str.contains(r"^\d{4}-(?:1[3-9]|[2-9]\d)-"), "")  # or a lenient parser would swap them back


def parse_duration(text: object, option: str) -> tuple[float, bool]:
    """A positive size, and whether it is in seconds (2s, 5min) rather than a bare number."""
    try:
        bare = re.fullmatch(cells.NUMBER["."], str(text))
        size = float(str(text)) if bare else pd.Timedelta(re.sub(r"(?<=\d)d$", "D", str(text))) / pd.Timedelta("1s")
    except ValueError:
        size = 0.0
    if not size > 0:
        raise InputError(f"--{option} is {text!r}; expected a positive number, or a duration such as 2s or 5min.")
    return size, not bare
