"""Find the columns that give each row's time."""

import numpy as np
import pandas as pd

from pmt.data import cells
from pmt.data.names import plain
from pmt.data.parts_of_years import PARTS, numbered
from pmt.data.roles import Named, Roles, first_of
from pmt.data.table import Table
from pmt.data.times import is_clock, looks_dated


def find_time(table: Table, roles: Roles, named: Named, text: list[str], continuous: bool) -> list[str]:
    """One column, a date with a time of day, year and month and so on, or none. `text` are the columns of text."""
    frame, keys = table.frame, [*roles.keys, roles.variable]
    if table.dates is not None:
        return table.names[:1]
    clocks = [name for name in text if is_clock(frame[name])]
    date = first_of(named["date"], [name for name in text if looks_dated(frame[name])])
    parts = {plain(name): name for name in table.names if plain(name) in ("year", "month", "day", "hour", "minute")}
    if date and date not in named["time"]:
        if clocks:
            return [date, clocks[0]]
        if not table.repeats([*keys, date]):
            return [date]
        if "hour" in parts and "minute" not in parts and not named["time"]:
            return [date, parts["hour"]]
    counters = (name for name in named["counter"] if name not in text and _counts(table, keys, name))
    if usual := first_of(named["time"]):
        return [usual]
    if {"year", "month"} <= set(parts) and not date:
        return list(parts.values())
    counter = next((n for n in counters if not date or plain(n) == "t"), None)
    by_year = "year" in parts and not date and plain(counter or "year") in ("year", *PARTS)
    if by_year and (within := _part_of_year(table, keys, parts["year"])):
        return [parts["year"], within]
    if usual := counter or date or first_of(clocks):
        return [usual]
    # The clock may also be a saved index, or a first column without a name.
    first = table.names[0]
    if len(frame.columns) < 2 + len(roles.keys) or frame[first].dtype.kind not in "iuf":
        return []
    steps = np.diff(frame[first].to_numpy(float))
    if (
        first in named["index"]
        and not roles.keys
        and (continuous or frame[first].dtype.kind == "f")
        and (steps > 0).all()
    ):
        return [first]
    even = len(steps) >= 8 and steps[0] > 0 and np.isclose(steps, steps[0], rtol=0.05, atol=0).mean() > 0.9
    return [first] if even and not table.has_header else []


def _part_of_year(table: Table, keys: list, year: str) -> str | None:
    """The finest column that numbers the days, weeks or quarters within `year`: it moves, and restarts each year."""
    names, years = {plain(name): name for name in table.names}, numbered(table.frame[year])
    if not ((years > 1000) & (years < 3000)).all():
        return None
    for part in (part for part in PARTS if part in names):
        numbers = pd.Series(numbered(table.frame[names[part]]), table.frame.index)
        first, last = numbers.groupby(years).agg(["min", "max"]).to_numpy().T
        moves = numbers.groupby([years, *(table.frame[key] for key in keys if key)], observed=True).nunique().max() > 1
        if numbers.between(1, PARTS[part]).all() and moves and (first[1:] <= last[:-1]).all():
            return names[part]
    return None


def _counts(table: Table, keys: list, name: str) -> bool:
    """Whether a column such as `t` or `step` moves like a clock: upward from row to row, or in even steps."""
    values = cells.parse_numbers(table.frame[name], table.decimal, [])[0]
    moves = np.diff(values)
    if (moves > 0).sum() > 4 * (moves < 0).sum() and (plain(name) == "t" or (moves > 0).mean() > 0.5):
        return True
    steps = np.diff(np.unique(values))
    even = not len(steps) or np.isclose(steps, np.nanmin(steps), rtol=0.05).mean() > 0.6
    return bool(even and ((plain(name) == "t" and np.nanmin(values) == 0) or not table.repeats([*keys, name])))
