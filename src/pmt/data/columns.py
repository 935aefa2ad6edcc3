"""Decide what each column of a table is for, and whether a row is a sample or a series."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pmt.data import cells
from pmt.data.names import plain, role_of
from pmt.data.table import Table
from pmt.data.times import is_clock, looks_dated
from pmt.errors import InputError

SHORTEST_WIDE = 8  # fewer numbered columns than this are channels, unless something else says otherwise
_NUMBERED = re.compile(r"(.*?)[_ .\[]*(\d+(?:\.\d+)?)(?:\]| ?m?s)?")
_CHANNEL_PREFIXES = {"ch", "chan", "channel", "sensor", "emg", "eeg", "acc", "adc", "ai", "electrode", "lead"}


@dataclass
class Roles:
    ids: list[str] = field(default_factory=list)
    group: str | None = None
    time: list[str] = field(default_factory=list)
    label: str | None = None
    variable: str | None = None
    split: str | None = None
    values: list[str] = field(default_factory=list)
    wide: bool = False

    @property
    def keys(self) -> list[str]:
        """The columns that together tell series apart."""
        return [name for name in dict.fromkeys([self.split, self.group, *self.ids]) if name]

    def described(self) -> dict[str, str]:
        found: dict[str, list] = {"id": self.ids, "group": [self.group], "time": self.time, "label": [self.label]}
        found |= {"variable": [self.variable], "split": [self.split]}
        return {role: ", ".join(map(str, names)) for role, names in found.items() if any(names)}


def sequences(names: list[str]) -> dict[str, dict[str, float]]:
    """Numbered columns such as t0, t1, ..., by prefix, each with its number."""
    found: dict[str, dict[str, float]] = defaultdict(dict)
    for name in names:
        if match := _NUMBERED.fullmatch(name):
            found[match[1]][name] = float(match[2])
    return {prefix: members for prefix, members in found.items() if len(members) > 1}


def assign_roles(table: Table, continuous: bool = False) -> Roles:
    """Options first, then the usual names, then the contents.

    A `continuous` table is read for its values alone, so a column named `target` is one of them.
    """
    options, frame = table.options, table.frame

    def stated(option: str) -> list[str]:
        value = getattr(options, option)
        wanted = value if isinstance(value, list) else [] if value in (None, "none") else [value]
        split = [part for one in wanted for part in ([one] if str(one) in frame else str(one).split(","))]
        return [table.find(one, option) for one in split]

    given = {option: stated(option) for option in ("id", "time", "label", "group", "variable", "channels", "ignore")}
    taken = {name for names in given.values() for name in names}
    free = [name for name in table.names if name not in taken]
    numeric = {name for name in free if cells.holds_numbers(frame[name]) and not looks_dated(frame[name])}
    named: dict[str | None, list[str]] = defaultdict(list)
    for name in free:
        named[role_of(name)].append(name)
    text = [name for name in free if name not in numeric and cells.is_filled(frame[name])]

    roles = Roles(ids=given["id"] or [name for name in named["id"] + named["key"] if name in numeric or name in text])
    roles.group = _first(given["group"], [name for name in named["group"] if name in numeric or name in text])
    roles.time = given["time"] or ([] if options.time == "none" else _time(table, named, text, continuous))
    roles.split = _first([name for name in named["split"] if _is_split(frame[name])])
    variables = [name for name in named["variable"] if name in text or (named["value"] and _are_codes(table, name))]
    roles.variable = _first(given["variable"], variables)

    outcomes = [name for name in named["label"] + named["outcome"] if not (continuous and plain(name) == "target")]
    if options.label is None and len(named["label"]) > 1 and not continuous:
        raise InputError(f"{table.source} has the label columns {cells.quoted(named['label'])}. Pick one with --label.")
    if options.label != "none":
        by_text = sorted(outcomes, key=lambda name: (name not in named["label"], name not in text))
        roles.label = _first(given["label"], by_text, [name for name in named["state"] if name in text])

    # Other clocks, ids and spellings of the label would give the answer away, so they are never channels.
    spoken = {*roles.keys, *roles.time, roles.label, roles.variable, *outcomes}
    spoken |= {name for role in ("index", "time", "date", "id", "key", "group") for name in named[role]}
    roles.values = given["channels"] or [name for name in free if name in numeric and name not in spoken]
    if not roles.values:
        raise InputError(
            f"{table.source} has no column of numbers among {cells.quoted(table.names)}; expected at least one "
            "channel. Name it with --channels, or pass --separator or --header if the columns look wrong."
        )
    if not table.has_header and not continuous and options.label is None:
        roles.label = _first([name for name in text if name not in roles.time][-1:]) or _bare_label(table, roles.values)
    roles.wide = _is_wide(table, roles, continuous)
    if roles.wide:
        roles.time = []
        roles.ids = roles.ids or [name for name in named["index"] + named["counter"] if name in text][:1]
        if options.label is None:
            roles.label = _first([roles.label], named["state"])
        roles.values = [name for name in roles.values if name != roles.label and name not in roles.ids]
        if not given["channels"] and (numbered := sequences(roles.values)) and not _dated(roles.values):
            roles.values = [name for members in numbered.values() for name in members]
    else:
        roles.values = [name for name in roles.values if name != roles.label]

    used = {*roles.keys, *roles.time, roles.label, roles.variable, *roles.values}
    left = [name for name in free if name not in used and role_of(name) != "index"]
    if left and not given["channels"]:
        table.notes.append(f"Columns left out: {cells.quoted(left)}.")
    return roles


def _first(*choices: list) -> str | None:
    return next((name for names in choices for name in names if name), None)


def _time(table: Table, named: dict[str | None, list[str]], text: list[str], continuous: bool) -> list[str]:
    frame = table.frame
    if table.dates is not None:
        return table.names[:1]
    clocks = [name for name in text if is_clock(frame[name])]
    dates = [name for name in text if looks_dated(frame[name])]
    if named["date"] and clocks:
        return [named["date"][0], clocks[0]]
    parts = {plain(name): name for name in table.names if plain(name) in ("year", "month", "day", "hour", "minute")}
    if usual := _first(named["time"], named["date"], dates, clocks):
        return [usual]
    if {"year", "month"} <= set(parts):
        return list(parts.values())
    # A column named `hour` or `step` is the clock only if it moves like one.
    for name in named["counter"]:
        if name not in text and not frame.duplicated([*named["id"], *named["group"], *named["variable"], name]).any():
            return [name]
    # So is a saved index, in a table that is one series, and an evenly rising first column without a name.
    first = table.names[0]
    if named["id"] or named["group"] or len(frame.columns) < 2 or frame[first].dtype.kind not in "iuf":
        return []
    steps = np.diff(frame[first].to_numpy(float))
    if role_of(first) == "index" and (continuous or frame[first].dtype.kind == "f") and (steps > 0).all():
        return [first]
    even = len(steps) >= SHORTEST_WIDE and steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.05, atol=0)
    return [first] if even and not table.has_header else []


def _is_split(column: pd.Series) -> bool:
    return {name.lower() for name in cells.factorize(column)[1]} == {"train", "test"}


def _are_codes(table: Table, name: str) -> bool:
    """Whether a column holds a few whole numbers, as classes and channel numbers do."""
    values = cells.parse_numbers(table.frame[name], table.decimal, [])[0]
    values = values[~np.isnan(values)]
    return bool(len(values)) and (values % 1 == 0).all() and len(np.unique(values)) <= max(2, len(values) // 2)


def _bare_label(table: Table, values: list[str]) -> str | None:
    """The label column of a wide table without a header: the first in the UCR archive's .tsv, and often the last."""
    ends = [values[0], values[-1]]
    if ".tsv" in table.source.lower() and len(values) > 3 and (np.nan_to_num(table.numbers(ends[0])) % 1 == 0).all():
        return ends[0]
    if len(values) <= SHORTEST_WIDE or _are_codes(table, values[len(values) // 2]):
        return None
    codes = [name for name in ends if _are_codes(table, name) and table.frame[name].nunique() > 1]
    if len(codes) == 2:
        raise InputError(
            f"{table.source} has no header, and both its first and its last column could be the label. "
            f"Pass --label {ends[0]}, --label {ends[1]} or --label none."
        )
    return _first(codes)


def _dated(names: list[str]) -> bool:
    return len(names) > 1 and looks_dated(pd.Series(names))


def _is_wide(table: Table, roles: Roles, continuous: bool) -> bool:
    """Whether each row is a series. An id that only counts the rows of one recording is dropped from `roles`."""
    layout, frame = table.options.layout, table.frame
    if layout == "wide":
        return True
    keys = [*roles.keys, *filter(None, [roles.variable])]
    one_row_each = bool(roles.keys) and not any(part[keys].duplicated().any() for part in (frame.iloc[:1000], frame))
    numbered = {key: names for key, names in sequences(roles.values).items() if plain(key) not in _CHANNEL_PREFIXES}
    length = max(map(len, numbered.values()), default=0)
    if layout is None:
        if _dated(roles.values) or (one_row_each and length >= (SHORTEST_WIDE if roles.time else 2)):
            return True
        if not (continuous or roles.time or (roles.ids and not one_row_each)):
            ucr = not table.has_header and roles.label == table.names[0]
            bare = table.has_header and roles.label and {plain(key) for key in numbered} in ({""}, {"t"}, {"time"})
            if length >= SHORTEST_WIDE or ucr or bare:
                return True
    if not (one_row_each and roles.ids and len(frame) > 1) or table.options.id:
        return one_row_each and not roles.time and layout is None and len(frame) > 1
    counts_rows = cells.holds_numbers(frame[roles.ids[0]])
    if layout is None and not roles.time:
        if not counts_rows:
            return True
        if not continuous:
            raise InputError(
                f"Each row of {table.source} has its own {roles.ids[0]!r}, and there is no time column. Pass "
                "--layout wide if each row is a series, or --layout recording if each row is a sample."
            )
    roles.ids = []
    return False
