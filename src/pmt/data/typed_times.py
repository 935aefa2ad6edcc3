"""One time as a user types it, to point at a place in a recording."""

import re
from contextlib import suppress
from typing import Any

import pandas as pd

from pmt.data.options import ReadOptions
from pmt.data.table import Table
from pmt.data.times import SHORT_DATE, is_clock, read_times
from pmt.errors import InputError

_DAY = 86400


def typed_time(time: Any, index: pd.Index) -> Any:
    """`time` as a value of `index`. It may be text in any spelling of a time column.

    A date without a zone is in the index's. If the day may come first or second, or only the time of day is given,
    just one reading may lie within the index.
    """
    readings = []
    with suppress(ValueError, TypeError):
        readings = list(dict.fromkeys(_readings(str(time).strip(), index)))
    if not readings:
        raise InputError(f"{time!r} is not a time of this series; expected one such as {index[0]}.")
    if len(readings) > 1:
        step = index[-1] - index[max(0, len(index) - 2)]
        readings = [one for one in readings if index[0] <= one <= index[-1] + step]
    if len(readings) != 1:
        raise InputError(
            f"{time!r} fits {'several times' if readings else 'no time'} of this series, which runs from {index[0]} "
            f"to {index[-1]}. Write it in that way."
        )
    return readings[0]


def year_first(text: str | None, date_order: str | None) -> str | None:
    """A date such as 03/04/2024 as `date_order` reads it, and anything else as it is."""
    return str(_read(text, date_order)) if text and date_order and re.match(SHORT_DATE, text) else text


def _read(text: str, date_order: str | None = None) -> Any:
    table = Table("The time given", pd.DataFrame({"date": [text]}, [1]), ReadOptions(date_order=date_order))
    return read_times(table, ["date"])[0][0]


def _readings(text: str, index: pd.Index) -> list[Any]:
    if index.dtype.kind == "m":
        return [pd.Timedelta(text)]
    seconds = [_read(text) + _DAY * day for day in range(3)] if is_clock(pd.Series([text])) else []
    if not isinstance(index, pd.DatetimeIndex):
        return seconds or [float(text)]
    dates = [index[0].tz_localize(None).normalize() + pd.Timedelta(seconds=one) for one in seconds]
    for order in () if seconds else ("dmy",) if re.match(r"\d\d?\.", text) else ("dmy", "mdy"):
        with suppress(InputError):
            dates.append(_read(re.sub(r"^\d{4}$", r"\g<0>-01-01", text), order))
    zone = "UTC" if index.tz and re.fullmatch(r"\d{9,}\.?\d*", text) else index.tz  # Unix time
    dates = [one if one.tz else one.tz_localize(zone) for one in dates if isinstance(one, pd.Timestamp)]
    return [one for one in dates if (one.tz is None) == (index.tz is None)]
